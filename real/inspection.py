"""`python -m real --check`: what the rig reports, with nothing sent to it."""

from pathlib import Path
from typing import Any

from PIL import Image

from dreamavoid_gym.cli.flags import folder_name
from dreamavoid_gym.files import whole
from real.units import MILLI, to_wire


def inspect_rig(rig: Any, folder: Path) -> None:
    seen = rig.look()
    for (side, arm), values in zip(rig.config.arms.items(), to_wire(seen["state"]) / MILLI, strict=True):
        *joints, gripper = values.round(1).tolist()
        print(f"{side} arm on {arm.channel}: joints {joints} degrees, gripper {gripper} mm")
    for name, image in seen["images"].items():
        path = folder / f"{folder_name(name)}.png"
        with whole(path) as draft:
            Image.fromarray(image).save(draft, "PNG")
        print(f"camera {name}: {path}")
