"""Recognising what a source holds."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from dreamavoid_gym.data.readers import INFO_FILE
from dreamavoid_gym.data.readers.damage import DatasetError, blaming
from dreamavoid_gym.data.readers.findings import Findings, Hints
from dreamavoid_gym.data.readers.hub import download, is_hub_id
from dreamavoid_gym.data.readers.rollouts import read_rollout
from dreamavoid_gym.libraries import require

_SUFFIXES = (".hdf5", ".h5", ".npz")
# episode_3_left, or a name whose only number ends it. Longer numbers are seeds and timestamps.
_NUMBERED = re.compile(r".*episode[ _-]?(\d{1,6})(?:\D.*)?|\D*(\d{1,6})", re.ASCII | re.IGNORECASE)
_KNOWN = "a LeRobot folder, .hdf5 files of ALOHA, LIBERO, robomimic or RoboTwin, or DreamAvoid's .npz files"


def find_recordings(sources: Sequence[str | Path], hints: Hints) -> Findings:
    """Read the headers of all that the sources hold, in the order given and then by number."""
    if not sources:
        raise DatasetError(f"Name a dataset, before any option that takes several values. It is {_KNOWN}.")
    found, seen = Findings(hints), set[Path]()
    for source in sources:
        root, label = _locate(source)
        before, repeats = len(found.recordings) + len(found.problems), 0
        for path in _walk(root, ()):
            if path.resolve() in seen:
                repeats += 1
                continue
            seen.add(path.resolve())
            with found.attempt(path):
                _read(path, len(found.recordings) + len(found.problems) - before + repeats, label, found)
        if repeats:
            found.note(f"{source} repeats {repeats} files or folders that were already given. Each is read once.")
        elif before == len(found.recordings) + len(found.problems):
            raise DatasetError(f"{source}: holds no episodes. A dataset is {_KNOWN}.")
    return found


def require_pyarrow() -> None:
    """Its releases from 26 on refuse numpy 1, without telling the installer."""
    require("pyarrow", "pip install pyarrow, or beside numpy 1, pip install 'pyarrow<26'")


def _natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def _locate(source: str | Path) -> tuple[Path, str | None]:
    path = Path(os.path.abspath(Path(source).expanduser()))  # noqa: PTH100 (Links keep their names; ".." goes.)
    if path.exists():
        return path, None
    if isinstance(source, str) and is_hub_id(source):
        return download(source), source.partition("@")[0]
    raise DatasetError(f"{source}: no such file or folder.")


def _walk(path: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Yield episode files and LeRobot folders. Hidden names are drafts, caches and macOS's `._` twins."""
    if not path.is_dir():
        if path.suffix.lower() in _SUFFIXES and not path.is_fifo():  # Opening one would wait for ever.
            yield path
    elif (path / INFO_FILE).exists() or (path / "data/chunk-000").is_dir():
        yield path
    elif (real := path.resolve()) not in above:
        for child in sorted(path.iterdir(), key=lambda child: _natural_order(child.name)):
            if not child.name.startswith("."):
                yield from _walk(child, (*above, real))


def _read(path: Path, position: int, label: str | None, found: Findings) -> None:
    """pyarrow, PyAV and h5py load only for the format that needs them."""
    number = _NUMBERED.fullmatch(path.stem)
    index = int(number[1] or number[2]) if number else position
    if path.is_dir():
        require_pyarrow()
        from dreamavoid_gym.data.readers.lerobot import read_lerobot

        with blaming(path / "meta"):
            read_lerobot(path, label or path.name, found)
    elif path.suffix.lower() == ".npz":
        read_rollout(path, index, found)
    else:
        from dreamavoid_gym.data.readers.hdf5_layouts import read_hdf5

        with blaming(f"{path}, episode {index}" if number else path):
            read_hdf5(path, index, found)
