"""What a gain is worth: how much the oracle shows to be there, and whether a simpler control does as well."""

from typing import Any

from dreamavoid_gym.methods import CONTROLS
from dreamavoid_gym.reporting.comparison import compare
from dreamavoid_gym.reporting.tally import Tallies

ORACLE, OURS = "oracle", "dreamavoid"


def headroom(tallies: Tallies, reference: str) -> dict[str, Any] | None:
    """Return the oracle's gain, and each method's gain as a share of it on the tasks that all three ran."""
    if reference == ORACLE or ORACLE not in tallies:
        return None
    measured = {task for task, tally in tallies[ORACLE].items() if tally.trials}

    def captured(method: str) -> float | None:
        shared = [task for task, tally in tallies[method].items() if tally.trials and task in measured]
        gain, room = (
            compare({task: tallies[name][task] for task in shared}, tallies[reference])["difference"]
            for name in (method, ORACLE)
        )
        return gain / room if room and room > 0 else None

    return {
        "difference": compare(tallies[ORACLE], tallies[reference])["difference"],
        "captured": {method: captured(method) for method in tallies if method not in (reference, ORACLE)},
    }


def controls(tallies: Tallies) -> list[dict[str, Any]]:
    """Compare each control with `dreamavoid`. It matches unless it is significantly worse."""
    found = [
        {"method": name, "reference": OURS, **compare(tallies[name], tallies[OURS])}
        for name in CONTROLS
        if name in tallies and OURS in tallies
    ]
    return [each | {"matches": each["significantly"] != "worse" if each["tasks"] else None} for each in found]
