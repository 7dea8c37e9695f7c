"""The table of results for a spreadsheet and for LaTeX."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import Any

from dreamavoid_gym.reporting.cells import Figures, interval, number, plain
from dreamavoid_gym.reporting.paper import Paper
from dreamavoid_gym.reporting.table import Row, Table, tasks_of

_COLUMNS = "task,method,successes,trials,errors,rate,ci_low,ci_high,yardstick,paper_successes,paper_trials"
_PAGE_COLUMNS, _PAGE_ROWS = 4, 42
_TEX = str.maketrans(
    {letter: f"\\{letter}" for letter in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "π": r"$\pi$"}
    | {letter: f"{{{letter}}}" for letter in "[*-`'"}  # Or they could join a line break or a ligature.
)


def as_csv(summary: Figures, paper: Paper) -> str:
    """Return a row for each task and method, which is also a trials file."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["benchmark"] * bool(summary["benchmarks"]) + _COLUMNS.split(","))
    for task, entry in zip(tasks_of(summary), summary["tasks"], strict=True):
        published = next(iter(paper.counts([task])), {})
        for method, ours in entry["methods"].items():
            names = [inert(name) for name in (task.benchmark, task.name, method) if name is not None]
            rates = [f"{rate:.6f}" for rate in (ours["rate"], *ours["ci"])] if ours["trials"] else [""] * 3
            theirs: list[Any] = [published[method].successes, published[method].trials] if method in published else []
            yardstick = int(summary["methods"][method]["privileged"])
            counts = [ours["successes"], ours["trials"], ours["errors"]]
            writer.writerow([*names, *counts, *rates, yardstick, *(theirs or [""] * 2)])
    return text.getvalue()


def as_latex(table: Table) -> str:
    """Return `table` environments to \\input, as many as it takes to fit the page."""
    columns = [(label, name, False) for name, label in table.methods.items()]
    columns += [(f"{name} (paper)", name, True) for name in table.paper_methods]
    lines = [r"% \input this file in a document with \usepackage{booktabs,graphicx}."]
    for across in range(0, len(columns), _PAGE_COLUMNS):
        for down in range(0, len(table.rows), _PAGE_ROWS):
            part = table.rows[down : down + _PAGE_ROWS], columns[across : across + _PAGE_COLUMNS]
            lines += _latex_table(*part, table.notes)
    return "\n".join(lines) + "\n"


def _latex_table(rows: Sequence[Row], columns: Sequence[tuple[str, str, bool]], notes: list[str]) -> Iterator[str]:
    caption = " ".join(["Success (%) and Wilson 95% intervals. Averages pool episodes.", *notes])
    yield rf"\begin{{table}}[htbp]\centering\scriptsize\caption{{{_tex(caption)}}}"
    yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
    yield rf"\begin{{tabular}}{{l{'r' * len(columns)}}}\toprule"
    yield " & ".join(["Task", *(_tex(label) for label, _, _ in columns)]) + r" \\ \midrule"
    for row in rows:
        figures = [(row.paper if is_paper else row.ours).get(name) for _, name, is_paper in columns]
        label = rf"\textbf{{{_tex(row.label)}}}" if row.is_average else _tex(row.label)
        yield " & ".join([label, *map(_latex_cell, figures)]) + r" \\"
    yield r"\bottomrule\end{tabular}}\end{table}"


def _latex_cell(figures: Figures | None) -> str:
    return f"{number(figures['rate'], '{:.1f}', 100)} {interval(figures)}" if figures and figures["trials"] else "--"


def _tex(text: str) -> str:
    return text.translate(_TEX)


def inert(name: str) -> str:
    """Mark as text what a spreadsheet would run as a formula."""
    return ("'" if name.lstrip().startswith(("=", "+", "-", "@")) else "") + plain(name)
