from dataclasses import replace

import numpy as np
import pytest
import toys

from dreamavoid_gym import Checkpoint, DreamAvoidError
from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.evaluation.record import write_record
from dreamavoid_gym.evaluation.runner import evaluate
from dreamavoid_gym.evaluation.setup import Setup, Task
from dreamavoid_gym.learning import fit
from dreamavoid_gym.learning.folder import drop_outdated
from dreamavoid_gym.learning.pipeline import train
from dreamavoid_gym.learning.recipe import RIVALS, Recipe
from dreamavoid_gym.methods import PRESETS
from dreamavoid_gym.seeds import is_test_seed, learning_seeds

STEPS = {"policy_steps": 20, "encoder_steps": 5, "trigger_steps": 60, "evaluator_steps": 5, "perception_steps": 5}
TINY = Recipe(demonstrations=2, rollouts=2, explorations=2, validations=1, verdicts=1, rounds=2, **STEPS)
EVERYTHING = replace(TINY, rivals=",".join(RIVALS))
PILOT = "python:toys.shaky_pilot"


def weights(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.safetensors")}


def test_an_interrupted_run_resumes_to_the_same_weights(plug_id, tmp_path, monkeypatch):
    task = Task("plug", plug_id)
    unbroken = train(task, "small", tmp_path / "unbroken", EVERYTHING)

    saves, save = [], fit._save

    def save_then_sometimes_stop(*arguments):
        save(*arguments)
        saves.append(arguments)
        if len(saves) in (7, 200):  # Inside the policy's fit, and inside the second round.
            raise KeyboardInterrupt

    monkeypatch.setattr(fit, "SNAPSHOT_SECONDS", 0)
    monkeypatch.setattr(fit, "_save", save_then_sometimes_stop)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            train(task, "small", tmp_path / "broken", EVERYTHING)
        assert not (tmp_path / "broken" / "checkpoint").exists()
    assert weights(train(task, "small", tmp_path / "broken", EVERYTHING)) == weights(unbroken)
    assert len({(path, step) for path, _, _, step in saves}) == len(saves)  # No step was taken twice.

    assert not any(is_test_seed(int(path.stem)) for path in tmp_path.rglob("*.npz"))
    with pytest.warns(UserWarning, match="leaves the policy alone"):
        results = evaluate([Setup(task, "small", unbroken)], list(PRESETS), range(1), tmp_path / "run")
    assert [(result.error, result.fallbacks) for result in results] == [(None, 0)] * 12
    with pytest.raises(DreamAvoidError, match="rollouts was 2 and is now 3"):
        train(task, "small", tmp_path / "unbroken", replace(EVERYTHING, rollouts=3))


def test_a_black_box_in_a_plain_env_learns_to_fail_less(tmp_path):
    """No demonstrator, contacts, progress or geometry: only `is_success`."""
    task = Task("landing", toys.LANDING)
    recipe = Recipe(
        30, 50, 400, 40, dream_frames=1, encoder_steps=100, trigger_steps=200, evaluator_steps=300, perception_steps=400
    )
    setup = Setup(task, PILOT, train(task, PILOT, tmp_path / "train", recipe))
    results = evaluate([setup], ["base", "dreamavoid"], range(100), tmp_path / "run")
    base, ours = (sum(not each.success for each in results if each.method == name) for name in ("base", "dreamavoid"))
    assert base > 30
    assert ours < base / 2
    assert {path.name for path in (tmp_path / "train" / "rounds").iterdir()} == {"50", "200", "450"}
    assert Checkpoint.load(tmp_path / "train" / "rounds" / "450").beats_base


def test_without_simulator_state_none_is_recorded_and_a_kept_policy_stays_as_it_is(plug_id, checkpoint, tmp_path):
    recipe = replace(TINY, simulator_state=False, rounds=1, rivals="")
    learned = train(Task("plug", plug_id), "small", tmp_path, recipe, policy_from=checkpoint.folder)
    assert weights(learned / "policy") == weights(checkpoint.folder / "policy")
    episodes = [Episode.load(path) for path in tmp_path.rglob("*.npz")]
    assert len(episodes) >= 7
    for episode in episodes:
        assert (episode.geometry.size, episode.siblings, episode.contacts[:-1].any()) == (0, None, False)
        np.testing.assert_allclose(episode.progress, np.linspace(0, episode.success, len(episode.states)), atol=1e-6)
    with pytest.raises(DreamAvoidError, match="horizon was 24 and is now 30"):
        train(Task("plug", plug_id), "small", tmp_path / "long", replace(recipe, horizon=30), policy_from=learned)


@pytest.mark.parametrize(
    ("changes", "totals"),
    [
        ({"explorations": 2900, "rounds": 4}, [100, 300, 1000, 3000]),
        ({"rounds": 1}, [2000]),
        ({"rollouts": 1000, "explorations": 4000}, [1000, 2000, 5000]),
    ],
)
def test_rounds_grow_threefold(changes, totals):
    assert Recipe(**changes).round_totals() == totals


@pytest.mark.parametrize(
    ("env", "policy", "recipe", "message"),
    [
        (toys.LANDING, "small", TINY, "has none"),
        (toys.LANDING, "python:toys.nobody", TINY, "nobody"),
        (toys.LANDING, "pi0", TINY, "Unknown policy"),
        (toys.LANDING, PILOT, replace(TINY, replan=9), "at most the horizon"),
        (toys.LANDING, PILOT, EVERYTHING, "Only the small policy can be fine-tuned"),
        ("Pendulum-v1", PILOT, TINY, "at least one camera"),
        ("Nowhere-v0", PILOT, TINY, "Cannot make the environment"),
        ("DreamAvoid/ChargerPlugging-v0", "python:toys.still_pilot", TINY, "actions of size 2"),
    ],
)
def test_what_cannot_be_trained_is_refused_before_anything_is_written(tmp_path, env, policy, recipe, message):
    with pytest.raises(DreamAvoidError, match=message):
        train(Task(env, env), policy, tmp_path / "out", recipe)
    assert not (tmp_path / "out").exists()


def test_a_users_own_folders_are_never_taken_over(tmp_path):
    (tmp_path / "scratch").mkdir()
    with pytest.raises(DreamAvoidError, match="already has scratch"):
        train(Task("landing", toys.LANDING), PILOT, tmp_path, TINY)
    assert [path.name for path in tmp_path.iterdir()] == ["scratch"]


def test_a_crashed_episode_is_left_out_and_many_stop_training(tmp_path, monkeypatch):
    task, recipe, seeds = Task("landing", toys.LANDING), replace(TINY, rollouts=4), learning_seeds("rollouts", 0)
    monkeypatch.setenv("LANDING_CRASHES", " ".join(map(str, seeds[:4])))
    with pytest.raises(DreamAvoidError, match="3 of 3 episodes crashed"):
        train(task, PILOT, tmp_path, recipe)
    monkeypatch.setenv("LANDING_CRASHES", str(seeds[1]))
    assert train(task, PILOT, tmp_path, recipe).is_dir()
    assert sorted(int(path.stem) for path in (tmp_path / "rollouts").iterdir()) == [seeds[0], seeds[2], seeds[3]]


def test_demonstrations_hold_every_frame_that_acting_would_use(tmp_path):
    train(Task("landing", toys.LANDING), PILOT, tmp_path, TINY)
    assert {5, 10, 15} <= set(Episode.load(next((tmp_path / "demonstrations").iterdir())).frame_steps)


def test_a_policy_that_fails_before_the_demonstrated_phase_still_gets_a_trigger(plug_id, tmp_path, capsys):
    task, policy = Task("plug", plug_id), "python:toys.reckless_arm"
    checkpoint = train(
        task, policy, tmp_path / "train", replace(TINY, rollouts=5, explorations=10, trigger_steps=150, rounds=1)
    )
    assert "The trigger fired in 0 of 5 rollouts" in capsys.readouterr().err
    results = evaluate([Setup(task, policy, checkpoint)], ["da-abl"], range(3), tmp_path / "run")
    assert all(result.interventions for result in results)


def test_patchy_geometry_and_a_shorter_replan_than_the_policys_own_are_trained_on(tmp_path):
    checkpoint = train(Task("patchy", "toys:Patchy-v0"), PILOT, tmp_path, replace(TINY, replan=3))
    assert Checkpoint.load(checkpoint).evaluators["dreamavoid"].config["geometry_size"] == 2
    assert Episode.load(next((tmp_path / "demonstrations").iterdir())).plans.shape[1] == 3


def test_a_folder_begun_by_the_first_release_is_not_resumed(tmp_path):
    write_record(tmp_path / "training.json", {"seed": 0})
    with pytest.raises(DreamAvoidError, match=r"recipe of release 0\.1\.0"):
        train(Task("landing", toys.LANDING), PILOT, tmp_path, TINY)


def test_unfinished_fits_of_other_networks_are_made_again_from_the_same_episodes(tmp_path):
    task = Task("landing", toys.LANDING)
    before = weights(train(task, PILOT, tmp_path, TINY))
    recorded = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.npz")}
    (tmp_path / "checkpoint").rename(tmp_path / "scratch")
    (tmp_path / "scratch" / "encoder.safetensors").rename(tmp_path / "scratch" / "dreamavoid-4-judges.safetensors")
    assert weights(train(task, PILOT, tmp_path, TINY)) == before
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.npz")} == recorded


def test_the_policy_of_an_unfinished_folder_outlives_its_outdated_fits(tmp_path):
    for name in ("small-flow.safetensors", "dreamavoid-4-judges.safetensors", "no-dream-judges.safetensors", "round-4"):
        (tmp_path / name).touch()
    drop_outdated(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"small-flow.safetensors", "networks-2"}
