"""A report's summary as plain text for a terminal."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dreamavoid_gym.reporting.statistics import SMALLEST_P

WIDTH = 120
GAP = "  "
MISSING = "-"

Figures = Mapping[str, Any]


def format_report(summary: Figures) -> str:
    """Return the tables for what `summarise_results` returned: one set for each benchmark, then all pooled."""
    tasks = defaultdict(list)
    for task in summary["tasks"]:
        tasks[task["benchmark"]].append(task)
    blocks = []
    for name, part in summary["benchmarks"].items():
        blocks += [f"== Benchmark {plain(name)} ==", *_section(part, tasks[name])]
    if not summary["benchmarks"]:
        blocks += _section(summary, summary["tasks"])
    elif len(summary["benchmarks"]) > 1:
        blocks += ["== All benchmarks pooled ==", *_section(summary, [])]
    return "\n\n".join(filter(None, blocks))


def method_labels(part: Figures) -> dict[str, str]:
    methods = part["methods"]
    return {name: plain(name) + (" (yardstick)" if methods[name]["privileged"] else "") for name in methods}


def _section(part: Figures, tasks: Sequence[Figures]) -> Iterator[str]:
    labels = method_labels(part)
    yield _success_table(part, labels)
    yield "\n".join(notes(part))
    yield _intervention_table(part["methods"], labels)
    if len(tasks) > 1:
        yield from _task_tables(tasks, labels)


def _success_table(part: Figures, labels: Mapping[str, str]) -> str:
    comparisons = {comparison["method"]: comparison for comparison in part["comparisons"]}
    rows = [["method", "successes", "rate", "95% CI", "errors"]]
    if comparisons:
        rows[0] += [f"vs {plain(part['reference'])}", "failures removed", "CMH p", "McNemar p"]
    for name, method in part["methods"].items():
        row = [labels[name], count(method), number(method["rate"], "{:.1%}"), interval(method), str(method["errors"])]
        if comparison := comparisons.get(name):
            row += [
                number(comparison["difference"], "{:+.1f} pts", scale=100),
                number(comparison["failures_removed"], "{:.1%}"),
                p_value(comparison["cmh_p"]),
                p_value(comparison["mcnemar_p"]),
            ]
        rows.append(row)
    return _align(rows)


def notes(part: Figures) -> Iterator[str]:
    """Say what a reader of the success table alone would get wrong."""
    methods = part["methods"]
    for name, method in methods.items():
        if method["privileged"]:
            yield f"{plain(name)} is a yardstick, not a result: it sees the simulator."
        if method["errors"]:
            yield f"{plain(name)} crashed in {method['errors']} episode(s), which are not counted as trials."
        if method["fallbacks"]:
            yield f"{plain(name)} fell back to the base chunk {method['fallbacks']} time(s) because a model failed."
    if part["reference"] is None and len(methods) > 1:
        yield "No comparisons: the reference method did not run. Name another with `dreamavoid report --reference`."
    for comparison in part["comparisons"]:
        names = comparison["method"], comparison["reference"]
        versus = " vs ".join(map(plain, names))
        trials = comparison["trials"], comparison["reference_trials"]
        if not comparison["tasks"]:
            yield f"{versus}: no task has trials of both."
        elif trials != tuple(methods[name]["trials"] for name in names):
            yield f"{versus}: only the {comparison['tasks']} task(s) both ran ({trials[0]} and {trials[1]} trials)."
        if 0 < comparison["pairs"] < max(trials):
            yield f"{versus}: McNemar uses the {comparison['pairs']} pair(s) with the same task and seed."
        if comparison["reversed_within_tasks"]:
            yield f"{versus}: within tasks the difference has the opposite sign; their mix of tasks differs."


def _intervention_table(methods: Figures, labels: Mapping[str, str]) -> str:
    rows = [
        [
            labels[name],
            number(method["interventions_per_episode"], "{:.2f}"),
            number(method["seconds_per_intervention"], "{:.1f} ms", scale=1000),
            str(method["fallbacks"]),
            ", ".join(map(plain, method["proposers"])) or MISSING,
        ]
        for name, method in methods.items()
        if method["fallbacks"] is not None  # Trials files do not record any of this.
    ]
    header = ["method", "interventions/episode", "time/intervention", "fallbacks", "sampler"]
    return _align([header, *rows]) if rows else ""


def _task_tables(tasks: Sequence[Figures], labels: Mapping[str, str]) -> Iterator[str]:
    """Yield tasks down and methods across, in as many tables as the width requires."""
    columns: dict[str, dict[str, str]] = {name: {} for name in labels}
    for task in tasks:
        for name, method in task["methods"].items():
            crashed = f" +{method['errors']} err" if method["errors"] else ""
            columns[name][plain(task["task"])] = f"{count(method)}{crashed} {number(method['rate'], '{:.1%}'):>6}"
    room = WIDTH - max(len("task"), *(len(plain(task["task"])) for task in tasks))
    groups: list[list[str]] = []
    left = 0
    for name, cells in columns.items():
        width = len(GAP) + max(map(len, [labels[name], *cells.values()]))
        if width > left:
            groups.append([])
            left = room
        groups[-1].append(name)
        left -= width
    for group in groups:
        names = dict.fromkeys(task for name in group for task in columns[name])
        rows = [[task, *(columns[name].get(task, MISSING) for name in group)] for task in names]
        yield _align([["task", *(labels[name] for name in group)], *rows])


def _align(rows: Sequence[Sequence[str]]) -> str:
    # One absurdly long name overflows its own row, not every row.
    widths = [min(WIDTH, max(len(row[at]) for row in rows if at < len(row))) for at in range(len(rows[0]))]
    return "\n".join(
        GAP.join(cell.rjust(widths[at]) if at else cell.ljust(widths[0]) for at, cell in enumerate(row)) for row in rows
    )


def count(method: Figures) -> str:
    return f"{method['successes']}/{method['trials']}"


def interval(method: Figures) -> str:
    low, high = method["ci"]
    return f"[{100 * low:.1f}, {100 * high:.1f}]" if method["trials"] else MISSING


def number(value: float | None, template: str, scale: float = 1) -> str:
    """The nudge rounds halves away from zero, as the paper does: its 530/800 is 66.3%."""
    return MISSING if value is None else template.format(value * scale * (1 + 1e-12))


def p_value(p: float | None) -> str:
    if p is None:
        return MISSING
    if p <= SMALLEST_P:
        return f"<{SMALLEST_P:g}"
    return f"{p:.4e}" if p < 0.001 else f"{p:#.4g}"


def plain(name: str) -> str:
    """Spell out control characters, so that a name cannot move the cursor or forge a row."""
    return name if name.isprintable() else repr(name)[1:-1]
