import json
from dataclasses import replace

import numpy as np
import pytest
from annotated import reaches

from dreamavoid_gym.data.annotation.episode_sheets import read_outcomes
from dreamavoid_gym.data.annotation.onset_files import read_onsets
from dreamavoid_gym.errors import DreamAvoidError


@pytest.fixture
def read(tmp_path):
    def times(text, name="mine.csv", recordings=None):
        (tmp_path / name).write_bytes(text.encode())
        found = read_onsets(tmp_path / name, recordings or reaches(), lead_seconds=1)
        return {row: (own.onsets.tolist(), own.contacts.tolist()) for row, own in found.items()}

    return times


@pytest.mark.parametrize(
    "text",
    [
        "episode,onset,contact\n0,15,45\n2,30,60",
        "\ufeffPlug task\r\n\r\nEpisode;Onset (s);Contact (s);Notes\r\n0;0,5;1,5;fine\r\n;;;\r\n2,0;1;2;\r\n",
        "episode,onset_frame\n0.000e+00,1.500000e+01\n2.000e+00,3.000000e+01\n",
        "episode,t_crit,fps\n0,5,10\n2,30,\n",
        "episode_index\tt_crit\n0\t15.0\n2\t30.0\n",
        "episode,contact_seconds\nepisode_0.hdf5,00:01.500\nLAB-2,0:00:02\n",
        "episode,stage,onset,contact\nepisode_000000,1,0.5 s,1.5s\nEpisode 2,Stage 1,0:01,0:02\n",
    ],
)
def test_sheets_as_people_save_them(read, text):
    assert read(text) == {0: ([15], [45]), 2: ([30], [60])}


@pytest.mark.parametrize("stages", [(0, 1), (1, 2), ("Grasp", "align")])
def test_stages_by_number_or_name_in_any_order(read, stages):
    text = "episode,stage,onset_frame,contact_frame\n0,{1},50,70\n0,{0},10,30\n1,{0},12,31\n1,{1},-,\n".format(*stages)
    assert read(text) == {0: ([10, 50], [30, 70]), 1: ([12, np.inf], [31, np.inf])}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("episode,onset\n0,1\n1,2", "frames or in seconds"),
        ("episode,onset\n0,40\n1,1.5", "line 3: onset is '1.5'"),
        ("episode,onset_seconds\n0,soon", "line 2: onset_seconds is 'soon'"),
        ("episode,onset_seconds\n0,40", "line 2 .lab-0.: frame 1200 lies beyond"),
        ("episode,onset_frame\n0,-4", "line 2"),
        ("episode,onset_frame,fps\n0,4,0", "line 2: fps is '0'"),
        ("episode,onset_frame\n7,40", "line 2: the dataset has no episode '7'"),
        ("episode,onset_frame\n0,40\nlab-0,41", "line 3: .* already at line 2"),
        ("episode,onset_frame,contact_frame\n0,50,40", "after its contact"),
        ("episode,stage,onset_frame\n0,1,50\n0,2,10", "before that of an earlier stage"),
        ("episode,stage,onset_frame\n0,2,50", "1 of the 2 stages"),
        ("episode,stage,onset_frame\n0,1,50\n1,,50", "line 3: stage is blank"),
        ("episode,stage,onset_frame\n0,999999999,50", "over 32 stages"),
        ("episode,onset_frame,t_crit\n0,40,41", "one onset column"),
        ("episode,when\n0,40", "has none"),
        ("episode,onset_frame\n", "names no episodes"),
        ("video,onset_frame\n0,40", "no header"),
    ],
)
def test_a_sheet_that_could_be_misread_is_refused(read, text, message):
    with pytest.raises(DreamAvoidError, match=message):
        read(text)


def test_a_number_that_two_sources_share_is_refused(read):
    mixed = [*reaches(1), replace(reaches(1)[0], name="other-0")]
    with pytest.raises(DreamAvoidError, match="lab-0 or other-0"):
        read("episode,onset_frame\n0,40", recordings=mixed)
    assert list(read("episode,onset_frame\nother-0,40", recordings=mixed)) == [1]


def test_the_authors_json_and_its_longer_form(read):
    authors = {"0": 40, "1": {"t_crit": 10, "fps": 10}, "2": {"t_crit": 80, "fps": None}}
    assert read(json.dumps(authors), "t.json") == {0: ([40], [70]), 1: ([30], [60]), 2: ([80], [90])}
    staged = {"lab-1": [{"onset_seconds": 0.5, "contact_frame": 20}, None]}
    assert read(json.dumps(staged), "t.json") == {1: ([15, np.inf], [20, np.inf])}


@pytest.mark.parametrize(
    "text",
    ['{"0": 4, "0": 5}', '{"0": true}', '{"0": 1.5}', '{"0": NaN}', '{"0": {"t": 4}}', "[40]", '{"0": 4', '{"9": 4}'],
)
def test_bad_json_names_the_file(read, text):
    with pytest.raises(DreamAvoidError, match=r"t\.json"):
        read(text, "t.json")


def test_outcomes(tmp_path):
    sheet = tmp_path / "outcomes.csv"
    sheet.write_text("Episode;Success\n0;Yes\n2;FALSE\n")
    assert {row: own.success for row, own in read_outcomes(sheet, reaches()).items()} == {0: True, 2: False}
    for text, message in [("0,maybe", "line 2: success is 'maybe'"), ("0,1\n0,0", "already on line 2")]:
        sheet.write_text("episode,success\n" + text)
        with pytest.raises(DreamAvoidError, match=message):
            read_outcomes(sheet, reaches())
