"""Run folders as they are after a crash, an edit or a copy."""

import contextlib
import json
import shutil

import filmed
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.names import MAX_NAME_LENGTH, file_name
from dreamavoid_gym.evaluation.results import EpisodeResult, result_path, save_result, saved_result
from dreamavoid_gym.reporting.report import Report
from dreamavoid_gym.reporting.summary import format_report

ODD = st.sampled_from([None, True, -1, 10**400, float("nan"), 1e308, "", "x", [], [[]], [None], {}, {"a": 1}])


@pytest.fixture
def path(tmp_path):
    filmed.write_run(tmp_path, {"base": "01", "dreamavoid": "11"})
    return result_path(tmp_path, "landing", "dreamavoid", 0)


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("content", [b"", b'{"format": 1, "task": "lan', b"\0" * 99, b"\xff", b"[" * 100_000], ids=len)
def test_an_unreadable_result_is_named_and_a_resume_makes_it_again(tmp_path, path, content):
    path.write_bytes(content)
    with pytest.raises(DreamAvoidError, match=r"dreamavoid/0\.json.*Repeat the run's command"):
        Report(tmp_path)
    assert saved_result(path) is None


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 2}, "format version 2"),
        ({"success": "false"}, "success 'false'"),
        ({"intervention_seconds": float("nan")}, "intervention_seconds nan"),
        ({"interventions": -1}, "interventions -1"),
        ({"steps": "20"}, "steps '20'"),
        ({"decisions": [5]}, "has decisions"),
        ({"reward": 1}, "not an episode result"),
        ({"seed": 7}, "belongs in episodes/landing/dreamavoid/7.json"),
    ],
)
def test_an_edited_result_is_refused_by_report_and_resume_alike(tmp_path, path, changes, cause):
    edit(path, **changes)
    for read in (lambda: Report(tmp_path), lambda: saved_result(path)):
        with pytest.raises(DreamAvoidError, match=rf"dreamavoid/0\.json.*{cause}"):
            read()


def test_what_a_file_manager_leaves_is_passed_over_but_a_copied_episode_is_not(tmp_path, path):
    clean = Report(tmp_path).summary
    for name in ("landing/.DS_Store", "landing/base/._0.json", "../dreams/landing/dreamavoid-0/._5.jpg"):
        (stray := tmp_path / "episodes" / name).parent.mkdir(parents=True, exist_ok=True)
        stray.write_bytes(b"\0\5")
    assert (report := Report(tmp_path)).summary == clean and report.write(tmp_path).exists()
    shutil.copy(path, path.with_name("0 copy.json"))
    with pytest.raises(DreamAvoidError, match=r"0 copy\.json holds the episode that belongs in"):
        Report(tmp_path)


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data(), value=ODD)
def test_any_edited_value_gives_a_report_or_our_error(tmp_path, path, data, value):
    file = data.draw(st.sampled_from([path, tmp_path / "run.json"]))
    original = file.read_text()
    node = content = json.loads(original)
    while True:
        key = data.draw(st.sampled_from(list(node)[::-1] if isinstance(node, dict) else range(len(node))))
        if not (node[key] and isinstance(node[key], dict | list) and data.draw(st.integers(0, 3)) < 3):
            break
        node = node[key]
    node[key] = value
    file.write_text(json.dumps(content))
    try:
        with contextlib.suppress(DreamAvoidError):
            report = Report(tmp_path)
            assert "dreamavoid" in format_report(report.summary) and json.dumps(report.summary, allow_nan=False)
            report.write(tmp_path / "out")
    finally:
        file.write_text(original)


@pytest.mark.parametrize("name", ["..", "", "../../x", "插" * 99, "\ud800\0\n"], ids=ascii)
def test_any_name_stays_inside_its_folder_and_is_reported(tmp_path, name):
    filmed.write_run(run := tmp_path / "run", {})
    for method, success in (("base", False), (name, True)):
        save_result(run, EpisodeResult(name, method, 0, success))
    report = Report(run)
    assert report.summary["tasks"][0]["task"] == name and report.summary["methods"][name]["successes"] == 1
    assert report.write(run).exists() and list(tmp_path.iterdir()) == [run]


def test_names_keep_the_folders_that_earlier_releases_gave_them():
    assert [file_name(name) for name in ("DreamAvoid/Cup-v0", ".x", "+")] == ["DreamAvoid%2FCup-v0", ".x", "%2B"]


def test_a_name_that_would_swell_the_page_is_refused(tmp_path):
    name = "x" * (MAX_NAME_LENGTH + 1)
    (tmp_path / "trials.csv").write_text(f"task,method,success\ncup,{name},1\n")
    for refused in (lambda: Report(tmp_path / "trials.csv"), lambda: result_path(tmp_path, name, "base", 0)):
        with pytest.raises(DreamAvoidError, match="500 characters"):
            refused()
