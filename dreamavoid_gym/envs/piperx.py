"""Kinematics of the AgileX PiperX, in closed form and batched over any leading axes.

A tool pose is six numbers in the arm's base frame: the position of the point between the fingertips,
then the rotation vector that turns a gripper pointing straight down into the actual one.
"""

import numpy as np
from scipy.spatial.transform import Rotation

# Modified Denavit-Hartenberg rows (d, a, alpha, theta offset), matching AgileX's description of the arm.
DH = np.array(
    [
        (0.123, 0.0, 0.0, np.pi),
        (0.0, 0.0, np.pi / 2, 0.135787),
        (0.0, 0.28503, 0.0, 2.838080),
        (0.0, 0.27364, 0.0, 0.080634),
        (0.0, 0.07466, -np.pi / 2, np.pi / 2),
        (0.03526, 0.0, np.pi / 2, 0.0),
    ]
)
JOINT_LIMITS = np.radians([(-150, 150), (0, 180), (-170, 0), (-89, 89), (-89, 89), (-120, 120)])
GRIPPER_STROKE = 0.07
TOOL_LENGTH = 0.1358

# One arm is six joint angles in radians and the gripper's opening in metres; the left arm comes first.
LOW = np.tile([*JOINT_LIMITS[:, 0], 0.0], 2)
HIGH = np.tile([*JOINT_LIMITS[:, 1], GRIPPER_STROKE], 2)

_SHOULDER_HEIGHT, _UPPER_ARM, _FOREARM, _WRIST = DH[0, 0], DH[2, 1], DH[3, 1], DH[4, 1]
_WRIST_TO_TOOL = DH[5, 0] + TOOL_LENGTH
_LEVER, _OPENING_WEIGHT = 0.02, 0.2
_POINTING_DOWN = np.array([[0.0, -1.0, 0.0], [-1.0, 0.0, 0.0], [0.0, 0.0, -1.0]])


def forward(joints: np.ndarray) -> np.ndarray:
    """Return the tool poses (..., 6) of joint angles (..., 6)."""
    angles = joints.reshape(-1, 6) + DH[:, 3]
    cos, sin = np.cos(angles), np.sin(angles)
    d, a, cos_alpha, sin_alpha = DH[:, 0], DH[:, 1], np.cos(DH[:, 2]), np.sin(DH[:, 2])
    links = np.zeros((len(angles), 6, 4, 4))
    links[..., 0, 0], links[..., 0, 1] = cos, -sin
    links[..., 1, 0], links[..., 1, 1] = sin * cos_alpha, cos * cos_alpha
    links[..., 2, 0], links[..., 2, 1] = sin * sin_alpha, cos * sin_alpha
    links[..., 1, 2], links[..., 2, 2] = -sin_alpha, cos_alpha
    links[..., 3] = np.stack([a, -d * sin_alpha, d * cos_alpha, np.ones(6)], axis=1)
    flange = links[:, 0] @ links[:, 1] @ links[:, 2] @ links[:, 3] @ links[:, 4] @ links[:, 5]
    position = flange[:, :3, 3] + TOOL_LENGTH * flange[:, :3, 2]
    turn = Rotation.from_matrix(flange[:, :3, :3] @ _POINTING_DOWN.T).as_rotvec()
    return np.concatenate([position, turn], axis=1).reshape(joints.shape)


def inverse(poses: np.ndarray) -> np.ndarray:
    """Return the elbow-up joint angles (..., 6) that reach tool poses (..., 6), clipped to the joint limits.

    Joints 2 to 4 are parallel and the axes of 5 and 6 meet. So the wrist centre fixes joint 1, the
    remaining rotation is a ZYZ triple (pitch, joint 5, joint 6), and what is left is a planar two-link arm.
    """
    flat = poses.reshape(-1, 6)
    tool = Rotation.from_rotvec(flat[:, 3:]).as_matrix() @ _POINTING_DOWN
    x, y, z = (flat[:, :3] - _WRIST_TO_TOOL * tool[:, :, 2]).T
    base = np.arctan2(y, x)
    cos, sin = np.cos(base)[:, None], np.sin(base)[:, None]
    backward, up, across = -cos * tool[:, 0] - sin * tool[:, 1], tool[:, 2], cos * tool[:, 1] - sin * tool[:, 0]
    pitch = np.arctan2(up[:, 2], backward[:, 2])
    u = -np.hypot(x, y) - _WRIST * np.cos(pitch)
    v = z - _SHOULDER_HEIGHT - _WRIST * np.sin(pitch)
    elbow = np.arccos(np.clip((u**2 + v**2 - _UPPER_ARM**2 - _FOREARM**2) / (2 * _UPPER_ARM * _FOREARM), -1, 1))
    shoulder = np.arctan2(v, u) - np.arctan2(_FOREARM * np.sin(elbow), _UPPER_ARM + _FOREARM * np.cos(elbow))
    bend, roll = np.arccos(np.clip(across[:, 2], -1, 1)), np.arctan2(across[:, 1], -across[:, 0])
    angles = np.stack([base + np.pi, shoulder, elbow, pitch - shoulder - elbow, bend, roll], axis=1) - DH[:, 3]
    middle = JOINT_LIMITS.mean(axis=1)
    wrapped = (angles - middle + np.pi) % (2 * np.pi) - np.pi + middle
    return np.clip(wrapped, *JOINT_LIMITS.T).reshape(poses.shape)


def to_tool_space(values: np.ndarray) -> np.ndarray:
    """Replace each arm's joint angles in (..., 14) by its tool pose."""
    arms = values.reshape(-1, 7).astype(np.float64)
    arms[:, :6] = forward(arms[:, :6])
    return arms.reshape(values.shape)


def to_joint_space(values: np.ndarray) -> np.ndarray:
    """Undo `to_tool_space`."""
    arms = values.reshape(-1, 7).astype(np.float64)
    arms[:, :6] = inverse(arms[:, :6])
    return arms.reshape(values.shape)


def between_tools(values: np.ndarray) -> np.ndarray:
    """Return (..., 11) lengths: the right tool's position less the left's, both rotations and both openings.

    What one arm holds, or the table if it rests, is what the other must meet. Each length is about how far
    that change would move a held part's edge.
    """
    left, right = np.split(to_tool_space(values), 2, axis=-1)
    weights = np.array([_LEVER, _LEVER, _LEVER, _OPENING_WEIGHT])
    return np.concatenate([right[..., :3] - left[..., :3], left[..., 3:] * weights, right[..., 3:] * weights], axis=-1)
