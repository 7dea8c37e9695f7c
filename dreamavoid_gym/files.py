"""Files that appear whole or not at all, JSON that carries a format version, and folders with one writer."""

import errno
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dreamavoid_gym.errors import DreamAvoidError, MismatchError


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling of `path` to write a file or a new folder at; it becomes `path` on success."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        for written in filter(Path.is_file, [draft, *draft.rglob("*")]):
            with written.open("rb+") as file:
                os.fsync(file.fileno())  # Otherwise a power cut could leave the new name on half the content.
        draft.replace(path)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise DreamAvoidError(
            f"The disk is full, so {path} was not written. Finished work is kept: make room, and run the command again."
        ) from error
    finally:
        remove(draft)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()


def check_writable(out: Path) -> None:
    """Root could write anywhere, so the mode counts too: a dataset is made read-only for a reason."""
    nearest = next(path for path in (out.absolute(), *out.absolute().parents) if path.exists())
    if not (nearest.is_dir() and nearest.stat().st_mode & 0o222 and os.access(nearest, os.W_OK)):
        raise DreamAvoidError(f"{nearest} is {'read-only' if nearest.is_dir() else 'a file'}. Choose another --out.")


@contextmanager
def sole_writer(folder: Path, *inner: str) -> Iterator[None]:
    """Lock `folder`, and clear the drafts that a killed writer left in it and in the `inner` folders, at any depth."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)  # The system frees it however this process ends.
    except Timeout:
        raise DreamAvoidError(f"Another run is working in {folder}. Wait for it, or choose another --out.") from None
    with lock:
        for pattern in (".*.draft", *(f"{name}/**/.*.draft" for name in inner)):
            for draft in list(folder.glob(pattern)):
                remove(draft)
        yield


def write_json(path: Path, content: Mapping[str, Any], version: int, indent: int | None = 1) -> None:
    with whole(path) as draft:
        draft.write_text(json.dumps({"format": version, **content}, indent=indent, allow_nan=False) + "\n", "utf-8")


def read_json(path: Path, version: int) -> dict[str, Any]:
    """Return what `write_json` wrote, refusing a damaged file or another format version."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise DreamAvoidError(f"Cannot read {path}: {error}") from error
    found = content.pop("format", None) if isinstance(content, dict) else None
    if found != version:
        raise MismatchError(f"{path} has format version {found!r:.40}, but this release reads version {version}.")
    return content


def is_whole_json(path: Path) -> bool:
    """Say whether `path` exists and was not cut short."""
    try:
        json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError, RecursionError):
        return False
    return True
