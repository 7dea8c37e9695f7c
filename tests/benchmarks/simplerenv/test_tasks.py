import csv

import pytest
from manual import ROOT

from benchmarks.simplerenv.tasks import EPISODES, parse_tasks
from dreamavoid_gym import DreamAvoidError


def test_all_is_the_papers_twelve_tasks_at_its_number_of_episodes():
    rows = csv.reader((ROOT / "dreamavoid_gym/reporting/paper.csv").read_text("utf-8").splitlines())
    papers = {f"{row[0]}/{row[1]}": int(row[2]) for row in rows if row[0] in ("bridge", "fractal")}
    assert dict.fromkeys(parse_tasks("all"), EPISODES) == papers
    assert (len(parse_tasks("bridge")), len(parse_tasks("fractal"))) == (7, 5)


def test_a_task_has_several_names_and_runs_once():
    names = "stack_cube, google_robot_open_drawer,bridge/stack_cube"
    assert parse_tasks(names) == ["bridge/stack_cube", "fractal/open_drawer"]


@pytest.mark.parametrize(
    ("name", "message"), [("open_drawer", "Both robots"), ("fractal/stack_cube", "Unknown"), ("", "Unknown")]
)
def test_an_unclear_name_is_refused(name, message):
    with pytest.raises(DreamAvoidError, match=message):
        parse_tasks(name)
