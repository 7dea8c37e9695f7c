"""A run folder or a trials file, read once and written as report.html, report.csv and report.tex."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.checkpoint_files import DECODER_FOLDER
from dreamavoid_gym.evaluation.results import load_result, load_results
from dreamavoid_gym.files import whole
from dreamavoid_gym.methods import PRESETS
from dreamavoid_gym.reporting.examples import Example, choose_examples
from dreamavoid_gym.reporting.exports import as_csv, as_latex
from dreamavoid_gym.reporting.page import exhibit, render_page
from dreamavoid_gym.reporting.paper import Paper
from dreamavoid_gym.reporting.provenance import Provenance
from dreamavoid_gym.reporting.setbacks import find_setbacks
from dreamavoid_gym.reporting.summary import summarise, summarise_results
from dreamavoid_gym.reporting.table import build_table, tasks_of
from dreamavoid_gym.reporting.tally import tally_results
from dreamavoid_gym.reporting.traces import plot_decisions
from dreamavoid_gym.reporting.trials import read_trials
from dreamavoid_gym.reporting.troubles import Troubles

if TYPE_CHECKING:
    from dreamavoid_gym.evaluation.setup import Setup

PAGE = "report.html"


class Report:
    def __init__(self, source: Path, reference: str | None = None) -> None:
        self._source, self._is_run, self._troubles = source, source.is_dir(), Troubles()
        self._tallies = (
            tally_results(self._troubles.watch(load_results(source))) if self._is_run else read_trials(source)
        )
        self.summary = summarise(self._tallies, reference)

    def write(self, folder: Path) -> Path:
        """Write the three files, and return the page's path."""
        if (folder / "report.csv").resolve() == self._source.resolve():
            raise DreamAvoidError(f"The report would overwrite {self._source}. Choose another --out.")
        provenance = Provenance.of(self._source, self._tallies) if self._is_run else Provenance()
        paper = Paper(tasks_of(self.summary), provenance.setups)
        table = build_table(self.summary, self._tallies, paper)
        page = render_page(
            source=self._source.resolve().name,
            summary=self.summary,
            table=table,
            setbacks=find_setbacks(self.summary),
            troubles=self._troubles.commonest_first(),
            exhibits=[exhibit(self._source, *example) for example in self._examples],
            provenance=provenance,
            presets=PRESETS,
        )
        files = {"report.csv": as_csv(self.summary, paper), "report.tex": as_latex(table), PAGE: page}
        for name, content in files.items():
            with whole(folder / name) as draft:
                draft.write_text(content, "utf-8", "backslashreplace")
        return folder / PAGE

    def summary_of(self, paths: Sequence[Path]) -> dict[str, Any]:
        """Summarise these of the run's episodes. They are mostly all of them, and then need no second reading."""
        held = sum(method["trials"] + method["errors"] for method in self.summary["methods"].values())
        return self.summary if len(paths) == held else summarise_results(map(load_result, paths))

    def write_with_films(self, setups: Sequence["Setup"], run_seconds: float) -> Path:
        """Write a run's report before filming and again after, so that it exists whatever the filming comes to."""
        page = self.write(self._source)
        return self.write(self._source) if self.film(setups, run_seconds) else page

    def film(self, setups: Sequence["Setup"], run_seconds: float) -> bool:
        """Film the run's examples, unless that was tried with these very episodes. Say whether it was tried now."""
        from dreamavoid_gym.reporting.filming import film_examples  # It needs torch, and a report does not.

        examples = [example for example, _ in self._examples if example.reference or example.result.interventions]
        episodes = str(sum(method["trials"] for method in self.summary["methods"].values()))
        folders = filter(None, (setup.checkpoint_folder for setup in setups))
        episodes += " decoded" * sum((folder / DECODER_FOLDER).is_dir() for folder in folders)  # More to show.
        stamp = self._source / "videos" / ".episodes"
        if not examples or (stamp.exists() and stamp.read_bytes() == episodes.encode()):
            return False
        film_examples(self._source, examples, setups, run_seconds)
        with whole(stamp) as draft:
            draft.write_text(episodes)
        return True

    @cached_property
    def _examples(self) -> list[tuple[Example, bytes | None]]:
        reference = next(iter(self.summary["methods"]))  # The reference comes first, if there is one.
        chosen = choose_examples(self._source, self._tallies, reference) if self._is_run else []
        return [(example, plot_decisions(example.result)) for example in chosen]
