"""Files that appear whole or not at all, and JSON that carries a format version."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dreamavoid_gym.errors import DreamAvoidError, MismatchError


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling of `path` to write a file or a new folder at; it becomes `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        yield draft
        draft.replace(path)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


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
        raise MismatchError(f"{path} has format version {found}, but this release reads version {version}.")
    return content


def claim_folder(record: Path, settings: Mapping[str, Any], version: int) -> None:
    """Write `settings` to `record`, or check that they equal the ones there, so a resumed job never mixes two."""
    wanted = json.loads(json.dumps(settings))
    if not record.exists():
        write_json(record, wanted, version)
        return
    stored = read_json(record, version)
    changes = [
        f"{key} was {stored.get(key)!r} and is now {wanted.get(key)!r}"
        for key in sorted(stored.keys() | wanted.keys())
        if stored.get(key) != wanted.get(key)
    ]
    if changes:
        raise DreamAvoidError(
            f"{record.parent} holds work done with other settings: {'; '.join(changes)}. Choose another --out."
        )
