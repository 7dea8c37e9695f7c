import json

import numpy as np
import pytest
from recorded import aloha_folder, rewrite

from dreamavoid_gym.cli.main import main


def test_a_sound_dataset_is_summarised(tmp_path, capsys):
    main(["inspect", str(aloha_folder(tmp_path, fps=25)), "--json"])
    summary = json.loads(capsys.readouterr().out)
    sizes = {"episodes": 3, "frames": 22, "cameras": ["cam_high", "cam_wrist"], "state_dim": 5, "action_dim": 4}
    assert summary == summary | sizes | {"fps": 25, "notes": [], "problems": []}
    main(["inspect", str(tmp_path), "--cameras", "cam_wrist"])
    text = capsys.readouterr().out
    assert "2 success, 1 failure, 0 unknown" in text
    assert "cameras       cam_wrist 32x48\n" in text


def test_every_problem_is_listed_with_its_file_and_episode(tmp_path, capsys):
    aloha_folder(tmp_path, [6] * 8, [True] * 8)
    paths = [tmp_path / f"episode_{index}.hdf5" for index in range(8)]
    rewrite(paths[0], "observations/images/cam_wrist", lambda images: None)
    rewrite(paths[1], "action", lambda actions: np.where(np.arange(6)[:, None] == 4, np.nan, actions))
    rewrite(paths[2], "observations/images/cam_high", lambda images: images[:-1])
    rewrite(paths[3], "action", lambda actions: None)
    rewrite(paths[4], "observations/images/cam_high", np.zeros_like)
    paths[5].write_bytes(paths[5].read_bytes()[:9000])
    with pytest.raises(SystemExit, match="1"):
        main(["inspect", str(tmp_path), "--json"])
    summary = json.loads(capsys.readouterr().out)
    starts = [
        f"{paths[0]}, episode 0: lacks the camera 'cam_wrist'",
        f"{paths[1]}, episode 1: 1 of its actions hold NaN or infinity, from step 4",
        f"{paths[2]}, episode 2: its arrays must have one length",
        f"{paths[3]}, episode 3: has no action",
        f"{paths[5]}, episode 5: cannot be read",
    ]
    assert all(map(str.startswith, sorted(summary["problems"]), starts))
    assert len(summary["problems"]) == len(starts)
    assert f"one unchanging image in 1 episodes, such as {paths[4]}" in summary["notes"][-1]


def test_a_dataset_with_no_readable_episode_still_gets_its_list(tmp_path, capsys):
    (tmp_path / "a.npz").touch()
    with pytest.raises(SystemExit, match="1"):
        main(["inspect", str(tmp_path)])
    assert capsys.readouterr().out.startswith(f"Problem: {tmp_path / 'a.npz'}, episode 0: cannot be read")


def test_no_dataset_is_not_a_sound_one(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["inspect"])
    assert "Name a dataset" in capsys.readouterr().err
