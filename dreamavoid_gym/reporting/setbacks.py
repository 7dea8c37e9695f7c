"""Tasks on which a method did worse than the reference, which an average hides."""

from dataclasses import dataclass

from dreamavoid_gym.reporting.comparison import compare
from dreamavoid_gym.reporting.table import task_label, tasks_of
from dreamavoid_gym.reporting.tally import Tallies
from dreamavoid_gym.reporting.text import Figures

MOST_SETBACKS = 15


@dataclass(frozen=True)
class Setback:
    task: str
    method: str
    ours: Figures
    reference: Figures
    comparison: Figures


def find_setbacks(summary: Figures, tallies: Tallies) -> tuple[list[Setback], int]:
    """Return the largest drops, and how many there are in all."""
    reference, drops = summary["reference"], []
    for task, entry in zip(tasks_of(summary), summary["tasks"], strict=True):
        theirs = entry["methods"].get(reference)
        for method, ours in entry["methods"].items():
            if theirs and theirs["trials"] and ours["trials"] and ours["rate"] < theirs["rate"]:
                drops.append((task, method, ours, theirs))
    drops.sort(key=lambda drop: drop[2]["rate"] - drop[3]["rate"])
    return [
        Setback(task_label(task), method, ours, theirs, compare({task: tallies[method][task]}, tallies[reference]))
        for task, method, ours, theirs in drops[:MOST_SETBACKS]
    ], len(drops)
