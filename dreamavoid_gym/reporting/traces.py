"""One episode's trigger scores and candidate values over time."""

import io
from typing import TYPE_CHECKING, Any

import numpy as np

from dreamavoid_gym.evaluation.results import EpisodeResult
from dreamavoid_gym.methods import PRESETS
from dreamavoid_gym.reporting.tally import DECISION_ERRORS, edited_decisions

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_DECISIONS = 500
_MOST_STAGES = 16
_ACCENT, _GREY, _BASE = "#4a3f9f", "#8b90a0", "#d9730d"

Decisions = list[dict[str, Any]]


def plot_decisions(result: EpisodeResult) -> bytes | None:
    """Return a PNG, or None if neither the trigger nor an evaluator ran."""
    try:
        return _plot(result)
    except DECISION_ERRORS as error:
        raise edited_decisions(result) from error


def _plot(result: EpisodeResult) -> bytes | None:
    row = PRESETS.get(result.method)
    decisions = result.decisions[:: len(result.decisions) // _MOST_DECISIONS + 1]
    polled = [] if row and row.trigger == "always" else [d for d in decisions if d.get("trigger")]
    scored = [d for d in decisions if d.get("scores") and d.get("chosen") is not None]
    if not (polled or scored):
        return None
    from matplotlib.figure import Figure  # Half a second, and pyplot would pick a window system.

    figure = Figure((4.8, 3.4), dpi=200)
    spacing = {"left": 0.14, "right": 0.98, "top": 0.91, "bottom": 0.13, "hspace": 0.34}
    panels = list(figure.subplots(bool(polled) + bool(scored), sharex=True, squeeze=False, gridspec_kw=spacing).flat)
    if polled:
        _draw_trigger(panels[0], polled)
    if scored:
        _draw_candidates(panels[-1], scored, with_base=bool(row and row.with_base))
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=9)
        panel.grid(axis="y", color="#e6e7ee")
        panel.set_axisbelow(True)
        panel.legend(loc="lower right", bbox_to_anchor=(1, 0.96), ncols=4, frameon=False, fontsize=9, columnspacing=1)
    panels[-1].set(xlabel="step", xlim=(-0.02 * result.steps, max(result.steps, 1) * 1.02))
    image = io.BytesIO()
    figure.savefig(image, format="png", metadata={"Software": None})
    return image.getvalue()


def _draw_trigger(panel: "Axes", decisions: Decisions) -> None:
    steps = [float(decision["step"]) for decision in decisions]
    for stage, scores in enumerate(zip(*(each["trigger"][:_MOST_STAGES] for each in decisions), strict=False)):
        panel.plot(steps, scores, ".-", color=f"C{stage - 1}" if stage else _ACCENT, label=f"stage {stage + 1}")
    panel.set(ylabel="trigger score", ylim=(-0.07, 1.07), yticks=(0, 0.5, 1))


def _draw_candidates(panel: "Axes", decisions: Decisions, with_base: bool) -> None:
    steps = [decision["step"] for decision in decisions]
    scores = [np.array(decision["scores"], float) for decision in decisions]  # A dropped one becomes NaN.
    everywhere = np.repeat(steps, [len(values) for values in scores])
    panel.plot(everywhere, np.concatenate(scores), ".", color=_GREY, alpha=0.45, mew=0, label="candidates")
    if with_base:
        panel.plot(steps, [values[0] for values in scores], "x", color=_BASE, zorder=3, label="base chunk")
    chosen = [values[decision["chosen"]] for values, decision in zip(scores, decisions, strict=True)]
    panel.plot(steps, chosen, "o", color=_ACCENT, mfc="none", mew=1.5, ms=8, label="chosen")
    panel.margins(y=0.12)
    panel.set(ylabel="value")
