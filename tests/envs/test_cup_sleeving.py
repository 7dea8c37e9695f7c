import gymnasium as gym
import numpy as np
import pytest

from dreamavoid_gym.envs import BUILTIN_TASKS, cup_sleeving, piperx

SEED = 4_000_000_000


@pytest.fixture(scope="module")
def cup():
    with gym.make(BUILTIN_TASKS["cup"]) as env:
        env.unwrapped.cameras_on = False
        yield env.unwrapped


def reach(env, row, offset, opening=None, roll=0.0, steps=25):
    """Move straight until that row of the geometry is `offset`, and return each step's info up to the episode's end."""
    start = piperx.to_tool_space(env.data.ctrl)
    goal = start.copy()
    goal[7:10] += offset - env._offsets()[row]
    goal[10], goal[13] = roll, opening or start[13]
    infos = []
    for share in np.minimum(np.arange(1, steps + 6) / steps, 1):
        _, _, terminated, _, info = env.step(piperx.to_joint_space(start + share * (goal - start)))
        infos.append(info)
        if terminated:
            break
    return infos


def surround(env, miss=0.0):
    env.reset(seed=SEED)
    return reach(env, 0, [0, miss, 0.01]) + reach(env, 0, [0, miss, -0.02])


def lift(env, height=0.015):
    infos = surround(env) + reach(env, 0, [0, 0, -0.02], opening=2 * cup_sleeving.CUP_RADIUS - 0.005, steps=8)
    return infos + reach(env, 1, [*env._offsets()[1, :2], height])


def insert(env, miss=0.0):
    return lift(env) + reach(env, 1, [miss, 0, 0.015]) + reach(env, 1, [miss, 0, -0.03], steps=40)


def outcome(infos):
    return infos[-1]["is_success"], infos[-1]["failed"], infos[-1]["contacts"].tolist()


def test_an_exact_motion_succeeds_and_each_contact_comes_at_its_rim(cup):
    infos = insert(cup)
    assert outcome(infos) == (True, False, [True, True])
    first, second = np.argmax([info["contacts"] for info in infos], axis=0)
    assert 0 < first < second
    assert abs(infos[first]["geometry"][2]) < 0.001 and abs(infos[second]["geometry"][5]) < 0.001
    assert infos[0]["progress"] < infos[first]["progress"] < infos[second]["progress"] < infos[-1]["progress"] == 1


def test_a_fingertip_on_the_rim_crushes_the_cup(cup):
    infos = surround(cup, miss=0.005)
    assert outcome(infos) == (False, True, [True, False])
    assert cup.data.sensordata[0] > cup_sleeving.CRUSHING_FORCE and infos[-1]["geometry"][2] > -0.001


def test_a_rolled_wrist_tips_the_cup(cup):
    lift(cup)
    infos = reach(cup, 0, cup._offsets()[0], roll=-0.5)
    assert outcome(infos) == (False, True, [True, False])
    assert np.hypot(*infos[-1]["geometry"][6:]) > np.sin(cup_sleeving.TIPPED)


def test_only_friction_holds_the_cup(cup):
    lift(cup)
    held = cup._offsets()[0]
    assert not reach(cup, 0, held)[-1]["failed"]
    assert outcome(reach(cup, 0, held, opening=piperx.GRIPPER_STROKE, steps=2)) == (False, True, [True, False])
    assert cup.data.qvel[18] < -cup_sleeving.FALLING_SPEED


def test_the_cup_on_the_rim_crushes_the_sleeve(cup):
    infos = insert(cup, miss=0.005)
    assert outcome(infos) == (False, True, [True, True])
    assert cup.data.sensordata[1] > cup_sleeving.CRUSHING_FORCE and infos[-1]["geometry"][5] > -0.002


def test_a_cup_carried_too_low_shoves_the_sleeve(cup):
    lift(cup, height=-0.03)
    assert outcome(reach(cup, 1, [0, 0, -0.03], steps=40)) == (False, True, [True, True])
    assert np.linalg.norm(cup.data.body("sleeve").xpos - cup.data.mocap_pos[0]) > cup_sleeving.SHOVED


def test_the_demonstrator_usually_succeeds_and_scenes_differ(cup):
    starts, rewards = [], []
    for seed in range(SEED, SEED + 6):
        starts.append(cup.reset(seed=seed)[1]["geometry"])
        script = cup.demonstrator(seed)
        for _ in range(240):
            _, reward, terminated, _, _ = cup.step(script())
            if terminated:
                break
        rewards.append(reward)
    assert sum(rewards) >= 5
    assert (np.std(starts, axis=0)[[0, 1, 3, 4]] > 0.005).all()
