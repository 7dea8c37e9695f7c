import pytest

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.reporting.sheet import MAX_BYTES
from dreamavoid_gym.reporting.tally import Tally, Task
from dreamavoid_gym.reporting.trials import read_trials

EPISODES = "task,method,seed,success\ncup,base,7,1\ncup,base,8,0\ncup,da-abl,7,1\n"
COUNTS = "task,method,successes,trials\n"
CUP = Task(None, "cup")


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "trials.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_trials(path)

    return read


@pytest.mark.parametrize(
    "text",
    [
        EPISODES,
        EPISODES.replace(",", ";"),
        EPISODES.replace(",", "\t"),
        EPISODES.replace(",", " ,\xa0"),
        EPISODES.replace("\n", "\r\n"),
        EPISODES.replace("\n", "\r"),
        EPISODES.replace("\n", ",,\n\n,,,\n"),
        EPISODES.replace(",1\n", ",TRUE\n").replace(",0\n", ",no\n"),
        EPISODES.replace(",1\n", ",1.0\n").replace(",7,", ",7.0,"),
        EPISODES.replace(",", ";").replace(";1\n", ";1,00\n"),
        EPISODES.replace("cup,da-abl", "CUP,DA-ABL").replace("task,method", "Task,METHOD"),
        EPISODES.replace("cup,da-abl", "task,method,seed,success\ncup,da-abl"),
        EPISODES.replace("cup,base,8", "cup.,ｂａｓｅ,8"),
        "\ufeff" + EPISODES,
        'Trials of the 3" cup; Monday\n\n' + EPISODES,
        "sep=;\n" + EPISODES.replace(",", ";"),
        '"success","note","seed","method","task"\n1,"slow,\nbut fine",7,base,cup\n0,,8,base,cup\n1,,7,da-abl,cup',
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, text):
    assert read(text) == {
        "base": {CUP: Tally(1, 2, outcomes={7: True, 8: False})},
        "da-abl": {CUP: Tally(1, 1, outcomes={7: True})},
    }


def test_episodes_without_seeds_may_look_alike_and_are_not_paired(read):
    assert read("task,method,success\ncup,Mine,1\ncup,mine,1\n") == {"Mine": {CUP: Tally(2, 2)}}


def test_counts_for_several_seeds_add_up_and_are_not_paired(read):
    assert read("task,method,seed,successes,trials\ncup,base,0,3,10\ncup,base,1,4,10\n") == {
        "base": {CUP: Tally(7, 20)}
    }


def test_benchmarks_keep_tasks_of_one_name_apart(read):
    tallies = read("benchmark," + COUNTS + "bridge,drawer,base,1,2\nfractal,drawer,base,3,4\n")
    assert tallies == {"base": {Task("bridge", "drawer"): Tally(1, 2), Task("fractal", "drawer"): Tally(3, 4)}}


def test_a_lone_task_may_be_called_all(read):
    assert read(COUNTS + "all,base,1,2\n") == {"base": {Task(None, "all"): Tally(1, 2)}}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (EPISODES + "Cup,base,07,0\n", "line 5: .*seed 7 is already on line 2"),
        (EPISODES + "cup,base,9,\n", "line 5: success is blank. Write 1 or 0"),
        (EPISODES + "cup,base,9\n", "line 5: success is blank"),
        ("Title\n\n" + EPISODES + "cup,base,9,0.5\n", "line 7: success is '0.5'"),
        (EPISODES + "cup,base,9,10\n", "success is '10'"),
        (EPISODES + "cup,base,9,\x1b[2J\n", r"success is '\\x1b\[2J'"),
        (EPISODES + "cup,base,1E+12,1\n", r"seed is '1E\+12'"),
        (EPISODES + "\x1b[32mcup,base,9,1\n", "line 5: task is .*control character"),
        (EPISODES + ",base,9,1\n", "line 5: task is blank"),
        (EPISODES + '"cup,base,9,1\ncup,base,10,1\n', "line 5: .*Check its quotes"),
        (EPISODES.encode() + "caf\xe9,base,9,1\n".encode("cp1252"), "line 5: byte 0xe9 .*CSV UTF-8"),
        (EPISODES.encode("utf-16"), "CSV UTF-8"),
        (COUNTS + "cup,base,62,40\n", "line 2: successes is '62'.*40 trials"),
        (COUNTS + "cup,base,-1,40\n", "successes is '-1'"),
        (COUNTS + "cup,base,1,1.000\n", "trials is '1.000'"),
        (COUNTS + "cup,base,1,1,200\n", "'200' lies beyond the header's 4 columns"),
        (COUNTS + "cup,base,1,4\ncup,base,2,4\n", "line 3: .*already on line 2.*benchmark column"),
        (COUNTS + "cup,base,1,4\ncap,base,2,4\nTotal,base,3,8\n", "line 4: task is 'Total'.*twice"),
        ("benchmark," + COUNTS + ",cup,base,1,4\n", "benchmark is blank"),
        ("task,method,success,trials\ncup,base,1,40\n", "line 1: .*header has task,method,success,trials"),
        ("task,method,success,Success\ncup,base,1,0\n", "two columns are called 'success'"),
        ("task,policy,success\ncup,base,1\n", "no header.*Line 1 is 'task,policy,success'"),
        (COUNTS, "no trials"),
        ("", "no header"),
    ],
)
def test_what_could_be_misread_is_refused(read, content, message):
    with pytest.raises(DreamAvoidError, match=message):
        read(content)


def test_a_missing_or_oversized_file_is_refused(tmp_path):
    path = tmp_path / "trials.csv"
    with pytest.raises(DreamAvoidError, match="Cannot read"):
        read_trials(path)
    with path.open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(DreamAvoidError, match="limit of 32 MB"):
        read_trials(path)
