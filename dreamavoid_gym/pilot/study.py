"""Asking one model about the same cases under each condition. Every answer is kept, so a run resumes."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from dreamavoid_gym.data.pictures import layout
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.files import read_json, write_json
from dreamavoid_gym.pilot.cases import Case
from dreamavoid_gym.pilot.conditions import Condition
from dreamavoid_gym.vlms.patience import do_each
from dreamavoid_gym.vlms.prompt import Part, Vlm

PILOT_FORMAT = 1
_QUESTION = "Will this motion make the task fail, for example by a collision or a misalignment?"


@dataclass(frozen=True)
class Study:
    examples: Sequence[Case]  # Shown with their outcomes in the text conditions, and never tested.
    tests: Sequence[Case]

    @classmethod
    def draw(cls, cases: Sequence[Case], episodes: int, shots: int, seed: int) -> "Study":
        """Take `shots` examples, failures and successes in turn, and then up to `episodes` others at random."""
        if episodes < 1 or shots < 0 or seed < 0:
            raise DreamAvoidError("--episodes must be at least 1, and --shots and --seed at least 0.")
        shuffled = [cases[at] for at in np.random.default_rng(seed).permutation(len(cases)).tolist()]
        failures, successes = ([case for case in shuffled if case.fails == fails] for fails in (True, False))
        if min(len(failures), len(successes)) <= (shots + 1) // 2:
            raise DreamAvoidError(
                f"With --shots {shots} the study needs at least {(shots + 1) // 2 + 1} failures and as many successes, "
                f"but there are {len(failures)} and {len(successes)}. Record rollouts, or give outcomes to `annotate`."
            )
        examples = [(failures, successes)[at % 2][at // 2] for at in range(shots)]
        return cls(examples, [case for case in shuffled if case not in examples][:episodes])

    def run(self, vlm: Vlm, conditions: Mapping[str, Condition], out: Path) -> dict[str, list[bool | None]]:
        """Return, for each condition and test, whether the model foresaw a failure; None where it gave no answer."""
        paths = {
            name: [out / "answers" / f"{self._key(vlm, condition, case)}.json" for case in self.tests]
            for name, condition in conditions.items()
        }
        for name, condition in conditions.items():
            pending = [(case, path) for case, path in zip(self.tests, paths[name], strict=True) if not path.exists()]
            do_each(
                name, {case.recording.name: partial(self._ask, vlm, condition, case, path) for case, path in pending}
            )
        return {name: [_answer(path) if path.exists() else None for path in own] for name, own in paths.items()}

    def prompt(self, condition: Condition, case: Case) -> list[Part]:
        parts: list[Part] = [f"You judge whether a robot is about to fail. {layout(case.recording)}\n"]
        for number, example in enumerate(self.examples if condition.few_shot else (), 1):
            answer = f"{_QUESTION} {'Yes' if example.fails else 'No'}.\n"
            parts += [f"Example {number}. ", *_shown(condition, example), answer]
        return [*parts, "The case to judge. ", *_shown(condition, case), _QUESTION]

    def _ask(self, vlm: Vlm, condition: Condition, case: Case, path: Path) -> None:
        about = {"episode": case.recording.name, "step": case.step, "condition": condition.label, "model": vlm.name}
        write_json(path, about | {"fails": vlm.affirms(self.prompt(condition, case))}, PILOT_FORMAT)

    def _key(self, vlm: Vlm, condition: Condition, case: Case) -> str:
        shown = [each.digest for each in (*(self.examples if condition.few_shot else ()), case)]
        said = vlm.name, condition.label, condition.version(case), case.recording.name, shown
        return hashlib.sha256(repr(said).encode()).hexdigest()[:20]


def _answer(path: Path) -> bool:
    if not isinstance(fails := read_json(path, PILOT_FORMAT).get("fails"), bool):
        raise DreamAvoidError(f"{path} holds no answer. Delete it, and the model is asked again.")
    return fails


def _shown(condition: Condition, case: Case) -> list[Part]:
    task = f'The task is: "{case.recording.instruction}". ' if case.recording.instruction else ""
    return [f"{task}These pictures lead up to the present one, which is last.", *case.history(), *condition.show(case)]
