import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from annotated import motion, reaches, write_aloha

from dreamavoid_gym.cli.main import main
from dreamavoid_gym.data.annotation import labels_for
from dreamavoid_gym.data.annotation.annotate import annotate
from dreamavoid_gym.data.annotation.contact_sheet import unusual_first
from dreamavoid_gym.data.annotation_request import Request
from dreamavoid_gym.data.dataset import open_dataset
from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.data.labels import step_labels
from dreamavoid_gym.errors import DreamAvoidError

STORED_EPISODE = Path(__file__).parents[1] / "stored/format-1/episode.npz"


def sources(labels):
    return [own.onset_source for own in labels]


def test_the_command_leaves_the_dataset_alone_and_stores_outcomes(tmp_path, capsys):
    data, out, sheet = write_aloha(tmp_path / "data", 3), tmp_path / "labels", tmp_path / "outcomes.csv"
    sheet.write_text("episode,success\n1,no\n")
    before = {path: path.read_bytes() for path in data.iterdir()}
    main(["annotate", str(data), "--fps=30", f"--out={out}", f"--outcomes={sheet}", "--lead-seconds=0.5"])
    printed = capsys.readouterr()
    assert "2 successes, 1 failures" in printed.out
    assert "2 of 3 episodes do not say" in printed.err
    assert {path: path.read_bytes() for path in data.iterdir()} == before
    main(["annotate", str(data), "--fps=30", f"--out={out}"])
    labels = labels_for(open_dataset(data.rename(tmp_path / "moved"), fps=30), out)
    assert [(own.success, own.success_source) for own in labels[:2]] == [
        (True, "assumed"),
        (False, "file outcomes.csv"),
    ]
    assert [own.failed[-1] for own in labels] == [False, True, False]
    assert [(own.contacts - own.onsets).item() for own in labels] == [15] * 3


def test_a_read_only_folder_is_not_written_to(tmp_path):
    (data := tmp_path / "data").mkdir(mode=0o555)
    with pytest.raises(DreamAvoidError, match="read-only"):
        annotate(reaches(), data / "labels")
    assert not list(data.iterdir())


def test_corrections_are_never_lost_unasked(tmp_path, capsys):
    recordings, table = reaches(), tmp_path / "onsets.csv"
    annotate(recordings, tmp_path)
    table.write_text(re.sub(r"lab-1,1,\d+,\d+", "lab-1,1,20,40", table.read_text("utf-8")), "utf-8")
    with pytest.raises(DreamAvoidError, match="has changes of yours"):
        annotate(recordings, tmp_path)
    corrected = ["signals", "file onsets.csv", "signals"]
    for request in (Request(str(table)), Request(), Request("signals"), Request(overwrite=True)):
        labels = annotate(recordings, tmp_path, request)
        assert (sources(labels), labels[1].onsets, labels[1].contacts) == (corrected, 20, 40)
    assert "Keeping your own onsets for 1 episodes" in capsys.readouterr().err
    assert sources(annotate(recordings, tmp_path, Request("signals", overwrite=True))) == ["signals"] * 3


def test_episodes_that_a_file_leaves_out_get_signals_if_the_stages_agree(tmp_path, capsys):
    out, mine = tmp_path / "labels", tmp_path / "mine.json"
    mine.write_text('{"0": [10, 50]}')
    with pytest.raises(DreamAvoidError, match=r"episode 1 has 1 stages by signals, but .* 2 by file mine\.json"):
        annotate(reaches(), out, Request(str(mine)))
    assert not list(out.rglob("*.json"))
    mine.write_text('{"0": 10}')
    annotate(reaches(), out, Request(str(mine)))
    assert sources(labels_for(reaches(4)[::-1], out)) == ["signals"] * 3 + ["file mine.json"]
    assert "3 signals, 1 file mine.json" in capsys.readouterr().err


def test_another_datasets_labels_and_damaged_ones_are_refused(tmp_path):
    annotate(reaches(), tmp_path)
    with pytest.raises(DreamAvoidError, match="holds no labels of these episodes"):
        labels_for(reaches(length=80), tmp_path)
    next(tmp_path.glob("onsets/*.json")).write_text('{"format": 1}')
    with pytest.raises(DreamAvoidError, match="is damaged"):
        labels_for(reaches(), tmp_path)


def test_the_simulators_labels_come_back_as_it_gave_them(tmp_path):
    episode = Episode.load(STORED_EPISODE)
    steps = np.arange(len(episode.states))
    for seed, failed in enumerate([steps >= 3, steps < 0]):
        changes = {"success": False, "failed": failed, "contacts": steps[:, None] >= [2, np.inf]}
        replace(episode, **changes, progress=steps / 100).save(tmp_path / f"data/{seed}.npz")
    dataset = open_dataset(tmp_path / "data", fps=10)
    annotate(dataset, tmp_path / "labels", Request("simulator", "simulator", lead_seconds=0.1))
    ruined, timed_out = labels_for(dataset, tmp_path / "labels")
    assert (ruined.onsets.tolist(), ruined.contacts.tolist()) == ([1, np.inf], [2, np.inf])
    assert (ruined.failed.argmax(), timed_out.failed.any()) == (3, False)
    np.testing.assert_allclose(ruined.progress, steps / 100, atol=1e-6)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (Request("simulator"), "nothing from a simulator"),
        (Request("gemnii"), "nor one of signals"),
        (Request("vlm"), "names no model"),
        (Request(progress="robometer"), "robometer:http://HOST:PORT"),
        (Request(progress="nowhere"), "a folder that exists"),
        (Request(stages=("grasp",)), "are for a model"),
        (Request("simulator", grippers=(2,)), "is for signals"),
    ],
)
def test_a_source_that_cannot_serve_is_refused(tmp_path, request_, message):
    with pytest.raises(DreamAvoidError, match=message):
        annotate(reaches(), tmp_path, request_)


def test_the_contact_sheet_shows_three_pictures_a_stage_and_keeps_text_as_text(tmp_path):
    recordings = reaches(3, instruction="<script>alert(1)</script>")
    annotate([replace(recordings[0], name="-1+1"), *recordings[1:]], tmp_path, Request(sheet_episodes=2))
    page = (tmp_path / "contact-sheet.html").read_text("utf-8")
    assert (page.count("data:image/jpeg"), "<script" in page, "2 of 3 episodes" in page) == (6, False, True)
    assert "\n'-1+1,1," in (tmp_path / "onsets.csv").read_text("utf-8")
    annotate(reaches(cameras={}), tmp_path)
    assert "<img" not in (tmp_path / "contact-sheet.html").read_text("utf-8")


def test_the_sheet_starts_with_the_oddest_success_and_then_a_failure():
    recordings = [*reaches(3), motion(3, [(0, 0), (30, 1)]), *reaches(1, success=False)]
    assert unusual_first(recordings, labels_for(recordings))[:2] == [3, 4]


@pytest.mark.parametrize("change", [{"success": False}, {"fps": 15}], ids=str)
def test_stored_defaults_follow_a_changed_outcome_or_rate(change, tmp_path, capsys):
    annotate(reaches(), tmp_path)
    expected = [vars(own) for own in labels_for(reaches(**change))]
    np.testing.assert_equal([vars(own) for own in labels_for(reaches(**change), tmp_path)], expected)
    said = capsys.readouterr().err
    assert ("no up-to-date onsets for 3 of 3" in said, "made at 30 frames a second" in said) == (True, "fps" in change)
    labels = annotate(reaches(**change), tmp_path, Request(str(tmp_path / "onsets.csv")))
    np.testing.assert_equal([vars(own) for own in labels], expected)


def test_a_sheet_that_lies_where_ours_goes_is_kept_and_the_rest_stay_signals(tmp_path):
    (table := tmp_path / "onsets.csv").write_text(mine := "episode,onset_seconds,notes\n1,0.5,slipped\n")
    for _ in range(2):
        assert sources(annotate(reaches(), tmp_path, Request(str(table)))) == ["signals", "file onsets.csv", "signals"]
    assert [path.read_text() for path in tmp_path.glob("onsets-yours-*.csv")] == [mine]


def test_progress_by_time_does_not_pass_for_the_simulators(tmp_path):
    episode = Episode.load(STORED_EPISODE)
    replace(episode, **step_labels([{}] * len(episode.states), episode.success, True)).save(tmp_path / "data/0.npz")
    with pytest.raises(DreamAvoidError, match="no progress from a simulator"):
        annotate(open_dataset(tmp_path / "data", fps=10), tmp_path / "labels", Request(progress="simulator"))
