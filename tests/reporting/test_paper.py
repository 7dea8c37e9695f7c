import pytest

from benchmarks import libero, robotwin, simplerenv
from benchmarks.libero import tasks as libero_tasks
from benchmarks.robotwin import tasks as robotwin_tasks
from benchmarks.simplerenv import tasks as simplerenv_tasks
from dreamavoid_gym.reporting.exports import as_latex
from dreamavoid_gym.reporting.paper import Paper
from dreamavoid_gym.reporting.summary import summarise
from dreamavoid_gym.reporting.table import build_table
from dreamavoid_gym.reporting.tally import Tally, Task


def table(env, names, **options):
    tallies = {"base": {Task(None, name): Tally(1, 2) for name in names}}
    setups = {name: {"env": env, "options": options} for name in names}
    return build_table(summarise(tallies, None), tallies, Paper(tallies["base"], setups))


def published(found, label):
    row = next(row for row in found.rows if row.label == label)
    return [(row.paper[name]["successes"], row.paper[name]["trials"]) for name in found.paper_methods]


@pytest.mark.parametrize(
    ("env", "names", "base", "da_abl", "trials"),
    [
        (libero.ENV_ID, libero_tasks.parse_tasks("all"), 772, 782, 800),
        (libero.ENV_ID, libero_tasks.parse_tasks("10"), 182, 189, 200),
        (simplerenv.ENV_ID, simplerenv_tasks.parse_tasks("bridge"), 838, 890, 1400),
        (simplerenv.ENV_ID, simplerenv_tasks.parse_tasks("fractal"), 764, 807, 1000),
        (robotwin.ENV_ID, robotwin_tasks.parse_tasks("all"), 530, 566, 800),
    ],
)
def test_each_benchmark_gets_the_papers_average(env, names, base, da_abl, trials):
    found = table(env, names)
    assert published(found, "Average") == [(base, trials), (da_abl, trials)]
    assert "da{-}abl (paper)" in as_latex(found) and "arXiv 2605.11750" in as_latex(found)


def test_rates_are_rounded_as_the_paper_prints_them():
    assert "66.3 [62.9, 69.4] & 70.8 [67.5, 73.8]" in as_latex(
        table(robotwin.ENV_ID, robotwin_tasks.parse_tasks("all"))
    )


def test_a_task_that_the_paper_lacks_takes_its_average_away():
    found = table(robotwin.ENV_ID, ["stamp_seal", "lift_pot"])
    assert published(found, "stamp_seal") == [(63, 100), (79, 100)]
    assert [bool(row.paper) for row in found.rows] == [True, False, False]


@pytest.mark.parametrize(
    ("env", "names", "options", "why"),
    [
        (libero.ENV_ID, ["object/0", "object/1"], {}, "2 of 10 tasks"),
        (libero.ENV_ID, libero_tasks.parse_tasks("object"), {"fast_images": True}, "fast_images=True"),
        (simplerenv.ENV_ID, ["bridge/stack_cube"], {"max_steps": 60}, "max_steps=60"),
        (robotwin.ENV_ID, ["stamp_seal"], {"raster": True}, "raster=True"),
        ("DreamAvoid/ChargerPlugging-v0", ["charger"], {}, "real-robot"),
    ],
)
def test_another_test_gets_a_reason_and_no_figures(env, names, options, why):
    found = table(env, names, **options)
    assert not found.paper_methods and why in " ".join(found.notes)


def test_a_simulator_with_stand_ins_gets_no_figures():
    task, setup = Task(None, "stamp_seal"), {"env": robotwin.ENV_ID, "simulator": {"planner": "IK, a stand-in"}}
    paper = Paper([task], {task.name: setup})
    assert not paper.counts([task]) and "stand-in planner" in paper.remarks[0]
