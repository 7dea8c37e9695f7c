"""The order of trials: scene by scene, with the methods shuffled anew in each, by a key that nobody chose."""

import hashlib
import secrets
from collections.abc import Iterable
from pathlib import Path

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.record import read_record, write_record
from dreamavoid_gym.evaluation.runner import Job

KEY_FILE = ".order.json"


def shuffled(jobs: Iterable[Job], run: Path) -> list[Job]:
    """The key is kept in the run's folder, so any part of the trials comes in the same order on resume."""
    if not (record := read_record(run / KEY_FILE)):
        write_record(run / KEY_FILE, record := {"key": secrets.token_hex(16)})
    if not isinstance(record.get("key"), str):
        raise DreamAvoidError(f"{run / KEY_FILE} has lost its key. Delete it to shuffle the remaining trials anew.")
    return sorted(jobs, key=lambda job: (job[1], hashlib.sha256(f"{record['key']} {job}".encode()).digest()))
