"""A report's summary as plain text for a terminal."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from dreamavoid_gym.reporting import findings
from dreamavoid_gym.reporting.cells import (
    GAP,
    MISSING,
    WIDTH,
    Figures,
    align,
    count,
    interval,
    number,
    p_value,
    plain,
    points,
)

Cell = tuple[str, str, str]  # A task, a method and the text.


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
    return {
        name: plain(name) + (" (yardstick)" if method["privileged"] else " (control)" if method["control"] else "")
        for name, method in part["methods"].items()
    }


def _section(part: Figures, tasks: Sequence[Figures]) -> Iterator[str]:
    labels = method_labels(part)
    yield _success_table(part, labels)
    yield "\n".join(notes(part))
    yield "\n".join([*findings.harm_lines(part, tasks), *findings.idle_lines(tasks), *findings.control_lines(part)])
    yield _titled(findings.headroom_line(part), findings.headroom_rows(part, labels))
    yield _intervention_table(part["methods"], labels)
    if audit := findings.audit_rows(part, labels):
        yield _titled("Hazard audit: was the last chunk flagged, in failures and (falsely) in successes?", audit)
    if len(tasks) > 1:
        yield from _task_tables("task", _success_cells(tasks), labels)
        yield from _task_tables(f"vs {plain(str(part['reference']))} (p)", _comparison_cells(tasks), labels)


def _titled(title: str, rows: Sequence[Sequence[str]]) -> str:
    return f"{title}\n{align(rows)}".strip()


def _success_table(part: Figures, labels: Mapping[str, str]) -> str:
    comparisons = {comparison["method"]: comparison for comparison in part["comparisons"]}
    rows = [["method", "successes", "rate", "95% CI", "errors"]]
    if comparisons:
        rows[0] += [f"vs {plain(part['reference'])}", "failures removed", "CMH p", "McNemar p"]
    for name, method in part["methods"].items():
        row = [labels[name], count(method), number(method["rate"], "{:.1%}"), interval(method), str(method["errors"])]
        if comparison := comparisons.get(name):
            row += [
                points(comparison["difference"]),
                number(comparison["failures_removed"], "{:.1%}"),
                p_value(comparison["cmh_p"]),
                p_value(comparison["mcnemar_p"]),
            ]
        rows.append(row)
    return align(rows)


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
    return align([header, *rows]) if rows else ""


def _success_cells(tasks: Sequence[Figures]) -> Iterator[Cell]:
    for task in tasks:
        for name, method in task["methods"].items():
            crashed = f" +{method['errors']} err" if method["errors"] else ""
            yield task["task"], name, f"{count(method)}{crashed} {number(method['rate'], '{:.1%}'):>6}"


def _comparison_cells(tasks: Sequence[Figures]) -> Iterator[Cell]:
    for task in tasks:
        for each in task["comparisons"]:
            if each["tasks"]:
                yield task["task"], each["method"], f"{points(each['difference'])} ({findings.deciding_p(each)})"


def _task_tables(corner: str, entries: Iterable[Cell], labels: Mapping[str, str]) -> Iterator[str]:
    """Yield tasks down and methods across, in as many tables as the width requires."""
    columns: dict[str, dict[str, str]] = {name: {} for name in labels}
    for task, name, text in entries:
        columns[name][plain(task)] = text
    columns = {name: cells for name, cells in columns.items() if cells}
    room = WIDTH - max(map(len, [corner, *(task for cells in columns.values() for task in cells)]))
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
        yield align([[corner, *(labels[name] for name in group)], *rows])
