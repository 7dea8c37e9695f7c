"""`dreamavoid annotate`: label recordings into a folder, an episode at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from dreamavoid_gym.data.annotation.contact_sheet import write_contact_sheet
from dreamavoid_gym.data.annotation.defaults import all_onsets, basis, warn_of_other_rates
from dreamavoid_gym.data.annotation.episode_sheets import read_outcomes
from dreamavoid_gym.data.annotation.gathering import gather, outcomes_of
from dreamavoid_gym.data.annotation.labels import Labels
from dreamavoid_gym.data.annotation.onset_table import OnsetTable
from dreamavoid_gym.data.annotation.replacing import rows_to_label
from dreamavoid_gym.data.annotation.signals import settings_among
from dreamavoid_gym.data.annotation.sources import Source, onset_source, progress_source
from dreamavoid_gym.data.annotation.store import KINDS, Entry, Store
from dreamavoid_gym.data.annotation_request import Request
from dreamavoid_gym.data.dataset import Recording
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.files import check_writable, sole_writer
from dreamavoid_gym.vlms.patience import Patience, do_each


def annotate(
    dataset: Sequence[Recording], out: Path, request: Request | None = None, patience: Patience | None = None
) -> Sequence[Labels]:
    """Store and return the labels. Bad input is refused before any of them is written, or any model is asked."""
    request, patience = request or Request(), patience or Patience()
    check_writable(out)
    store = Store(out, dataset)
    with sole_writer(out, *KINDS):
        table = OnsetTable(out)
        table.check_unedited(request.onsets)
        stored = {kind: store.read(kind) for kind in KINDS}
        told = read_outcomes(request.outcomes, dataset) if request.outcomes else {}
        new = {"outcomes": {row: Entry(outcome, {}) for row, outcome in told.items()}}
        outcomes = outcomes_of(dataset, stored["outcomes"] | new["outcomes"])
        recordings = [
            replace(each, success=outcome.success, instruction=request.instruction or each.instruction)
            for each, outcome in zip(dataset, outcomes, strict=True)
        ]
        sources = {
            "onsets": onset_source(recordings, request, patience, settings_among(stored["onsets"])),
            "progress": progress_source(recordings, request, patience),
        }
        rows = {}
        for kind, source in sources.items():
            named = getattr(request, kind) is not None
            rows[kind] = rows_to_label(kind, source, stored[kind], len(dataset), named, request.overwrite)
            new[kind] = {
                row: _entry(source, source.ready[row], recordings[row]) for row in rows[kind] if not source.ask
            }
        if not sources["onsets"].ask:
            onsets = all_onsets(dataset, outcomes, stored["onsets"] | new["onsets"])
            new["onsets"] = {row: entry for row, entry in onsets.items() if entry is not stored["onsets"].get(row)}
        for kind, entries in new.items():
            for row, entry in entries.items():
                store.write(kind, row, entry)
        _ask_models(store, recordings, sources, rows)
        onsets, progress = all_onsets(dataset, outcomes, store.read("onsets")), store.read("progress")
        warn_of_other_rates(dataset, onsets, progress)
        labels = gather(dataset, outcomes, onsets, progress)
        table.write(dataset, labels)
        write_contact_sheet(out, dataset, labels, request.sheet_episodes)
    return labels


def _entry(source: Source, label: object, recording: Recording) -> Entry:
    return Entry(label, source.settings, basis(recording, recording.success))


def _ask_models(
    store: Store, recordings: Sequence[Recording], sources: Mapping[str, Source], rows: Mapping[str, Sequence[int]]
) -> None:
    def label(kind: str, row: int) -> None:
        if ask := sources[kind].ask:
            store.write(kind, row, _entry(sources[kind], ask(recordings[row]), recordings[row]))

    for kind in (kind for kind, source in sources.items() if source.ask):
        if unanswered := do_each(kind, {recordings[row].name: partial(label, kind, row) for row in rows[kind]}):
            raise DreamAvoidError(
                f"{len(unanswered)} of {len(recordings)} episodes got no {kind}, the first being {unanswered[0]}. "
                "The rest are kept: the same command asks only about these."
            )
