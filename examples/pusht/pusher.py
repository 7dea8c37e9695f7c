"""A scripted Push-T player, which the policy imitates. Everything is in the block's frame, in pixels."""

import numpy as np
import shapely

GOAL = np.array([256, 256, np.pi / 4])
CENTRE = np.array([0.0, 45.0])  # The block's centre of gravity.
GYRATION = 55.0  # Its radius of gyration, which turns an angle into a distance.
GAP, STRIDE, SHOVE = 9.0, 34.0, 14.0  # The clearance while circling, and the longest step and push.
BRAKE = 0.1  # Seconds. The pusher trails its target, so the script aims beyond it and brakes by its velocity.

BLOCK = shapely.box(-60, 0, 60, 30) | shapely.box(-15, 30, 15, 120)
TRACK = BLOCK.buffer(15 + GAP).exterior  # On it, the pusher circles the block without touching.
STOPS = np.linspace(0, TRACK.length, 160, endpoint=False)
REACHES = shapely.get_coordinates(shapely.shortest_line(TRACK.interpolate(STOPS), BLOCK))
STANDS, TOUCHES = REACHES[0::2], REACHES[1::2]
INWARD = (TOUCHES - STANDS) / np.linalg.norm(TOUCHES - STANDS, axis=1, keepdims=True)
TORQUES = np.linalg.det(np.stack([TOUCHES - CENTRE, INWARD], axis=1))
MOTIONS = np.column_stack([INWARD, TORQUES / GYRATION])  # How a push from each stop moves the block: (x, y, turn).
MOTIONS /= np.linalg.norm(MOTIONS, axis=1, keepdims=True)


def rotation(angle: float) -> np.ndarray:
    """Return R, such that `v @ R` is in the frame of a body at this angle and `v @ R.T` is back in the world's."""
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def relative(state: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the pusher's position and velocity, and the motion (x, y, turn) that takes the block to its goal."""
    pusher, velocity, block, angle = state[0:2], state[2:4], state[4:6], state[6]
    frame = rotation(angle)
    shift = (GOAL[:2] + CENTRE @ rotation(GOAL[2]).T - block) @ frame - CENTRE
    turn = (GOAL[2] - angle + np.pi) % (2 * np.pi) - np.pi
    return (pusher - block) @ frame, velocity @ frame, np.append(shift, GYRATION * turn)


def script(state: np.ndarray) -> np.ndarray:
    """Push where that best closes the error, or circle the block to get there."""
    pusher, velocity, error = relative(state)
    here = TRACK.project(shapely.Point(pusher))
    ways = (STOPS - here + TRACK.length / 2) % TRACK.length - TRACK.length / 2
    gains = MOTIONS @ error
    best = np.argmax(gains / np.linalg.norm(error) - 0.3 * (1 - np.exp(-np.abs(ways) / 60)))
    depth = (pusher - STANDS[best]) @ INWARD[best]
    if abs(ways[best]) < 14 and depth > -10:
        target = STANDS[best] + INWARD[best] * (GAP + min(gains[best], SHOVE))
    else:
        target = np.array(TRACK.interpolate((here + np.clip(ways[best], -STRIDE, STRIDE)) % TRACK.length).coords[0])
    aim = target + (target - pusher) - BRAKE * velocity
    return np.clip(state[4:6] + aim @ rotation(state[6]).T, 0, 512)
