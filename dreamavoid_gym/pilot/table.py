"""The study's result as the paper's Table 1. A failure is the positive class."""

from collections.abc import Mapping, Sequence
from typing import Any

from dreamavoid_gym.pilot.conditions import Condition
from dreamavoid_gym.pilot.study import Study
from dreamavoid_gym.reporting.cells import Figures, align, bounds, number, plain
from dreamavoid_gym.reporting.statistics import wilson_interval


def summarise(
    study: Study, model: str, conditions: Mapping[str, Condition], answers: Mapping[str, Sequence[bool | None]]
) -> dict[str, Any]:
    truths = [case.fails for case in study.tests]
    return {
        "model": model,
        "episodes": len(truths),
        "failures": sum(truths),
        "examples": [case.recording.name for case in study.examples],
        "conditions": {name: {"label": conditions[name].label} | score(truths, own) for name, own in answers.items()},
        "cases": [
            {"episode": case.recording.name, "step": case.step, "fails": case.fails}
            | {"foreseen": {name: own[at] for name, own in answers.items()}}
            for at, case in enumerate(study.tests)
        ],
    }


def score(truths: Sequence[bool], answers: Sequence[bool | None]) -> dict[str, Any]:
    """A case without an answer is an error, counted apart."""
    pairs = [(truth, answer) for truth, answer in zip(truths, answers, strict=True) if answer is not None]
    caught, missed, false_alarms = (pairs.count(pair) for pair in ((True, True), (True, False), (False, True)))
    correct = len(pairs) - missed - false_alarms
    return {
        "correct": correct,
        "trials": len(pairs),
        "errors": len(truths) - len(pairs),
        "accuracy": _share(correct, len(pairs)),
        "ci": list(wilson_interval(correct, len(pairs))),
        "precision": _share(caught, caught + false_alarms),
        "recall": _share(caught, caught + missed),
    }


def format_table(summary: Figures) -> str:
    rows = [["Action representation", "Accuracy (%)", "Failure precision", "Failure recall", "Unanswered"]]
    for own in summary["conditions"].values():
        accuracy = f"{number(own['accuracy'], '{:.1f}', 100)} {bounds(own['ci'], own['trials'])}"
        shares = (number(own[key], "{:.1%}") for key in ("precision", "recall"))
        rows.append([own["label"], accuracy, *shares, str(own["errors"])])
    episodes, failures = summary["episodes"], summary["failures"]
    return (
        f"{plain(summary['model'])} on the same {episodes} episodes ({episodes - failures} successes, {failures} "
        f"failures). Brackets give Wilson 95% intervals.\n\n{align(rows)}\n\n"
        f"Always giving the commoner answer scores {number(max(failures, episodes - failures) / episodes, '{:.1%}')}."
    )


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
