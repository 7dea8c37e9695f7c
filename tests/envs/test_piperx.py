import numpy as np
from scipy.spatial.transform import Rotation

from dreamavoid_gym.envs import piperx, rig

# The joint origins (xyz, rpy) in AgileX's description of the PiperX.
AGILEX = [
    ((0, 0, 0.123), (0, 0, 3.1415926)),
    ((0, 0, 0), (-1.5707963, -3.005806, -3.1415926)),
    ((0.28503, 0, 0), (0, 0, 2.8380798)),
    ((0.27364, 0, 0), (0, 0, 0.0806342)),
    ((0.07466, 0, 0), (-1.5707963, 1.5707963, 0)),
    ((0, -0.035, 0), (1.5707963, 0, 0)),
]
JOINTS = np.random.default_rng(0).uniform(*piperx.JOINT_LIMITS.T, (30, 6))


def test_forward_kinematics_match_the_makers_figures():
    for joints, pose in zip(JOINTS, piperx.forward(JOINTS), strict=True):
        position, turn = np.zeros(3), Rotation.identity()
        for angle, (xyz, rpy) in zip(joints, AGILEX, strict=True):
            position = position + turn.apply(xyz)
            turn = turn * Rotation.from_euler("xyz", rpy) * Rotation.from_euler("z", angle)
        assert np.linalg.norm(position + turn.apply([0, 0, piperx.TOOL_LENGTH]) - pose[:3]) < 3e-4


def test_the_simulated_arm_has_the_same_kinematics(plug):
    for joints, pose in zip(JOINTS, piperx.forward(JOINTS), strict=True):
        plug.unwrapped._place_arms(np.array([*joints, 0] * 2))
        np.testing.assert_allclose(
            plug.unwrapped.data.site("left_tool").xpos - rig.ARM_BASES["left"], pose[:3], atol=1e-7
        )


def test_inverse_kinematics_reach_poses_in_the_workspace():
    poses = [0.33, 0, 0.08, 0, 0, 0] + np.random.default_rng(0).uniform(-1, 1, (200, 6)) * [
        0.05,
        0.15,
        0.04,
        0.1,
        0.1,
        1,
    ]
    np.testing.assert_allclose(piperx.forward(piperx.inverse(poses)), poses, atol=1e-9)


def test_an_unreachable_pose_gives_joints_within_limits():
    joints = piperx.inverse(np.array([2.0, 1.0, 3.0, 1.0, 1.0, 1.0]))
    assert ((joints >= piperx.JOINT_LIMITS[:, 0]) & (joints <= piperx.JOINT_LIMITS[:, 1])).all()
