"""How figures and names are written in a table."""

from collections.abc import Mapping, Sequence
from typing import Any

from dreamavoid_gym.reporting.statistics import SMALLEST_P

WIDTH = 120
GAP = "  "
MISSING = "-"

Figures = Mapping[str, Any]


def align(rows: Sequence[Sequence[str]]) -> str:
    if not rows:
        return ""
    # One absurdly long name overflows its own row, not every row.
    widths = [min(WIDTH, max(len(row[at]) for row in rows if at < len(row))) for at in range(len(rows[0]))]
    return "\n".join(
        GAP.join(cell.rjust(widths[at]) if at else cell.ljust(widths[0]) for at, cell in enumerate(row)) for row in rows
    )


def count(method: Figures) -> str:
    return f"{method['successes']}/{method['trials']}"


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} {number(part / whole if whole else None, '{:.1%}'):>6}"


def interval(method: Figures) -> str:
    return bounds(method["ci"], method["trials"])


def bounds(ci: Sequence[float], trials: int) -> str:
    return f"[{100 * ci[0]:.1f}, {100 * ci[1]:.1f}]" if trials else MISSING


def points(difference: float | None) -> str:
    return number(difference, "{:+.1f} pts", scale=100)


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
