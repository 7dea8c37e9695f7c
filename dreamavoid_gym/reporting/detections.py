"""The trigger's diagnoses as JSON and as tables, for each folder and pooled; docs/diagnostics.md describes them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from dreamavoid_gym.reporting.cells import Figures, align, plain, share
from dreamavoid_gym.trigger.detection import Detection

_HEADER = ["γ", "event precision", "precision (overlap)", "phase recall", "events/trajectory"]
_LEGEND = "Event precision counts events that begin inside the phase; (overlap) counts those with any poll inside it."


@dataclass(frozen=True)
class Reading:
    beta: float | None  # None for the checkpoint's trigger.
    threshold: float
    detection: Detection


@dataclass(frozen=True)
class Diagnosis:
    folder: Path
    env: str
    phase_steps: int
    own: Reading  # At the checkpoint's threshold.
    thresholds: list[Reading]
    betas: list[Reading]  # Empty without the training episodes.
    training_episodes: int


def summarise_diagnoses(diagnoses: Sequence[Diagnosis]) -> dict[str, Any]:
    folders = [
        {"folder": str(each.folder), "env": each.env, "phase_steps": each.phase_steps, **_tables([each])}
        for each in diagnoses
    ]
    return {"folders": folders, "pooled": _tables(diagnoses)}


def _tables(diagnoses: Sequence[Diagnosis]) -> dict[str, Any]:
    return {
        "training_episodes": sum(each.training_episodes for each in diagnoses),
        "own": _figures([each.own for each in diagnoses]),
        "thresholds": list(map(_figures, zip(*(each.thresholds for each in diagnoses), strict=True))),
        "betas": list(map(_figures, zip(*(each.betas for each in diagnoses if each.betas), strict=True))),
    }


def _figures(readings: Sequence[Reading]) -> dict[str, Any]:
    total, thresholds = Detection.pooled([each.detection for each in readings]), {each.threshold for each in readings}
    return {
        "beta": readings[0].beta,
        "threshold": thresholds.pop() if len(thresholds) == 1 else None,
        **asdict(total),
        "precision": total.precision if total.events else None,
        "overlap_precision": total.overlapping / total.events if total.events else None,
        "recall": total.recall if total.phases else None,
        "events_per_trajectory": total.events / total.trajectories,
    }


def format_diagnoses(summary: Figures) -> str:
    blocks = []
    for part in summary["folders"]:
        title = f"== {plain(part['folder'])} ==\n{plain(part['env'])}; a phase lasts {part['phase_steps']} steps."
        blocks += [f"{title}\n{_table(part)}\n{_remark(part)}"]
    if len(summary["folders"]) > 1:
        blocks += [f"== All {len(summary['folders'])} pooled ==\n{_table(summary['pooled'])}"]
    return "\n\n".join([*blocks, _LEGEND])


def _table(part: Figures) -> str:
    def rows() -> Iterator[list[str]]:
        yield ["trigger", *_HEADER]
        yield ["checkpoint, own γ", *_cells(part["own"])]
        yield from (["checkpoint", *_cells(each)] for each in part["thresholds"])
        yield from ([f"retrained, β {each['beta']:g}", *_cells(each)] for each in part["betas"])

    return align(list(rows()))


def _cells(row: Figures) -> list[str]:
    return [
        "various" if row["threshold"] is None else f"{row['threshold']:.2f}",
        share(row["timely"], row["events"]),
        share(row["overlapping"], row["events"]),
        share(row["found"], row["phases"]),
        f"{row['events']}/{row['trajectories']} {row['events_per_trajectory']:5.2f}",
    ]


def _remark(part: Figures) -> str:
    if part["betas"]:
        return f"Retrained on {part['training_episodes']} episodes; each γ was chosen on the validation episodes."
    return "The β rows need the training folder, with its demonstrations, rollouts and validation episodes."
