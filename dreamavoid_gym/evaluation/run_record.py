"""`run.json`: all that decides a run's scores, which a resume must match, and the software that took part."""

import inspect
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.checkpoint_files import checkpoint_files
from dreamavoid_gym.evaluation.fingerprint import digest, policy_digest
from dreamavoid_gym.evaluation.record import claim_folder, read_record, write_record
from dreamavoid_gym.evaluation.results import SETTINGS_FILE
from dreamavoid_gym.evaluation.setup import Setup
from dreamavoid_gym.evaluation.survey import Survey, claim_policy, survey
from dreamavoid_gym.evaluation.workers import Workers
from dreamavoid_gym.methods import is_own
from dreamavoid_gym.policies.loading import imported
from dreamavoid_gym.wrapper import DreamAvoidWrapper


def wrapped(setup: Setup, method: str, **options: Any) -> DreamAvoidWrapper:
    keywords = imported(method) if is_own(method) else {"method": method}
    if not isinstance(keywords, Mapping):
        raise DreamAvoidError(f'{method} must be a dict of the wrapper\'s keywords, such as {{"selector": function}}.')
    if keywords.keys() & {"policy", "checkpoint"}:
        raise DreamAvoidError(f"{method} cannot name a policy or checkpoint: methods share --policy and --checkpoint.")
    policy = DreamAvoidWrapper(setup.policy, setup.checkpoint, **{**keywords, **options})
    if not (setup.checkpoint or setup.policy.replan):
        policy.replan = setup.task.replan or policy.replan
    return policy


def task_settings(setup: Setup, methods: Sequence[str], seed: int, workers: Workers) -> dict[str, Any]:
    """Return a task's entry, or refuse a method that cannot run on it."""
    replan, trained_for = workers.require(_try_methods, setup, methods)
    if trained_for and "data" in trained_for:
        print(f"Note: the checkpoint was learned from {trained_for['data']}, and has not met base.", file=sys.stderr)
    elif trained_for not in (None, setup.names):
        print(f"Note: the checkpoint was trained for {trained_for}, not {setup.names}.", file=sys.stderr)
    found = survey(setup, seed, workers)
    entry = {**setup.names, "simulator": found.simulator, "replan": replan}
    if replan is None and found.answers:
        entry["replan"] = len(found.answers.chunks[0])
    checkpoint = digest(checkpoint_files(setup.checkpoint_folder)) if setup.checkpoint_folder else None
    # A checkpoint changes `base` only through `replan`, so methods that need one can be added to a run that had none.
    entry |= {f"checkpoint of {method}": checkpoint for method in methods if method != "base"}
    for method in filter(is_own, methods):
        entry |= workers.require(_own_entry, setup, method)
    return entry | ({"checkpoint": checkpoint} if checkpoint else {})


def claim_run(
    out: Path, setups: Sequence[Setup], entries: Sequence[dict[str, Any]], surveys: Sequence[Survey], seed: int
) -> None:
    path, software = out / SETTINGS_FILE, surveys[0].software
    claim_policy(out, setups, surveys)
    tasks = {f"task {setup.task.name}": entry for setup, entry in zip(setups, entries, strict=True)}
    claim_folder(path, {"seed": seed, "release": software["dreamavoid-gym"], **tasks}, depth=2)
    record = read_record(path)
    if not isinstance(record.setdefault("software", []), list):
        raise DreamAvoidError(f"{path} has software that no run writes. Delete that entry.")
    if software not in record["software"]:
        if record["software"]:
            print(f"Note: {out} was begun with {record['software'][0]}, and goes on with {software}.", file=sys.stderr)
        write_record(path, record | {"software": [*record["software"], software]})


def _own_entry(setup: Setup, method: str) -> dict[str, Any]:
    """The dict's module may import its parts, so they are recorded too."""
    keywords = {name: _version(value) for name, value in imported(method).items()}
    return {f"module of {method}": policy_digest(method), f"keywords of {method}": keywords}


def _version(value: Any) -> str | None:
    if not callable(value):
        return repr(value)
    file = getattr(inspect.getmodule(value.func if isinstance(value, partial) else value), "__file__", None)
    return digest([Path(file)]) if file and Path(file).is_file() else None


def _try_methods(setup: Setup, methods: Sequence[str]) -> tuple[int | None, dict[str, Any] | None]:
    for method in methods:
        wrapped(setup, method).attach(setup.env)
    return wrapped(setup, "base").replan, setup.checkpoint.trained_for if setup.checkpoint else None
