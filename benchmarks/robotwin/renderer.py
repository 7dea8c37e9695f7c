"""The Vulkan devices that SAPIEN can draw with."""

import functools
import re

from dreamavoid_gym.envs.vulkan import probe
from dreamavoid_gym.errors import DreamAvoidError

VULKAN_HINT = (
    "Install your GPU's Vulkan driver and libvulkan1 (in a container, NVIDIA_DRIVER_CAPABILITIES must include "
    "graphics). Without a GPU, point VK_ICD_FILENAMES at the lvp_icd file of conda-forge's mesa-lavapipe."
)
NO_RAY_TRACING = "without ray tracing"
_VULKAN_PROBE = "import sapien; sapien.render.SapienRenderer(); print(sapien.render.get_device_summary())"


@functools.cache
def check_renderer() -> str:
    """Return the Vulkan devices."""
    done = probe(_VULKAN_PROBE, VULKAN_HINT)
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
        raise DreamAvoidError(f"SAPIEN cannot start its Vulkan renderer ({cause}). {VULKAN_HINT}")
    devices = re.findall(r"GPU: (.+)\s+Supported: 1[^G]*?rayTrace: +(\d)", done.stdout)
    return "; ".join(name if traces == "1" else f"{name} {NO_RAY_TRACING}" for name, traces in dict.fromkeys(devices))


def check_ray_tracing() -> None:
    devices = check_renderer()
    if all(device.endswith(NO_RAY_TRACING) for device in devices.split("; ")):
        raise DreamAvoidError(
            f"RoboTwin's images are ray traced, but Vulkan offers {devices}. Update the driver, or use --raster."
        )
