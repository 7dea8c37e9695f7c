"""Which Vulkan device SAPIEN draws with. It tells only its log, and without one it crashes at the first frame."""

import functools
import re
from dataclasses import dataclass

from dreamavoid_gym.envs.vulkan import probe
from dreamavoid_gym.errors import DreamAvoidError

HINT = (
    "Install Vulkan's loader (libvulkan1 on Debian or Ubuntu) and your GPU's Vulkan driver. Without a GPU, install "
    "conda-forge's mesa-lavapipe (Debian 12's is too old) and set VK_ICD_FILENAMES to its lvp_icd.x86_64.json."
)
_START = "from sapien.core import SapienRenderer as R; R.set_log_level('info'); R(offscreen_only=True)"


@dataclass(frozen=True)
class Device:
    name: str
    traces_rays: bool

    @property
    def is_software(self) -> bool:
        return self.name.startswith("llvmpipe")


@functools.cache
def vulkan_device() -> Device:
    started = probe(_START, HINT)
    return picked_device(started.stdout + started.stderr)


def require_ray_tracing(task: str) -> None:
    if not vulkan_device().traces_rays:
        raise DreamAvoidError(
            f"{task} is published with ray tracing, which {vulkan_device().name} cannot do. "
            "--raster (raster=True) runs it with other images."
        )


def picked_device(log: str) -> Device:
    """Read the table whose columns are Id, name, Present, Supported, PciBus, CudaId and RayTracing."""
    picked = re.search(r"Vulkan picked device: (\d+)", log)
    row = picked and re.search(rf"^ *{picked[1]} +(.+?) +[01] +1 +\w+ +(?:\d+|No Device) +([01]) *$", log, re.MULTILINE)
    if not row:
        raise DreamAvoidError(f"SAPIEN cannot render here:\n{log.strip()[-600:]}\n{HINT}")
    return Device(row[1], row[2] == "1")
