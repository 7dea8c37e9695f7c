"""The few episodes that a report shows in detail."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from dreamavoid_gym.evaluation.names import file_name
from dreamavoid_gym.evaluation.results import EpisodeResult, load_result, result_path
from dreamavoid_gym.reporting.tally import Tallies

EXAMPLES = 3
_SEEDS_TO_SEARCH = 20
_FAVOURITES = ("dreamavoid", "da-abl")


@dataclass(frozen=True)
class Example:
    result: EpisodeResult
    reference: EpisodeResult | None  # The same seed with the opposite outcome, or None if no methods disagree.

    def video(self, run: Path) -> Path:
        versus = f"{self.result.method}-vs-{self.reference and self.reference.method}-{self.result.seed}"
        return run / "videos" / file_name(self.result.task) / file_name(f"{versus}.mp4")

    def excuse(self, run: Path) -> Path:
        """Return the file that says why there is no video."""
        return self.video(run).with_suffix(".txt")

    def dreams(self, run: Path) -> Path:
        """Return the folder with a picture of each intervention, or with a file that says why there are none."""
        return run / "dreams" / file_name(self.result.task) / file_name(f"{self.result.method}-{self.result.seed}")


@dataclass(frozen=True)
class _Disagreement:
    task: str
    method: str
    seed: int
    rescued: bool


def choose_examples(run: Path, tallies: Tallies, reference: str) -> list[Example]:
    """Return early seeds on which a method and the reference disagree: both ways round, and across tasks."""

    def load(task: str, method: str, seed: int) -> EpisodeResult:
        return load_result(result_path(run, task, method, seed))

    methods = sorted(tallies, key=lambda method: _rank(method, tallies))
    left = list(_disagreements(tallies, methods, reference))
    chosen: list[_Disagreement] = []
    while left and len(chosen) < EXAMPLES:
        kinds, tasks = Counter(case.rescued for case in chosen), Counter(case.task for case in chosen)
        left.sort(
            key=lambda case: (kinds[case.rescued], not case.rescued, methods.index(case.method), tasks[case.task])
        )
        chosen.append(left.pop(0))
    if chosen:
        return [Example(load(c.task, c.method, c.seed), load(c.task, reference, c.seed)) for c in chosen]
    busy = (
        load(task.name, method, seed)
        for method in methods
        for task, tally in tallies[method].items()
        if tally.interventions
        for seed in sorted(tally.outcomes)
    )
    return [Example(result, None) for result in islice(busy, _SEEDS_TO_SEARCH) if result.interventions][:1]


def _rank(method: str, tallies: Tallies) -> tuple[bool, int, str]:
    yardstick = any(tally.privileged for tally in tallies[method].values())
    return yardstick, (*_FAVOURITES, method).index(method), method


def _disagreements(tallies: Tallies, methods: list[str], reference: str) -> Iterator[_Disagreement]:
    for method in methods:
        for task, tally in tallies[method].items():
            theirs = tallies[reference][task].outcomes if task in tallies[reference] else {}
            for rescued in (True, False):
                seeds = [
                    s for s, success in tally.outcomes.items() if (theirs.get(s), success) == (not rescued, rescued)
                ]
                yield from (_Disagreement(task.name, method, seed, rescued) for seed in sorted(seeds)[:EXAMPLES])
