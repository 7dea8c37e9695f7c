"""A stand-in for curobo where there is no GPU: inverse kinematics and a smooth move, blind to collisions."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

RATE = 250
SPEED = 1.2  # Radians a second, on average.
GRIPPER_STEPS = 200


def matrix(position, rotation):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation.as_matrix(), position
    return pose


def from_sapien(pose):
    return matrix(pose.p, Rotation.from_quat(np.roll(pose.q, -1)))


def numbers(joint, tag, name):
    return np.array(joint.find(tag).get(name).split(), float)


def origin(joint):
    return matrix(numbers(joint, "origin", "xyz"), Rotation.from_euler("xyz", numbers(joint, "origin", "rpy")))


class IkPlanner:
    def __init__(self, root_pose, arm_joints, all_joints, yml_path):
        joints = ElementTree.parse(next(Path(yml_path).parent.glob("urdf/*.urdf"))).findall("joint")
        named = {joint.get("name"): joint for joint in joints}
        leading_to = {joint.find("child").get("link"): joint for joint in joints}
        mount, joint = np.eye(4), named[arm_joints[0]]
        while (joint := leading_to.get(joint.find("parent").get("link"))) is not None:
            mount = origin(joint) @ mount
        self.base = from_sapien(root_pose) @ mount
        self.chain = [(origin(named[name]), numbers(named[name], "axis", "xyz")) for name in arm_joints]
        self.indices = [all_joints.index(name) for name in arm_joints]

    def plan_path(self, qpos, target, constraint_pose=None, arms_tag=None):
        start = np.array(qpos, float)[self.indices]
        if (goal := self.solve(start, from_sapien(target))) is None:
            return {"status": "Fail"}
        time = np.linspace(0, 1, int(RATE * max(0.4, np.abs(goal - start).max() / SPEED)))[:, None]
        position = start + (goal - start) * time**3 * (10 - 15 * time + 6 * time**2)
        return {"status": "Success", "position": position, "velocity": np.gradient(position, 1 / RATE, axis=0)}

    def plan_batch(self, qpos, targets, constraint_pose=None, arms_tag=None):
        plans = [self.plan_path(qpos, target) for target in targets]
        return {key: [plan.get(key, []) for plan in plans] for key in ("status", "position", "velocity")}

    def plan_grippers(self, now, target):
        values = np.linspace(now, target, GRIPPER_STEPS)
        return {"num_step": GRIPPER_STEPS, "per_step": (target - now) / GRIPPER_STEPS, "result": values}

    def solve(self, start, target):
        for guess in (start, [0, 1.5, 1.2, -0.5, 0, 0]):
            angles = np.array(guess, float)
            for _ in range(40):
                hand, jacobian = self.forward(angles)
                turn = Rotation.from_matrix(target[:3, :3] @ hand[:3, :3].T).as_rotvec()
                error = np.concatenate([target[:3, 3] - hand[:3, 3], turn])
                if np.abs(error).max() < 2e-4:
                    if min(angles[1:3]) > -0.1 and np.abs(angles).max() < np.pi:  # Elbow up, and not wound round.
                        return angles
                    break
                change = jacobian.T @ np.linalg.solve(jacobian @ jacobian.T + 1e-4 * np.eye(6), error)
                angles += change / max(1, np.abs(change).max() / 0.3)
        return None

    def forward(self, angles):
        pose, axes, points = self.base, [], []
        for (offset, axis), angle in zip(self.chain, angles, strict=True):
            pose = pose @ offset @ matrix(0, Rotation.from_rotvec(axis * angle))
            axes.append(pose[:3, :3] @ axis)
            points.append(pose[:3, 3])
        return pose, np.hstack([np.cross(axes, pose[:3, 3] - points), axes]).T
