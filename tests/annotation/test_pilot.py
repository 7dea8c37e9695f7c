import json
from dataclasses import replace

import numpy as np
import pytest
from annotated import gemini_says, reaches, write_aloha
from recorded import aloha

from dreamavoid_gym.cli.main import main
from dreamavoid_gym.data.annotation import labels_for
from dreamavoid_gym.data.dataset import open_dataset
from dreamavoid_gym.envs import piperx
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.h264 import to_mp4
from dreamavoid_gym.pilot.cases import Case, find_cases
from dreamavoid_gym.pilot.conditions import text_conditions
from dreamavoid_gym.pilot.study import Study
from dreamavoid_gym.pilot.table import format_table, score
from dreamavoid_gym.pilot.videos import dreamed_clips, dreamed_video, recorded_video


def steps_shown(pictures):
    return [int(picture.max()) // 2 for picture in pictures]


def test_the_papers_counts_give_its_table():
    truths = [True] * 22 + [False] * 18
    dreamed = score(truths, [True] * 16 + [False] * 6 + [True] * 2 + [False] * 16) | {"label": "Dreamed video"}
    text = format_table({"model": "m", "episodes": 40, "failures": 22, "conditions": {"dream": dreamed}})
    assert "Dreamed video 80.0 [65.2, 89.5] 88.9% 72.7% 0" in " ".join(text.split())
    silent = score([True, False], [None, False])
    assert (silent["trials"], silent["errors"], silent["precision"], silent["recall"]) == (1, 1, None, None)


def test_a_case_has_the_papers_history_and_a_whole_chunk_whatever_its_outcome(capsys):
    recordings = [*reaches(1), *reaches(1, success=False), *reaches(1, success=None), *reaches(1, length=40)]
    cases = find_cases(recordings, labels_for(recordings))
    assert [(case.step, case.fails, len(case.chunk())) for case in cases] == [(41, False, 49), (41, True, 49)]
    assert steps_shown(cases[0].history()) == [1, 9, 17, 25, 33, 41]
    assert steps_shown(recorded_video().show(cases[0])[1].frames) == list(range(41, 90, 4))
    assert capsys.readouterr().err.count("Leaving out 1 episodes") == 2


def test_sparse_images_never_show_the_future():
    recordings = reaches(1, image_stride=24)
    [case] = find_cases(recordings, labels_for(recordings))
    assert (case.step, steps_shown(case.history())) == (24, [0, 0, 0, 0, 0, 24])


def test_text_shows_thirteen_actions_as_joints_or_as_tool_poses():
    rows = np.random.default_rng(0).uniform(piperx.LOW, piperx.HIGH, (90, 14))
    case = Case(replace(reaches(1)[0], rows=rows, action_dim=14), 10, True)
    for name, expected in {"joints": rows, "eef": piperx.to_tool_space(rows)}.items():
        [text] = text_conditions("piperx", 14, "")[name].show(case)
        np.testing.assert_allclose(
            np.float64([line.split()[2:] for line in text.splitlines()[1:]]), expected[10:59:4], atol=1e-4
        )
    assert list(text_conditions("franka", 7, "")) == ["actions"]


def test_dreams_come_from_a_function_or_a_folder(tmp_path):
    case, clip = Case(reaches(1)[0], 10, True), np.full((25, 12, 16, 3), 100, np.uint8)

    def dreamer(observation, chunk):
        assert (observation.cameras["top"].max(), chunk.shape) == (20, (49, 3))
        return dict.fromkeys(observation.cameras, clip / 255)

    assert steps_shown(dreamed_video(dreamer, "mine").show(case)[1].frames) == [50] * 13
    with pytest.raises(DreamAvoidError, match="frames, height, width, 3"):
        dreamed_video(lambda *_: clip[0], "mine").show(case)
    folder = dreamed_clips(tmp_path)
    with pytest.raises(DreamAvoidError, match=r"lab-0\.mp4"):
        folder.version(case)
    (tmp_path / "lab-0.mp4").write_bytes(to_mp4(clip, 8, crf=20))
    np.testing.assert_allclose(steps_shown(folder.show(case)[1].frames), [50] * 13, atol=2)
    (tmp_path / "lab-0.mp4").write_bytes(b"cut")
    with pytest.raises(DreamAvoidError, match="Cannot read the dream"):
        folder.show(case)


def test_examples_are_never_tested_and_a_prompt_does_not_depend_on_the_outcome():
    cases = [Case(recording, 41, recording.index < 3) for recording in reaches(7)]
    study = Study.draw(cases, 40, 2, 0)
    assert [case.fails for case in study.examples] == [True, False]
    assert sorted(case.recording.index for case in (*study.examples, *study.tests)) == list(range(7))
    [condition] = text_conditions(None, 3, "").values()
    prompts = [study.prompt(condition, replace(study.tests[0], fails=fails)) for fails in (True, False)]
    assert all(map(np.array_equal, *prompts))
    with pytest.raises(DreamAvoidError, match="there are 0 and 4"):
        Study.draw(cases[3:], 40, 2, 0)


def test_the_command_counts_silence_apart_and_resumes(gemini, tmp_path, capsys):
    data, out = write_aloha(tmp_path / "data", 4, outcomes=[True, False] * 2), tmp_path / "pilot"
    command = ["pilot", str(data), "--fps=30", "--robot=piperx", f"--out={out}"]
    main(command)
    (dreams := tmp_path / "dreams").mkdir()
    for path in out.glob("cases/*.npz"):
        with np.load(path) as case:
            np.save(dreams / f"{path.stem}.npy", np.stack([case["images/top"]] * len(case["chunk"])))
    assert gemini.requests == []
    gemini.replies = [gemini_says({"yes": "maybe"}), gemini_says({"reason": "It is off.", "yes": True})]
    command += ["--vlm=gemini", f"--dreams={dreams}", "--attempts=1"]
    main([*command, "--json"])
    conditions = json.loads(capsys.readouterr().out)["conditions"]
    assert {name: own["errors"] for name, own in conditions.items()} == {
        "joints": 1,
        "eef": 0,
        "dream": 0,
        "recorded": 0,
    }
    assert [conditions["dream"][key] for key in ("accuracy", "precision", "recall")] == [0.5, 0.5, 1]
    main(command)
    assert "Recorded video (upper bound)  50.0 [9.5, 90.5]" in capsys.readouterr().out
    assert [body.count(b"image/jpeg") for _, _, body in gemini.requests] == [18] * 4 + [6] * 4 + [18]
    with pytest.raises(SystemExit):
        main(["pilot", str(data), f"--out={data}/pilot"])
    assert "inside the dataset" in capsys.readouterr().err


def test_other_colours_are_another_case(tmp_path):
    path = aloha(tmp_path / "a.hdf5")
    assert len({Case(open_dataset(path, swap_colours=swap)[0], 2, True).digest for swap in (False, True, True)}) == 2
