"""The files that the 12 tasks load. SAPIEN raises nothing for a missing mesh: objects just vanish or fall for ever."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dreamavoid_gym.errors import DreamAvoidError

HINT = (
    "They are in the data folder of the ManiSkill2_real2sim fork. Check it out in full and install it with "
    "pip install -e, or set MS2_REAL2SIM_ASSET_DIR to that folder."
)
PUBLISHED = "as published"

# The files over 4 MiB, which a partial copy loses first, with the start of each one's git object name.
LARGE_FILES = {
    "hab2_bench_assets/stages/bridge_table_1_v1.glb": "0eb8c869fc55",
    "hab2_bench_assets/stages/bridge_table_1_v2.glb": "893b8a2f17f4",
    "hab2_bench_assets/stages/google_pick_coke_can_1_v4.glb": "002d9a550666",
    "custom/models/baked_opened_redbull_can_v2/textured.dae": "c34602503ef5",
    "custom/models/blue_plastic_bottle/textured.dae": "8084e739b16f",
    "custom/models/eggplant/textured.dae": "ad841cda35d5",
    "custom/models/opened_redbull_can/textured.dae": "7463c686c4df",
}
_DAE_MODELS = (
    *("apple", "orange", "sponge", "sink", "dummy_sink_target_plane", "dummy_sink_target_plane_large"),
    *("bridge_carrot_generated_modified", "bridge_spoon_generated_modified"),
    *("bridge_plate_objaverse_larger", "table_cloth_generated_shorter"),
    *(f"opened_{drink}_can" for drink in ("coke", "fanta", "pepsi", "sprite")),
    *(f"{baked}{colour}_cube_3cm" for baked in ("", "baked_") for colour in ("green", "yellow")),
)
_GLB_MODELS = ("apple", "sponge", "opened_7up_can", "opened_coke_can", "opened_pepsi_can")
_BACKGROUNDS = (
    *("bridge_real_eval_1", "bridge_sink", "bridge_small_drawer"),
    *("google_coke_can_real_eval_1", "google_move_near_real_eval_1"),
    *(f"open_drawer_{row}{column}" for row in "abc" for column in "012"),
)


def needed_files(folder: Path) -> Iterator[Path]:
    meshes = [folder / "custom/models" / model / "textured.dae" for model in _DAE_MODELS]
    for mesh in filter(Path.is_file, meshes):
        textures = re.findall(rb"<init_from>([^<]+\.(?:png|jpg))</init_from>", mesh.read_bytes())
        yield from (mesh.with_name(texture.decode()) for texture in textures)
    meshes += [folder / f"custom/models/baked_{model}_v2/textured.glb" for model in _GLB_MODELS]
    meshes += [folder / name for name in LARGE_FILES]
    yield from meshes
    yield from (mesh.with_name("collision.obj") for mesh in meshes if mesh.stem == "textured")
    yield from (folder / f"custom/{cabinet}.urdf" for cabinet in ("mk_station_recolor", "small_drawer"))
    yield from (folder / f"real_inpainting/{background}.png" for background in _BACKGROUNDS)


def check_folder(folder: Path) -> str:
    """Say whether the large files are the published ones, or refuse a folder that lacks something."""
    absent = [path for path in needed_files(folder) if not (path.is_file() and path.stat().st_size)]
    if absent:
        names = ", ".join(path.relative_to(folder).as_posix() for path in absent[:8])
        raise DreamAvoidError(f"{folder} lacks {len(absent)} of SimplerEnv's assets, among them {names}. {HINT}")
    others = [name for name, published in LARGE_FILES.items() if not _git_name(folder / name).startswith(published)]
    return f"STAND-INS, so scores are not comparable, for {', '.join(others)}" if others else PUBLISHED


def check_loaded(simulator: Any) -> None:
    """Refuse a scene in which a file that exists could not be read."""
    for actor in simulator.get_actors():
        needs_collisions = not (actor.name == "arena" and simulator.scene_name == "dummy_drawer")
        if not actor.get_visual_bodies() or (needs_collisions and not actor.get_collision_shapes()):
            name = simulator.scene_name if actor.name == "arena" else actor.name
            raise DreamAvoidError(f"SimplerEnv could not read the meshes of {name}. {HINT}")


def _git_name(path: Path) -> str:
    content = path.read_bytes()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
