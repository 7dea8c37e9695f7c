"""What a worker finds when it builds a set-up, and the check that a folder holds only that policy's work."""

import platform
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.fingerprint import Answers, answers_differ, ask_policy, policy_digest, weights_folder
from dreamavoid_gym.evaluation.process import Lost
from dreamavoid_gym.evaluation.record import differences, read_record, write_record
from dreamavoid_gym.evaluation.setup import Setup, policy_name
from dreamavoid_gym.evaluation.workers import Workers
from dreamavoid_gym.simulator import Described

POLICY_FILE = "policy.json"


@dataclass(frozen=True)
class Survey:
    simulator: dict[str, str]
    software: dict[str, str]
    files: str | None = None  # The digest of the policy's.
    pinned: bool = True  # Its files are all there is to the policy, so even a finished run may be reused.
    answers: Answers | None = None


def survey(setup: Setup, seed: int, workers: Workers) -> Survey:
    key = repr((setup.names, seed))
    if key not in workers.findings:
        found = workers.require(_look, setup, None)
        answers = None if setup.is_light else workers.once(ask_policy, setup, seed)
        workers.findings[key] = Survey(**found, answers=None if isinstance(answers, Lost) else answers)
    return workers.findings[key]


def _look(setup: Setup, _: None) -> dict[str, Any]:
    software = {name: version(name) for name in ("dreamavoid-gym", "torch", "numpy", "gymnasium")}
    found = {"simulator": describe(setup), "software": software | {"python": platform.python_version()}}
    if setup.is_light:  # It lies in the checkpoint, which is recorded.
        return found | {"pinned": True}
    setup.policy  # noqa: B018 (A SPEC that cannot be loaded has the clearer message.)
    return found | {"files": policy_digest(setup.policy_spec), "pinned": weights_folder(setup.policy_spec) is not None}


def describe(setup: Setup) -> dict[str, str]:
    if "described" not in vars(setup):
        simulator = setup.env.unwrapped
        vars(setup)["described"] = dict(simulator.describe()) if isinstance(simulator, Described) else {}
    return vars(setup)["described"]


def check_simulator(setup: Setup, recorded: dict[str, str] | None) -> None:
    """Refuse a worker whose simulator is not the recorded one, as a cluster's nodes may differ."""
    if recorded and (changes := list(differences(recorded, describe(setup)))):
        raise DreamAvoidError(f"The worker on {platform.node()} has another simulator: {'; '.join(changes)}.")


def policy_change(folder: Path, setups: Sequence[Setup], surveys: Sequence[Survey]) -> str | None:
    """Return how the policy differs from the one that worked in `folder`, if it is seen to."""
    stored = read_record(folder / POLICY_FILE)
    for setup, found in zip(setups, surveys, strict=True):
        spec = policy_name(setup.policy_spec)
        if stored.get("spec", spec) != spec:
            return f"it was {stored['spec']} and is now {spec}"
        if stored.get("files", found.files) != found.files:
            return f"the files of {setup.policy_spec} have changed"
        try:
            old = stored.get("answers", {}).get(setup.task.name)
            if old and found.answers and answers_differ(Answers(**old), found.answers):
                return f"{setup.policy_spec} now acts differently in {setup.task.name}"
        except (AttributeError, TypeError, ValueError) as error:
            raise DreamAvoidError(f"{folder / POLICY_FILE} has answers that no run writes. Delete it.") from error
    return None


def claim_policy(folder: Path, setups: Sequence[Setup], surveys: Sequence[Survey]) -> None:
    if change := policy_change(folder, setups, surveys):
        raise DreamAvoidError(f"{folder} holds the work of another policy: {change}. Choose another --out.")
    stored = read_record(folder / POLICY_FILE)
    if stored and not surveys[0].pinned:
        print(
            f"Note: going on in {folder}, as {setups[0].policy_spec} shows no sign of being another policy. "
            "A small change can go unseen; after one, choose a new --out.",
            file=sys.stderr,
        )
    answers = {setup.task.name: asdict(one.answers) for setup, one in zip(setups, surveys, strict=True) if one.answers}
    spec = policy_name(setups[0].policy_spec)
    record = {"spec": spec, "files": surveys[0].files, "answers": answers | stored.get("answers", {})}
    if record != stored:
        write_record(folder / POLICY_FILE, record, indent=None)
