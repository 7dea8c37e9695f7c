"""Tasks on which a method did worse than the reference, which an average hides."""

from dataclasses import dataclass

from dreamavoid_gym.reporting.cells import Figures
from dreamavoid_gym.reporting.table import task_label, tasks_of

MOST_SETBACKS = 15


@dataclass(frozen=True)
class Setback:
    task: str
    method: str
    ours: Figures
    reference: Figures
    comparison: Figures


def find_setbacks(summary: Figures) -> tuple[list[Setback], int]:
    """Return the largest drops, and how many there are in all."""
    reference = summary["reference"]
    drops = [
        Setback(task_label(task), each["method"], entry["methods"][each["method"]], entry["methods"][reference], each)
        for task, entry in zip(tasks_of(summary), summary["tasks"], strict=True)
        for each in entry["comparisons"]
        if each["tasks"] and each["difference"] < 0
    ]
    return sorted(drops, key=lambda drop: drop.comparison["difference"])[:MOST_SETBACKS], len(drops)
