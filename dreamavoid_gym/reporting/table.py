"""The paper-style table, as the page and the LaTeX file both show it: tasks down, methods across, and averages."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dreamavoid_gym.reporting import paper as published
from dreamavoid_gym.reporting.cells import Figures, plain
from dreamavoid_gym.reporting.paper import Paper
from dreamavoid_gym.reporting.summary import success_figures
from dreamavoid_gym.reporting.tally import Tallies, Task
from dreamavoid_gym.reporting.text import method_labels

MOST_TASKS = 100
MOST_METHODS = 16  # Every preset, and a few of a user's own.


@dataclass(frozen=True)
class Row:
    label: str
    ours: Mapping[str, Figures]  # By method.
    paper: Mapping[str, Figures]
    is_average: bool
    comparisons: Mapping[str, Figures]  # With the reference, by method; an average has none.


@dataclass(frozen=True)
class Table:
    methods: dict[str, str]  # Their labels, by name.
    paper_methods: list[str]
    rows: list[Row]
    notes: list[str]


def task_label(task: Task) -> str:
    return plain(task.name if task.benchmark is None else f"{task.benchmark}/{task.name}")


def tasks_of(summary: Figures) -> list[Task]:
    return [Task(task["benchmark"], task["task"]) for task in summary["tasks"]]


def build_table(summary: Figures, tallies: Tallies, paper: Paper) -> Table:
    methods, tasks = dict(list(method_labels(summary).items())[:MOST_METHODS]), tasks_of(summary)
    entries = dict(zip(tasks, summary["tasks"], strict=True))

    def row(label: str, pooled: Sequence[Task], is_average: bool) -> Row:
        ran_all = [name for name in methods if all(task in tallies[name] for task in pooled)]
        ours = {name: success_figures([tallies[name][task] for task in pooled]) for name in ran_all}
        counts = paper.counts(pooled)
        shared = [name for name in published.METHODS if counts and all(name in count for count in counts)]
        theirs = {name: success_figures([count[name] for count in counts]) for name in shared}
        versus = [] if is_average else entries[pooled[0]]["comparisons"]
        return Row(label, ours, theirs, is_average, {each["method"]: each for each in versus if each["tasks"]})

    groups = defaultdict(list)
    for task in tasks:
        groups[task_label(task).rpartition("/")[0]].append(task)
    rows, shown = [], set(tasks[:MOST_TASKS])
    for group, members in groups.items():
        listed = [row(task_label(task), [task], False) for task in members if task in shown]
        rows += listed
        if group and listed and len(members) > 1 and len(groups) > 1:
            rows.append(row(f"Average, {group}", members, True))
    if len(tasks) > 1:
        rows.append(row("Average", tasks, True))
    wanted = {"base", "da-abl", *methods}
    paper_methods = [name for name in published.METHODS if name in wanted and any(name in row.paper for row in rows)]
    return Table(methods, paper_methods, rows, _notes(paper, methods, len(tasks), len(summary["methods"])))


def _notes(paper: Paper, methods: dict[str, str], all_tasks: int, all_methods: int) -> list[str]:
    notes = []
    if paper.settings:
        notes.append(
            f"The paper's figures are quoted from {published.CREDIT}. It ran {'; '.join(paper.settings)}. "
            "With any other policy, only the tasks are the same."
        )
        if "dreamavoid" in methods:
            notes.append("The paper's method is da-abl; dreamavoid is this library's extension of it.")
    if all_tasks > MOST_TASKS or all_methods > MOST_METHODS:
        notes.append(
            f"Of {all_tasks} tasks and {all_methods} methods, at most {MOST_TASKS} and {MOST_METHODS} are listed. "
            "Averages include every task, and report.csv has every count."
        )
    return notes + paper.remarks
