"""LeRobot datasets on the Hugging Face Hub, downloaded into its cache."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from dreamavoid_gym.data.readers import INFO_FILE
from dreamavoid_gym.data.readers.damage import DatasetError

_TIMEOUT_SECONDS = 30
_FOLDERS = ("meta/", "data/", "videos/")
_DOWNLOADS_AT_ONCE = 8


def is_hub_id(source: str) -> bool:
    """`OWNER/NAME[@REVISION]`, unless it looks like a mistyped path, which is nobody else's business."""
    shaped = re.fullmatch(r"(\w[\w.-]*)/\w[\w.-]*(@[\w.-]+)?", source, re.ASCII)
    return bool(shaped and not Path(shaped[1]).exists() and not source.endswith((".hdf5", ".h5", ".npz")))


def download(source: str) -> Path:
    """Return the dataset's folder. LeRobot's own copy comes first: it may never have been uploaded."""
    from huggingface_hub import HfApi, constants, hf_hub_download

    repo, _, revision = source.partition("@")
    recorded = Path(os.environ.get("HF_LEROBOT_HOME", f"{constants.HF_HOME}/lerobot")).expanduser() / repo
    if not revision and (recorded / INFO_FILE).exists():
        return recorded
    fetch = partial(hf_hub_download, repo, repo_type="dataset")
    try:
        root = Path(fetch(INFO_FILE, revision=revision or None)).parents[1]  # It is named for its commit.
        if not constants.HF_HUB_OFFLINE:
            # `snapshot_download` would wait for this list without a timeout.
            files = HfApi().dataset_info(repo, revision=root.name, timeout=_TIMEOUT_SECONDS).siblings or []
            names = [file.rfilename for file in files if file.rfilename.startswith(_FOLDERS)]
            with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as threads:
                list(threads.map(partial(fetch, revision=root.name), names))
    except Exception as error:  # Its errors come from requests or httpx, depending on the release.
        raise DatasetError(
            f"{source}: no such folder, and no LeRobot dataset of that name could be downloaded ({error}). "
            "A private one needs `hf auth login`; HF_HUB_OFFLINE=1 opens an earlier download."
        ) from error
    return root
