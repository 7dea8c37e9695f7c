"""Recognising what a path holds."""

import re
from collections.abc import Iterator
from pathlib import Path

from dreamavoid_gym.data.readers.recording import DatasetError, Hints, Recording, blaming
from dreamavoid_gym.data.readers.rollouts import read_rollout


def find_recordings(source: str | Path, hints: Hints) -> Iterator[Recording | DatasetError]:
    path = Path(source).expanduser().absolute()
    if not path.exists():
        raise DatasetError(f"{source}: no such file or folder.")
    files = [path] if path.is_file() else path.rglob("*.npz")
    for index, file in enumerate(sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))):
        try:
            with blaming(file):
                recording = read_rollout(file, index, hints)
            yield recording
        except DatasetError as error:
            yield error
