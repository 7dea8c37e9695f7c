"""DreamDojo's own code, from DREAMDOJO_CHECKOUT: its loader whole, and its inference classes around a mock network."""

import __future__

import ast
import os
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import dojo
import numpy as np
import pytest
import torch
import yaml

from dreamavoid_gym.data.export.dreamdojo import CONFIG_FILE, export_dreamdojo
from dreamavoid_gym.dreams.dreamdojo import models
from dreamavoid_gym.dreams.dreamdojo.layout import Layout, to_pictures

pytestmark = pytest.mark.dreamdojo


@pytest.fixture(autouse=True)
def checkout(monkeypatch):
    if not (folder := os.environ.get("DREAMDOJO_CHECKOUT")):
        pytest.skip("DREAMDOJO_CHECKOUT names no checkout")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(torch.Tensor, "cuda", lambda tensor: tensor)
    monkeypatch.setattr(torch.cuda, "synchronize", lambda: None)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda device: 0)
    return Path(folder)


def test_its_loader_gives_what_the_client_sends(checkout, tmp_path):
    if not (checkout / "configs/2b_480_640_plug_3view.yaml").exists():
        pytest.skip("only the authors' fork has the agilex embodiment")
    from groot_dreams.dataloader import MultiVideoActionDataset

    source = dojo.dataset(tmp_path / "source", (41, 41))
    out = export_dreamdojo(source, tmp_path / "toy_agilex", 24)
    config, layout = yaml.safe_load((out / "meta" / CONFIG_FILE).read_text()), Layout.load(out)
    train, held_out = (MultiVideoActionDataset(**config[f"dataloader_{part}"]["dataset"]) for part in ("train", "val"))
    assert (len(train), len(held_out)) == (15, 1)
    for index, recording, step in [(0, source[0], 2), (11, source[1], 8)]:
        sample, actions = train[index], recording.actions()
        sent = layout.actions(
            actions[None, step - 2], actions[None, step : step + 24], recording.states()[None, step - 2]
        )
        assert np.abs(sample["action"].numpy() - sent[0]).max() < 1e-5
        pictures = to_pictures(list(recording.frames(range(step, step + 25, 2), layout.cameras).values()))
        assert np.abs(sample["video"].permute(1, 2, 3, 0).numpy().astype(int) - pictures).mean((1, 2, 3)).max() < 3
        assert sample["ai_caption"] == recording.instruction


@pytest.fixture
def network(checkout, monkeypatch):
    """Its modules import CUDA libraries, so only their classes are run."""
    model, config = MagicMock(), MagicMock()
    model.decode.return_value = torch.linspace(-1, 1, 13).reshape(1, 1, 13, 1, 1).expand(1, 3, 13, 480, 640)
    model.tensor_kwargs, model.input_data_key = {"device": "cpu", "dtype": torch.bfloat16}, "video"
    model.get_data_and_condition.return_value = [MagicMock()] * 4
    model.config.use_lora, model.config.selected_sampling_time, config.model.config.cache_frame_size = False, [0] * 4, 3

    def load(config_file, **_):
        assert (checkout / config_file).is_file()
        return model, config

    def classes_of(module, hint):
        if module == "cosmos_oss.init":
            assert "def init_environment():" in (checkout / "packages/cosmos-oss/cosmos_oss/init.py").read_text()
            return MagicMock()
        tree = ast.parse((checkout / f"{module.replace('.', '/')}.py").read_text())
        tree.body = [node for node in tree.body if isinstance(node, ast.ClassDef)]
        scope = dict.fromkeys(["log", "logger", "misc", "DataType", "extract_cr1_embedding"], MagicMock())
        scope |= {"INTERNAL": False, "TYPE_CHECKING": False, "_DEFAULT_NEGATIVE_PROMPT": "", "torch": torch, "np": np}
        scope |= {"load_model_from_checkpoint": load, "time": time, "NUM_CONDITIONAL_FRAMES_KEY": "conditional"}
        exec(compile(tree, module, "exec", __future__.annotations.compiler_flag), scope)
        return SimpleNamespace(**scope)

    monkeypatch.setattr(models, "require", classes_of)
    return model


@pytest.mark.parametrize("kind", ["teacher", "student"])
def test_its_inference_classes_take_our_calls(kind, network, tmp_path):
    picture, actions = np.full((480, 640, 3), (10, 20, 30), np.uint8), np.full((12, 384), 0.5, np.float32)
    torch.save(torch.zeros(4, 8), text := tmp_path / "embeddings.pt")
    frames = getattr(models, f"load_{kind}")("experiment", "weights", str(text))(picture, actions)
    assert frames.shape == (13, 480, 640, 3)
    assert frames[[6, 12], 0, 0, 0].tolist() == pytest.approx([128, 255], abs=1)
    call = (network.generate_samples_from_batch if kind == "teacher" else network.get_data_and_condition).call_args
    video, given = call.args[0]["video"], call.args[0]["action"]
    assert (video.shape, video.dtype, given.shape) == ((1, 3, 13, 480, 640), torch.uint8, (1, 12, 384))
    assert (video[0, :, 0, 0, 0].tolist(), video[:, :, 1:].any(), given.mean()) == ([10, 20, 30], False, 0.5)
    if kind == "teacher":
        assert (call.kwargs["num_steps"], call.kwargs["guidance"]) == (35, 0)
    else:
        assert network.generate_streaming_video.call_args.kwargs["n_steps"] == 4
