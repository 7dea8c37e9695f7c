"""The record of a folder's settings, which keeps a resumed job from mixing two."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.files import is_whole_json, read_json, write_json

RECORD_FORMAT = 1


def read_record(path: Path) -> dict[str, Any]:
    """Return the record, from its spare copy if it was cut short; or nothing, if there is none yet."""
    if not path.exists():
        return {}
    return read_json(next(filter(is_whole_json, (path, _spare(path))), path), RECORD_FORMAT)


def write_record(path: Path, content: Mapping[str, Any], indent: int | None = 1) -> None:
    for copy in (_spare(path), path):
        write_json(copy, content, RECORD_FORMAT, indent)


def claim_folder(path: Path, settings: Mapping[str, Any], depth: int = 1) -> None:
    """Add `settings` to the record, refusing any that differ. Down to `depth`, a key may be new or left out."""
    stored, wanted = read_record(path), json.loads(json.dumps(settings))
    if changes := list(differences(stored, wanted, depth)):
        raise DreamAvoidError(
            f"{path.parent} holds work done with other settings: {'; '.join(changes)}. Choose another --out."
        )
    merged = _merged(stored, wanted, depth)
    if merged != stored or not is_whole_json(path):
        write_record(path, merged)


def differences(old: Any, new: Any, depth: int = 0, name: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old.keys() & new.keys() if depth > 0 else old.keys() | new.keys()):
            yield from differences(old.get(key), new.get(key), depth - 1, f"{name}, {key}" if name else key)
    elif old != new:
        yield f"{name} was {old!r} and is now {new!r}"


def _merged(old: Any, new: Any, depth: int) -> Any:
    if not (depth and isinstance(old, dict)):
        return new
    return old | {key: _merged(old.get(key), value, depth - 1) for key, value in new.items()}


def _spare(path: Path) -> Path:
    return path.with_name(f".{path.name}.spare")
