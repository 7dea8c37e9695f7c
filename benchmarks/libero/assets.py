"""Find LIBERO's meshes and textures, which its package leaves out, or download them."""

import os
import sys
from pathlib import Path

from dreamavoid_gym.errors import DreamAvoidError

ASSETS_VARIABLE = "DREAMAVOID_LIBERO_ASSETS"
HUB_DATASET = "lerobot/libero-assets"
HUB_TIMEOUT = 5.0
FOLDERS = (
    "articulated_objects",
    "scenes",
    "stable_hope_objects",
    "stable_scanned_objects",
    "textures",
    "turbosquid_objects",
)
ASSETS_HINT = (
    f"Run `hf download {HUB_DATASET} --repo-type dataset --local-dir FOLDER` on a machine that reaches the "
    f"Hugging Face Hub, and set {ASSETS_VARIABLE}=FOLDER."
)


def find_assets(package: Path) -> Path:
    """Return the user's folder, else one of the two where hf-libero looks, downloading to the second if need be."""
    if os.environ.get(ASSETS_VARIABLE):
        folder = Path(os.environ[ASSETS_VARIABLE]).expanduser()
    elif (package / "assets").is_dir():
        folder = package / "assets"
    else:
        folder = Path.home() / ".cache" / "libero" / "assets"
        if not folder.is_dir() or not any(folder.iterdir()):  # hf-libero leaves it empty when its download fails.
            _download(folder)
    missing = [name for name in FOLDERS if not (folder / name).is_dir()]
    if missing:
        raise DreamAvoidError(f"LIBERO's assets are not in {folder}: it lacks {', '.join(missing)}. {ASSETS_HINT}")
    return folder.resolve()


def _download(folder: Path) -> None:
    import huggingface_hub
    from filelock import FileLock

    # An interrupted download resumes from the draft and is never taken for the real folder.
    draft = folder.with_name(f"{folder.name}.partial")
    try:
        # One short request first, because the download itself retries for minutes.
        huggingface_hub.dataset_info(HUB_DATASET, timeout=HUB_TIMEOUT)
        draft.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{draft}.lock"):  # Workers start together, and one download serves them all.
            if folder.is_dir() and any(folder.iterdir()):
                return
            print(f"Downloading {HUB_DATASET} to {folder}", file=sys.stderr)
            huggingface_hub.snapshot_download(HUB_DATASET, repo_type="dataset", local_dir=draft)
            draft.replace(folder)
    except Exception as error:  # The hub client's network errors share no other base class across its versions.
        raise DreamAvoidError(f"Cannot download LIBERO's assets: {error}\n{ASSETS_HINT}") from error
