import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from benchmarks.robotwin import seeds
from benchmarks.robotwin.seeds import scene_seed, split_seed
from benchmarks.robotwin.verdicts import Verdict, Verdicts
from dreamavoid_gym import progress
from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.seeds import PURPOSES, TEST_SEED_LIMIT, learning_seeds


def scenes(env, episode_seeds):
    return [env.reset(seed=seed)[1]["scene_seed"] for seed in episode_seeds]


def test_only_scenes_that_the_expert_solves_count(mini):
    no_grasp = AssertionError("target_pose cannot be None for move action.")
    mini.fates.update({100000: "unstable", 100002: "unplanned", 100003: "missed", 100004: no_grasp})
    assert scenes(mini.make(), [0, 1, 2, 100000]) == [100001, 100005, 100006, 200000]


def test_an_episodes_scene_depends_on_neither_order_nor_worker_and_is_judged_once(mini):
    mini.fates[100001] = "missed"
    assert scenes(mini.make(), [3, 0]) + scenes(mini.make(), [2, 1, 3]) == [100004, 100000, 100003, 100002, 100004]
    assert sorted(mini.events("expert")) == list(range(100000, 100005))


def test_workers_at_once_neither_repeat_scenes_nor_judge_one_twice(tmp_path):
    judged, together = [], Barrier(4)

    def work(seed):
        together.wait(10)
        return scene_seed(seed, Verdicts(tmp_path, lambda s: judged.append(s) or Verdict("odd" if s % 2 else None)))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [100000, 100002, 100004, 100006]
    assert sorted(judged) == list(range(100000, 100007))


def test_training_never_meets_a_test_scene_or_a_test_instruction(mini):
    env, found = mini.make(), set()
    for seed in [None, *(seed for purpose in PURPOSES for seed in learning_seeds(purpose, 0)[:2])]:
        observation, info = env.reset(seed=seed)
        assert observation["prompt"].startswith("seen ")
        found.add(info["scene_seed"])
    assert len(found) == 9 and min(found) >= TEST_SEED_LIMIT and max(found) < 2**32
    assert split_seed(39_998 * 100_000)[0].stop <= TEST_SEED_LIMIT


@pytest.mark.parametrize("seed", [1000, 99_999, 39_999 * 100_000])
def test_a_seed_that_would_take_days_or_reach_training_scenes_is_refused(seed):
    with pytest.raises(DreamAvoidError, match="not a RoboTwin test seed"):
        split_seed(seed)


def test_the_search_ends_when_the_expert_solves_nothing(mini, monkeypatch):
    monkeypatch.setattr(seeds, "MAX_REJECTED", 5)
    mini.fates.update(dict.fromkeys(range(100000, 100100), "unplanned"))
    with pytest.raises(DreamAvoidError, match=r"failed the last 5, up to seed 100004 \(no plan"):
        mini.make().reset(seed=0)
    assert len(mini.events("expert")) == 5


def test_a_long_search_is_not_taken_for_a_hang(mini, monkeypatch):
    judged_at_beats = []
    monkeypatch.setattr(progress, "listener", lambda long_wait: judged_at_beats.append(len(mini.events("expert"))))
    mini.make().reset(seed=3)
    assert set(judged_at_beats) >= {0, 1, 2, 3}


def test_the_experts_crash_stops_the_search_until_the_user_skips_that_scene(mini):
    mini.fates[100000] = RuntimeError("CUDA out of memory")
    for _ in range(2):
        with pytest.raises(DreamAvoidError, match="CUDA out of memory") as caught:
            mini.make().reset(seed=0)
    _, source, target = shlex.split(str(caught.value).rpartition("would: ")[2])
    shutil.move(source, target)
    assert scenes(mini.make(), [0]) == [100001]


def test_ctrl_c_during_the_search_leaves_no_verdict(mini):
    mini.fates[100000] = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        mini.make().reset(seed=0)
    mini.fates.clear()
    assert scenes(mini.make(), [0]) == [100000]


@pytest.mark.parametrize("change", ["code", "planner", "mesh"])
def test_whatever_decides_verdicts_gets_its_own(mini, monkeypatch, change):
    mini.make().reset(seed=0)
    if change == "planner":
        monkeypatch.setenv("ROBOTWIN_PLANNER", "builtins:dict")
    else:
        with next(mini.root.rglob("short.py" if change == "code" else "link.dae")).open("a") as file:
            file.write("\n")
    mini.make().reset(seed=0)
    assert mini.events("expert") == [100000, 100000]


def test_a_run_can_tell_that_its_cache_was_replaced(mini, tmp_path):
    first = mini.make().describe()
    assert mini.make().describe() == first
    shutil.rmtree(tmp_path / "seed cache")
    assert [key for key, value in mini.make().describe().items() if value != first[key]] == ["scenes"]
