"""The diagnostics in words and rows, for the terminal and the page alike."""

from collections.abc import Iterator, Mapping, Sequence

from dreamavoid_gym.reporting.cells import Figures, bounds, number, p_value, plain, points, share
from dreamavoid_gym.reporting.comparison import SIGNIFICANCE

_AUDIT_HEADER = "method,failed,untimely,hazard recall,95% CI,optimistic,false alarms,any alarm"


def deciding_p(comparison: Figures) -> str:
    return p_value(comparison["mcnemar_p" if comparison["pairs"] else "cmh_p"])


def harm_lines(part: Figures, tasks: Sequence[Figures]) -> list[str]:
    """Name every task on which a method is significantly worse than the reference, or say that there is none."""
    compared = [(task, each) for task in tasks for each in task["comparisons"] if each["tasks"]]
    if not compared:
        return []
    reference = plain(part["reference"])
    return [
        f"{plain(each['method'])} is significantly worse than {reference} on {_name(task)}: {_evidence(each)}."
        for task, each in compared
        if each["significantly"] == "worse"
    ] or [f"No method is significantly worse than {reference} on any task (p < {SIGNIFICANCE})."]


def idle_lines(tasks: Sequence[Figures]) -> list[str]:
    idle = [_name(task) for task in tasks if task["methods"].get("dreamavoid", {}).get("interventions") == 0]
    reason = "Its checkpoint did not beat base in validation, or its trigger never fired."
    lines = [f"dreamavoid never intervened on {name}, so there it is the policy alone." for name in idle]
    return [*lines, reason] if idle else []


def control_lines(part: Figures) -> Iterator[str]:
    for control in part["controls"]:
        name, ours = f"The control {control['method']}", control["reference"]
        if control["matches"] is None:
            yield f"{name} and {ours} have no task in common."
        else:
            verdict = {"better": "matches and beats", None: "matches", "worse": "does not match"}
            yield f"{name} {verdict[control['significantly']]} {ours}: {_evidence(control)}."


def headroom_line(part: Figures) -> str:
    gain = part["headroom"] and part["headroom"]["difference"]
    if gain is None:
        return ""
    remark = "A method that goes beyond the policy's samples can pass 100%." if gain > 0 else "There is none to share."
    return f"The oracle's headroom over {plain(part['reference'])} is {points(gain)}. {remark}"


def headroom_rows(part: Figures, labels: Mapping[str, str]) -> list[list[str]]:
    shares = part["headroom"]["captured"] if part["headroom"] else {}
    rows = [[label, number(shares[name], "{:.1%}")] for name, label in labels.items() if shares.get(name) is not None]
    return [["method", "headroom captured"], *rows] if rows else []


def audit_rows(part: Figures, labels: Mapping[str, str]) -> list[list[str]]:
    rows = [
        [
            label,
            str(audit["failures"]),
            str(audit["untimely"]),
            share(audit["recognised"], audit["audited"]),
            bounds(audit["recall_ci"], audit["audited"]),
            str(audit["optimistic"]),
            share(audit["last_flagged"], audit["successes"]),
            share(audit["any_flagged"], audit["successes"]),
        ]
        for name, label in labels.items()
        if (audit := part["methods"][name]["hazards"])
    ]
    return [_AUDIT_HEADER.split(","), *rows] if rows else []


def _name(task: Figures) -> str:
    return plain("/".join(filter(None, (task["benchmark"], task["task"]))))


def _evidence(comparison: Figures) -> str:
    test = "McNemar" if comparison["pairs"] else "CMH"
    return f"{points(comparison['difference'])}, {test} p {deciding_p(comparison)}"
