import io
import json
import subprocess
import sys

import pytest
import tyro

from dreamavoid_gym.cli.report import Report
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.record import write_record
from dreamavoid_gym.evaluation.results import SETTINGS_FILE, EpisodeResult, save_result
from dreamavoid_gym.methods import PRESETS
from dreamavoid_gym.reporting.summary import format_report, summarise_results

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

# From the paper: trials per task, each task's successes for base and for DA-ABL, and Appendix F's p-value.
PAPER = {
    "real": (40, [25, 19, 22, 12], [36, 27, 32, 21], "7.3848e-06"),
    "libero": (200, [196, 196, 182, 198], [197, 198, 189, 198], "0.1306"),
    "bridge": (200, [125, 126, 179, 8, 76, 136, 188], [134, 131, 190, 14, 82, 147, 192], "0.01225"),
    "fractal": (200, [194, 170, 147, 88, 165], [197, 179, 157, 102, 172], "0.01015"),
    "robotwin": (100, [30, 82, 77, 96, 75, 63, 74, 33], [19, 94, 74, 98, 78, 79, 73, 51], "0.02761"),
}


def paper_file(folder, benchmarks, column="benchmark"):
    """Every benchmark uses the same task names, so merging them would change each p-value."""
    lines = [f"{column},task,method,successes,trials"]
    for name in benchmarks:
        trials, base, ours, _ = PAPER[name]
        for method, counts in (("base", base), ("da-abl", ours)):
            lines += [f"{name},task{task},{method},{count},{trials}" for task, count in enumerate(counts)]
    (folder / "paper.csv").write_text("\n".join(lines))
    return folder / "paper.csv"


def episodes(method, outcomes, task="cup", first_seed=0, **fields):
    """One result for each character: 1 a success, 0 a failure, x a crash."""
    meaning = {"1": True, "0": False, "x": None}
    return [
        EpisodeResult(task, method, seed, meaning[mark], **fields) for seed, mark in enumerate(outcomes, first_seed)
    ]


@pytest.fixture
def report(capsys):
    def report(*arguments):
        tyro.cli(Report, args=list(map(str, arguments))).run()
        return capsys.readouterr().out

    return report


def test_one_file_gives_the_papers_p_value_for_every_benchmark(report, tmp_path):
    path = paper_file(tmp_path, PAPER)
    summary, sections = json.loads(report(path, "--json")), report(path).split("== Benchmark ")[1:]
    for (name, (*_, p)), section in zip(PAPER.items(), sections, strict=True):
        assert summary["benchmarks"][name]["comparisons"][0]["cmh_p"] == pytest.approx(float(p), rel=5e-4)
        assert section.startswith(name) and p in section
    assert summary["comparisons"][0]["tasks"] == 28


@pytest.mark.parametrize("column", ["benchmark", "note"])
@pytest.mark.parametrize("name", PAPER)
def test_one_benchmark_alone_gives_its_p_value(report, tmp_path, name, column):
    path = paper_file(tmp_path, [name], column)
    (comparison,) = json.loads(report(path, "--json"))["comparisons"]
    assert comparison["cmh_p"] == pytest.approx(float(PAPER[name][-1]), rel=5e-4)
    assert comparison["mcnemar_p"] is None
    assert report(path).count(PAPER[name][-1]) == 1


def test_a_run_folder_counts_crashes_apart_and_shows_what_the_wrapper_did(report, tmp_path):
    write_record(tmp_path / SETTINGS_FILE, {})
    ours = episodes("dreamavoid", "11110x", interventions=2, intervention_seconds=0.1, fallbacks=1, proposer="sde")
    for result in episodes("base", "000110") + ours:
        save_result(tmp_path, result)
    summary, text = json.loads(report(tmp_path, "--json")), report(tmp_path)
    method, (comparison,) = summary["methods"]["dreamavoid"], summary["comparisons"]
    assert [method[key] for key in ("successes", "trials", "errors", "rate")] == [4, 5, 1, 0.8]
    assert [comparison[key] for key in ("pairs", "rescued", "broken")] == [5, 3, 1]
    assert comparison["mcnemar_p"] == pytest.approx(10 / 16)
    assert comparison["difference"] == pytest.approx(4 / 5 - 2 / 6)
    assert comparison["failures_removed"] == pytest.approx(0.7)
    assert text.splitlines()[-1].split() == ["dreamavoid", "2.00", "50.0", "ms", "6", "sde"]
    assert "fell back to the base chunk 6 time(s)" in text and "crashed in 1 episode(s)" in text


def test_comparisons_use_only_shared_tasks_and_pairs_need_the_same_task_and_seed():
    summary = summarise_results(
        episodes("base", "10") + episodes("base", "0000", task="cap") + episodes("mine", "11", first_seed=2)
    )
    (comparison,) = summary["comparisons"]
    assert (comparison["difference"], comparison["mcnemar_p"]) == (0.5, None)
    assert "only the 1 task(s) both ran" in format_report(summary)


def test_a_difference_made_by_the_mix_of_tasks_is_pointed_out():
    easy = episodes("base", "11") + episodes("mine", "111111110")
    hard = episodes("base", "100000000", task="screw") + episodes("mine", "00", task="screw")
    assert "opposite sign" in format_report(summarise_results(easy + hard))
    assert "opposite sign" not in format_report(summarise_results(easy))


@pytest.mark.parametrize(
    ("base", "ours", "expected"),
    [("11", "11", [0, None, 1, 1]), ("00", "00", [0, 0, 1, 1]), ("xx", "11", [None] * 4), ("10", "xx", [None] * 4)],
)
def test_degenerate_tables_give_valid_json(base, ours, expected):
    summary = summarise_results(episodes("base", base) + episodes("mine", ours))
    (comparison,) = json.loads(json.dumps(summary, allow_nan=False))["comparisons"]
    assert [comparison[key] for key in ("difference", "failures_removed", "cmh_p", "mcnemar_p")] == expected
    assert "nan" not in format_report(summary)


def test_the_reference_comes_first_then_presets_then_others():
    results = [result for name in ("zeta", "dreamavoid", "alpha", "random", "base") for result in episodes(name, "1")]
    assert list(summarise_results(results)["methods"]) == ["base", "random", "dreamavoid", "alpha", "zeta"]
    assert list(summarise_results(results, "Zeta")["methods"]) == ["zeta", "base", "random", "dreamavoid", "alpha"]


def test_only_a_named_reference_has_to_be_there():
    results = episodes("mine", "1") + episodes("yours", "0")
    assert summarise_results(results)["comparisons"] == []
    assert "No comparisons" in format_report(summarise_results(results))
    with pytest.raises(DreamAvoidError, match="'mine', 'yours'"):
        summarise_results(results, "base")


def test_all_presets_fit_the_width_and_yardsticks_are_labelled_in_every_table():
    tasks = ["DreamAvoid/ChargerPlugging-v0", "cup"]
    results = [result for name in PRESETS for task in tasks for result in episodes(name, "10x", task)]
    text = format_report(summarise_results(results + episodes("peek", "1", privileged=True)))
    assert max(map(len, text.splitlines())) <= 120
    assert text.count("oracle (yardstick)") == text.count("peek (yardstick)") == 4
    assert text.count("sees the simulator") == 2


def test_names_cannot_drive_the_terminal():
    name = "\x1b[2J\x9b\u202e\r"
    results = episodes(name, "1x", task=name, proposer=name) + episodes("base", "0")
    assert format_report(summarise_results(results, name)).replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("results", "message"),
    [
        ([], "nothing to report"),
        (episodes("base", "1") * 2, "occurs twice"),
    ],
)
def test_results_that_no_run_writes_are_refused(results, message):
    with pytest.raises(DreamAvoidError, match=message):
        summarise_results(results)


def test_a_name_that_the_terminal_cannot_show_is_spelled_out(tmp_path, monkeypatch):
    (tmp_path / "trials.csv").write_text("task,method,success\ncup,naïve,1\n", "utf-8")
    terminal = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    monkeypatch.setattr(sys, "stdout", terminal)
    Report(tmp_path / "trials.csv").run()
    assert rb"na\xefve" in terminal.buffer.getvalue()


def test_reporting_imports_nothing_slow():
    code = "import sys, dreamavoid_gym.cli.report, dreamavoid_gym.reporting.report; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "matplotlib"} & set(imported)
