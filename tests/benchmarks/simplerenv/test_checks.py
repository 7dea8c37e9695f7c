from importlib import metadata

import pytest

from benchmarks.simplerenv import checks
from benchmarks.simplerenv.assets import check_folder, needed_files
from benchmarks.simplerenv.renderer import Device, picked_device
from dreamavoid_gym import DreamAvoidError

TWO_DEVICES = """Devices visible to Vulkan
 Id                          name   Present Supported    PciBus    CudaId RayTracing
  0 llvmpipe (LLVM 15, 256 bits)         0         1         0 No Device         0
  1                   Some GPU 90         0         1        a1         0         1
[svulkan2] [info] Vulkan picked device: {}"""


@pytest.fixture
def assets(tmp_path):
    for path in list(needed_files(tmp_path)):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("<init_from>skin.png</init_from>" if path.parent.name == "apple" else "made up")
    (tmp_path / "custom/models/apple/skin.png").write_text("made up")
    return tmp_path


@pytest.mark.parametrize(("name", "version"), [("numpy", "2.0.0"), ("sapien", "3.0.0b1"), ("setuptools", "82.0.0")])
def test_a_version_that_would_crash_is_refused_with_the_command_that_mends_it(monkeypatch, name, version):
    installed = {"sapien": "2.2.2", "numpy": "1.26.4", "setuptools": "80.9.0"}
    monkeypatch.setattr(metadata, "version", installed.get)
    assert checks.check_versions() == "sapien 2.2.2, numpy 1.26.4"
    installed[name] = version
    with pytest.raises(DreamAvoidError, match=f"(?s)needs {name}.*{version} is installed.*pip install.*'numpy<2'"):
        checks.check_versions()


@pytest.mark.parametrize("name", ["bridge_table_1_v1.glb", "skin.png", "bridge_sink.png", "small_drawer.urdf"])
def test_a_missing_asset_is_named(assets, name):
    next(assets.rglob(name)).unlink()
    with pytest.raises(DreamAvoidError, match=f"lacks 1 .*{name}"):
        check_folder(assets)


def test_a_large_file_that_is_not_the_published_one_is_called_a_stand_in(assets):
    assert check_folder(assets).startswith("STAND-INS")


def test_the_renderer_is_the_device_that_sapien_picked():
    assert picked_device(TWO_DEVICES.format(0)) == Device("llvmpipe (LLVM 15, 256 bits)", traces_rays=False)
    assert picked_device(TWO_DEVICES.format(1)) == Device("Some GPU 90", traces_rays=True)
    with pytest.raises(DreamAvoidError, match=r"(?s)incompatible.*mesa-lavapipe"):
        picked_device("[svulkan2] [error] Vulkan is incompatible with your driver.")
