import html
import re

import pytest

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.evaluation.record import write_record
from dreamavoid_gym.evaluation.results import SETTINGS_FILE, EpisodeResult, save_result
from dreamavoid_gym.methods import PRESETS
from dreamavoid_gym.reporting.report import Report
from dreamavoid_gym.reporting.summary import format_report, summarise_results

PLAIN = {"step": 0, "intervened": False, "scores": None, "chosen": None}


def scored(score, **flag):
    return {"step": 0, "intervened": True, "scores": [None, score, 0.99], "chosen": 1, **flag}


def logged(method, *episodes, task="cup"):
    return [EpisodeResult(task, method, seed, success, decisions=log) for seed, (success, *log) in enumerate(episodes)]


def wins(method, successes, task="cup", trials=20):
    return [EpisodeResult(task, method, seed, seed < successes) for seed in range(trials)]


def test_the_audit_gives_the_papers_figures():
    failures = [(False, scored(-0.4), PLAIN)] * 2 + [(False, scored(-0.4))] * 36 + [(False, scored(0.1))] * 6
    others = [(True, scored(-1), PLAIN), (True, scored(-1), scored(0)), (True, PLAIN), (None, scored(-1))]
    summary = summarise_results(logged("da-abl", *failures, *others))
    row = "da-abl 44 2 36/42 85.7% [72.2, 93.3] 6 1/3 33.3% 2/3 66.7%"
    assert format_report(summary).splitlines()[-1].split() == row.split()
    audit = summary["methods"]["da-abl"]["hazards"]
    assert [audit[key] for key in ("recall", "false_alarm_rate", "any_alarm_rate")] == [36 / 42, 1 / 3, 2 / 3]


@pytest.mark.parametrize(
    ("method", "decision", "recognised"),
    [
        ("dreamavoid", scored(0.7, hazard=True), 1),
        ("no-dream", scored(0.3, hazard=False), 0),
        ("dreamavoid", scored(0.49), 1),
        ("dreamavoid", scored(0.5), 0),
        ("gpc-rank", scored(-0.1, hazard=False), 1),
        ("repeated-ode", scored(0.3), 0),
    ],
)
def test_chances_go_by_the_flag_and_other_scores_by_their_sign(method, decision, recognised):
    assert (
        summarise_results(logged(method, (False, decision)))["methods"][method]["hazards"]["recognised"] == recognised
    )


def test_one_episode_is_counted_in_numbers():
    report = format_report(summarise_results(logged("da-abl", (False, scored(-1)))))
    assert report.splitlines()[-1].split()[:4] == ["da-abl", "1", "0", "1/1"]


def test_only_learned_evaluators_are_audited_and_each_task_apart():
    results = [result for name in ("oracle", "random", "mine") for result in logged(name, (False, scored(-1)))]
    results += logged("da-abl", (False, scored(-1))) + logged("da-abl", (False, PLAIN), task="cap")
    summary = summarise_results(results)
    assert [name for name, method in summary["methods"].items() if method["hazards"]] == ["da-abl"]
    assert [task["methods"]["da-abl"]["hazards"]["recall"] for task in summary["tasks"]] == [1, None]
    assert summary["methods"]["da-abl"]["hazards"]["failures"] == 2


@pytest.mark.parametrize("decision", ["text", scored(None), scored(1) | {"chosen": 7}])
def test_decisions_that_no_run_writes_are_refused(decision):
    with pytest.raises(DreamAvoidError, match="has decisions, which no run writes"):
        summarise_results(logged("da-abl", (False, decision)))


def test_headroom_is_shared_out_on_the_tasks_that_all_three_ran():
    cup = wins("base", 10) + wins("oracle", 14) + wins("dreamavoid", 16) + wins("random", 9)
    cap = wins("base", 0, "cap") + wins("oracle", 20, "cap") + wins("random", 7, "cap")
    summary = summarise_results(cup + cap + wins("base", 0, "screw") + wins("dreamavoid", 20, "screw"))
    assert summary["headroom"] == {"difference": 0.6, "captured": pytest.approx({"dreamavoid": 1.5, "random": 0.25})}
    assert [task["headroom"] and task["headroom"]["difference"] for task in summary["tasks"]] == [0.2, 1, None]
    assert re.search(r"is \+60.0 pts.*dreamavoid +150.0%", format_report(summary), re.DOTALL)
    assert summarise_results(cup, "oracle")["headroom"] is None


@pytest.mark.parametrize("oracle", [10, 9])
def test_an_oracle_that_gains_nothing_leaves_no_share(oracle):
    summary = summarise_results(wins("base", 10) + wins("oracle", oracle) + wins("random", 8))
    assert summary["headroom"]["captured"] == {"random": None}
    assert "There is none to share" in format_report(summary)


def test_harm_to_one_task_is_named_although_the_average_gains():
    def report(cup):
        return summarise_results(
            wins("base", 10) + wins("mine", cup) + wins("base", 0, "cap") + wins("mine", 20, "cap")
        )

    assert [task["comparisons"][0]["significantly"] for task in report(4)["tasks"]] == ["worse", "better"]
    assert "mine is significantly worse than base on cup: -30.0 pts, McNemar p 0.03125." in format_report(report(4))
    assert "No method is significantly worse" in format_report(report(5))
    assert "-25.0 pts (0.06250)" in format_report(report(5))


def test_counts_without_pairs_are_judged_by_cmh(tmp_path):
    (tmp_path / "trials.csv").write_text("task,method,successes,trials\ncup,base,30,40\ncup,mine,10,40\n")
    assert "worse than base on cup: -50.0 pts, CMH p" in format_report(Report(tmp_path / "trials.csv").summary)


def test_a_control_matches_unless_it_is_significantly_worse():
    controls = wins("replan-twice", 4) + wins("fine-tuned", 5) + wins("no-dream", 18)
    summary = summarise_results(wins("dreamavoid", 10) + controls)
    assert [control["matches"] for control in summary["controls"]] == [False, True, True]
    for words in ("replan-twice does not match dreamavoid", "fine-tuned matches dreamavoid", "no-dream matches and"):
        assert words in format_report(summary)
    assert summarise_results(controls)["controls"] == []
    assert "no task in common" in format_report(summarise_results(wins("dreamavoid", 1, "cap") + controls))


def test_every_preset_and_diagnostic_is_in_the_text_and_on_the_page(tmp_path):
    write_record(tmp_path / SETTINGS_FILE, {})
    for task in ("cup", "<i>cap"):
        for name in PRESETS:
            successes = {"base": 6, "oracle": 7}.get(name, 0)
            for result in logged(name, *((seed < successes, PLAIN) for seed in range(7)), task=task):
                save_result(tmp_path, result)
    report = Report(tmp_path)
    text, markup = format_report(report.summary), report.write(tmp_path).read_text("utf-8")
    assert max(map(len, text.splitlines())) <= 120 and "<i>cap" not in markup and "are listed" not in markup
    page = " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())
    for words in (
        "no-dream is significantly worse than base on <i>cap",
        "The control fine-tuned matches dreamavoid: +0.0 pts",
        "headroom over base is +14.3 pts",
        "replan-twice (control) -600.0%",
        "no-dream (control) 14 14 0/0 - - 0",
    ):
        assert words in page and words in " ".join(text.split())
    assert "cup -85.7 pts p 0.03125 +0 -6" in page


def test_a_task_on_which_dreamavoid_stood_aside_is_named():
    active = EpisodeResult("cap", "dreamavoid", 0, True, interventions=2)
    assert "never intervened on cup, so" in format_report(summarise_results([*wins("dreamavoid", 9), active]))
