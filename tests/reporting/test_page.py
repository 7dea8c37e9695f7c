import csv
import tracemalloc
from dataclasses import replace
from html.parser import HTMLParser

import filmed
import pytest

from dreamavoid_gym.cli.main import main
from dreamavoid_gym.evaluation.results import EpisodeResult, save_result
from dreamavoid_gym.reporting.report import Report

MARKUP = '</td><script>alert("{{ 7*7 }}")</script>'


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.links, self.words = set(), [], []
        self.feed((folder / "report.html").read_text("utf-8"))
        self.text = " ".join(" ".join(self.words).split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.words.append(data)


def trials(folder, rows):
    with (folder / "trials.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("task", "method", "successes", "trials"), *rows])
    main(["report", str(folder / "trials.csv"), "--out", str(folder)])


def test_a_run_page_is_one_file_with_setbacks_troubles_and_settings(tmp_path):
    filmed.write_run(tmp_path, {"base": "1110", "dreamavoid": "0011"})
    save_result(tmp_path, EpisodeResult("landing", "base", 4, None, "Traceback:\nOSError: the rig fell"))
    fallback = filmed.DECISION | {"scores": None, "chosen": None, "fallback": "out of time"}
    save_result(tmp_path, EpisodeResult("landing", "dreamavoid", 4, False, steps=9, fallbacks=1, decisions=[fallback]))
    main(["report", str(tmp_path)])
    page = Page(tmp_path)
    assert all(link.startswith(("data:", "#")) for link in page.links) and "img" in page.tags
    for words in (
        "landing dreamavoid -35.0 pts 2/5 3/4 2 1",
        "base crash 1 OSError: the rig fell landing, seed 4",
        "dreamavoid fallback 1 out of time",
        "renderer numpy success rule the dot lands on the pad software torch 2.4.1 test seeds 0 to 4",
        "No video: no run command has filmed",
    ):
        assert words in page.text


def test_a_run_in_which_everything_crashed_has_a_page(tmp_path):
    filmed.write_run(tmp_path, {})
    for method in ("base", "dreamavoid"):
        save_result(tmp_path, EpisodeResult("landing", method, 0, None, "no arm"))
    main(["report", str(tmp_path)])
    assert "0/0 +1 crashed" in Page(tmp_path).text


def test_markup_in_a_run_stays_text(tmp_path):
    filmed.write_run(tmp_path, {"base": "01", MARKUP: "10"}, task=MARKUP, fault=MARKUP)
    save_result(tmp_path, EpisodeResult(MARKUP, MARKUP, 2, None, MARKUP))
    main(["report", str(tmp_path)])
    page = Page(tmp_path)
    assert "script" not in page.tags and f"{MARKUP}, seed 0" in page.text


def test_formulas_and_latex_specials_stay_text(tmp_path):
    trials(tmp_path, [("=1+1", "base", 1, 2), (r"[a]_b & 5% \input{x} $#~^", "@mine", 2, 2), (MARKUP, "base", 0, 2)])
    with (tmp_path / "report.csv").open(encoding="utf-8") as file:
        names = [cell for row in csv.reader(file) for cell in row[:2]]
    assert {"'=1+1", "'@mine", MARKUP} <= set(names)
    escaped = r"{[}a]\_b \& 5\% \textbackslash{}input\{x\} \$\#\textasciitilde{}\textasciicircum{} &"
    assert escaped in (tmp_path / "report.tex").read_text("utf-8")
    assert "script" not in Page(tmp_path).tags


def test_the_csv_reads_back_as_trials(tmp_path):
    trials(tmp_path, [("cup", "base", 25, 40), ("cup", "mine", 36, 40), ("cap, π", "base", 22, 40)])
    assert Report(tmp_path / "report.csv").summary == Report(tmp_path / "trials.csv").summary


def test_a_trials_file_is_never_overwritten_and_gets_files_only_when_asked(tmp_path, capsys):
    source = tmp_path / "report.csv"
    source.write_text("task,method,success\ncup,base,1\n")
    main(["report", str(source)])
    assert "--out DIR" in capsys.readouterr().err
    with pytest.raises(SystemExit, match="2"):
        main(["report", str(source), "--out", str(tmp_path)])
    assert list(tmp_path.iterdir()) == [source] and source.read_text().endswith("cup,base,1\n")


def test_a_page_lists_a_hundred_tasks_but_averages_all(tmp_path):
    trials(tmp_path, [(f"t{task}", "base", int(task >= 100), 1) for task in range(400)])
    text = Page(tmp_path).text
    assert "t99 " in text and "t100" not in text and "Average 75.0" in text and "Of 400 tasks" in text
    assert len((tmp_path / "report.csv").read_text().splitlines()) == 401


def test_decision_logs_are_not_held_in_memory(tmp_path):
    filmed.write_run(tmp_path, {})
    result = replace(filmed.take("base", 0, True)[0], decisions=[filmed.DECISION | {"scores": [0.5] * 2000}])
    for seed in range(100):
        save_result(tmp_path, replace(result, seed=seed))
    tracemalloc.start()
    Report(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_500_000  # All hundred logs take 6 MB.


def test_a_method_that_skipped_a_task_has_no_average(tmp_path):
    trials(tmp_path, [("easy", "base", 9, 10), ("hard", "base", 1, 10), ("easy", "mine", 9, 10)])
    assert r"\textbf{Average} & 50.0 [29.9, 70.1] & -- \\" in (tmp_path / "report.tex").read_text()
