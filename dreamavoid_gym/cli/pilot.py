"""`dreamavoid pilot`."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import tyro

from dreamavoid_gym.cli.dataset_flags import DatasetFlags
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.vlms.patience import Patience

if TYPE_CHECKING:
    from dreamavoid_gym.data.dataset import Dataset
    from dreamavoid_gym.pilot.conditions import Condition


@dataclass(kw_only=True)
class Pilot(DatasetFlags):
    """Ask a VLM to foresee failures from actions as text, or from dreamed video, as the paper's Table 1 does."""

    out: Path
    """Gets every answer and pilot.json. Running again with the same one resumes."""
    vlm: str | None = None
    """gemini[:MODEL], which sends pictures to Google, or vlm:REPO_OR_DIR. Without one, the cases are only written to
    --out, for a world model to dream."""
    dreams: str | None = None
    """A checkpoint, a folder with NAME.mp4 or .npy for each case, or python:MODULE.FUNCTION from (observation, chunk)
    to frames."""
    conditions: str | None = None
    """Any of joints, eef (both for the PiperX), actions (other robots), dream and recorded, joined by commas. By
    default all that can run."""
    action_meaning: str = "Each line is one action, as the robot recorded it."
    """For the actions condition: what the numbers mean."""
    labels: Path | None = None
    """What `annotate` wrote. By default onsets come from signals."""
    stage: int | None = None
    """The stage to judge, counted from 1. By default the last that an episode reaches."""
    episodes: int = 40
    """The most episodes to test."""
    shots: int = 2
    """Other episodes shown, with their outcomes, as examples in the text conditions."""
    seed: int = 0
    """Draws both."""
    json: tyro.conf.FlagCreatePairsOff[bool] = False
    """Print JSON instead of the table."""
    patience: tyro.conf.OmitArgPrefixes[Patience]

    def run(self) -> None:
        from dreamavoid_gym.data.annotation import labels_for
        from dreamavoid_gym.data.dataset import open_dataset
        from dreamavoid_gym.files import check_writable, sole_writer, write_json
        from dreamavoid_gym.pilot.cases import find_cases
        from dreamavoid_gym.pilot.study import PILOT_FORMAT, Study
        from dreamavoid_gym.pilot.table import format_table, summarise
        from dreamavoid_gym.vlms.naming import load_vlm

        self.check_outside(self.out)
        check_writable(self.out)
        vlm = load_vlm(self.vlm, self.patience) if self.vlm else None
        dataset = open_dataset(*self.datasets, **self.hints)
        conditions = self._conditions(dataset)
        cases = find_cases(dataset, labels_for(dataset, self.labels), self.stage)
        study = Study.draw(cases, self.episodes, self.shots, self.seed)
        with sole_writer(self.out, "answers", "cases"):
            if vlm is None:
                for case in study.tests:
                    case.save(self.out / "cases" / f"{case.recording.name}.npz")
                print(f"{len(study.tests)} cases are in {self.out / 'cases'}. --vlm runs the study.", file=sys.stderr)
                return
            summary = summarise(study, vlm.name, conditions, study.run(vlm, conditions, self.out))
            write_json(self.out / "pilot.json", summary, PILOT_FORMAT)
        print(json.dumps(summary, indent=1) if self.json else format_table(summary))

    def _conditions(self, dataset: "Dataset") -> dict[str, "Condition"]:
        from dreamavoid_gym.pilot.conditions import text_conditions
        from dreamavoid_gym.pilot.videos import load_dreams, recorded_video

        offered = text_conditions(dataset.robot, dataset.action_dim, self.action_meaning)
        offered |= {"dream": load_dreams(self.dreams)} if self.dreams else {}
        offered["recorded"] = recorded_video()
        names = [name.strip() for name in self.conditions.split(",")] if self.conditions else list(offered)
        if unknown := [name for name in names if name not in offered]:
            raise DreamAvoidError(
                f"The condition {unknown[0]!r} is not among {', '.join(offered)}. "
                "dream needs --dreams; joints and eef need the robot to be piperx (--robot)."
            )
        return {name: offered[name] for name in names}
