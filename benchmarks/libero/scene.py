"""One task's physics: LIBERO's resets and steps, bit for bit, with the redundant work left out."""

import gc
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from benchmarks.libero.loading import TaskFiles, build_simulator, seeded_global_generator
from dreamavoid_gym.errors import DreamAvoidError

SUBSTEPS = 25
SENSED_SUBSTEP = 23  # Under the published protocol robosuite's sensor timers fire here, one short of the last.
SETTLING_STEPS = 10
IDLE_ACTION = np.array([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, -1.0])
JOINT_NOISE = 0.02  # Radians: the spread of the arm's joints in the official initial states.
PLACEMENT_TRIES = 20
MODEL_FIELDS = ("body_pos", "body_quat", "site_rgba")  # Fixtures and stove flames live in the model, not the state.
INTEGRATION = mujoco.mjtState.mjSTATE_INTEGRATION


@dataclass(frozen=True)
class Sensed:
    """What the sensors met during the last step; enough to draw its images at any later time."""

    state: np.ndarray  # (8,): hand position, hand axis-angle, two finger positions
    qpos: np.ndarray
    site_rgba: np.ndarray


@dataclass(frozen=True)
class SavedScene:
    physics: np.ndarray
    model: dict[str, np.ndarray]
    goal_orientation: np.ndarray
    finger_command: np.ndarray
    sensed: Sensed


class Scene:
    sensed: Sensed

    def __init__(self, files: TaskFiles) -> None:
        self.libero = build_simulator(files)
        self.model, self.data = self.libero.sim.model._model, self.libero.sim.data._data
        self._robot = self.libero.robots[0]
        self._hand = self.model.body(self._robot.robot_model.eef_name).id
        self._arm_dofs = np.array(self._robot._ref_joint_vel_indexes)
        self._arm_qpos = np.array(self._robot._ref_joint_pos_indexes)
        self._arm_motors = np.array(self._robot._ref_joint_actuator_indexes)
        self._finger_motors = np.array(self._robot._ref_joint_gripper_actuator_indexes)
        low, high = self.model.actuator_ctrlrange[self._finger_motors].T
        self._finger_middle, self._finger_span = 0.5 * (high + low), 0.5 * (high - low)
        self._mass = np.empty((self.model.nv, self.model.nv))
        self.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_SENSOR  # Nothing reads the wrist's force sensor.

        # LIBERO places objects on a fixture as if it still stood where a hard reset leaves it, at the origin.
        for fixture in self.libero.fixtures:
            body = self.model.body(fixture.root_body)
            body.pos, body.quat = (0, 0, 0), (1, 0, 0, 0)
        self._pristine = self._model_fields()

    def reset(self, seed: int, initial_state: np.ndarray | None) -> None:
        """Settle from an official initial state, or from a fresh placement if there is none."""
        with seeded_global_generator(seed):
            self._place()
            if initial_state is None:
                self.data.qpos[self._arm_qpos] += np.random.normal(0, JOINT_NOISE, len(self._arm_qpos))
            else:
                self.libero.sim.set_state_from_flattened(initial_state)
        mujoco.mj_forward(self.model, self.data)
        self.libero._post_process()
        for _ in range(SETTLING_STEPS):
            self.step(IDLE_ACTION)

    def step(self, action: np.ndarray) -> None:
        """Run one control period.

        robosuite evaluates the whole model three times a substep. Only the constraint solver, which starts from its
        own last answer, gives anything new the second and third time, so only it is repeated.
        """
        model, data, controller = self.model, self.data, self._robot.controller
        for substep in range(SUBSTEPS):
            mujoco.mj_step1(model, data)
            mujoco.mj_forwardSkip(model, data, mujoco.mjtStage.mjSTAGE_VEL, True)
            if controller.new_update:  # False only in the first substep after a reset.
                mujoco.mj_fwdConstraint(model, data)
                self._inform(controller)
            if substep == 0:
                controller.set_goal(action[:6])
            torques = controller.run_controller()
            data.ctrl[self._arm_motors] = torques.clip(controller.actuator_min, controller.actuator_max)
            fingers = self._robot.gripper.format_action(action[6:])
            data.ctrl[self._finger_motors] = self._finger_middle + self._finger_span * fingers
            drawn = data.qpos.copy()
            mujoco.mj_step2(model, data)
            if substep == SENSED_SUBSTEP:
                self.sensed = Sensed(self._state(), drawn, model.site_rgba.copy())
        self.libero._post_process()

    def succeeded(self) -> bool:
        return bool(self.libero._check_success())

    def save(self) -> SavedScene:
        physics = np.empty(mujoco.mj_stateSize(self.model, INTEGRATION))
        mujoco.mj_getState(self.model, self.data, physics, INTEGRATION)
        goal, fingers = self._robot.controller.goal_ori.copy(), self._robot.gripper.current_action.copy()
        return SavedScene(physics, self._model_fields(), goal, fingers, self.sensed)

    def restore(self, saved: SavedScene) -> None:
        mujoco.mj_setState(self.model, self.data, saved.physics, INTEGRATION)
        self._set_model_fields(saved.model)
        self._robot.controller.goal_ori = saved.goal_orientation.copy()  # Kept for as long as actions do not rotate.
        self._robot.controller.new_update = True
        self._robot.gripper.current_action = saved.finger_command.copy()
        self.sensed = saved.sensed

    def close(self) -> None:
        """robosuite's reference cycles would otherwise keep every closed task's textures in memory."""
        del self.libero, self._robot
        gc.collect()

    def _place(self) -> None:
        """Do what a hard reset does, without compiling the model again."""
        from robosuite.utils.errors import RandomizationError

        self._robot.gripper.current_action = np.zeros(self._robot.gripper.dof)
        for _ in range(PLACEMENT_TRIES):
            self._set_model_fields(self._pristine)
            mujoco.mj_resetData(self.model, self.data)
            # A hard reset evaluates the new model for itself and for its cameras, which warm-starts the solver.
            mujoco.mj_forward(self.model, self.data)
            mujoco.mj_forward(self.model, self.data)
            try:
                self.libero._reset_internal()
            except RandomizationError:
                continue
            mujoco.mj_forward(self.model, self.data)
            self.libero.visualize(dict.fromkeys(self.libero._visualizations, False))
            return
        raise DreamAvoidError(f"LIBERO found no room for this task's objects in {PLACEMENT_TRIES} tries.")

    def _inform(self, controller: Any) -> None:
        """Give the controller what its own `update` would, without evaluating the model again."""
        model, data, site, dofs = self.model, self.data, self._robot.eef_site_id, self._arm_dofs
        jacobian = np.empty((6, model.nv))
        mujoco.mj_jacSite(model, data, jacobian[:3], jacobian[3:], site)
        mujoco.mj_fullM(model, self._mass, data.qM)
        controller.ee_pos = data.site_xpos[site].copy()
        controller.ee_ori_mat = data.site_xmat[site].reshape(3, 3).copy()
        controller.ee_pos_vel, controller.ee_ori_vel = jacobian[:3].dot(data.qvel), jacobian[3:].dot(data.qvel)
        controller.joint_pos, controller.joint_vel = data.qpos[self._arm_qpos], data.qvel[dofs]
        controller.J_pos, controller.J_ori = jacobian[:3, dofs], jacobian[3:, dofs]
        controller.J_full = jacobian[:, dofs]
        controller.mass_matrix = self._mass[dofs][:, dofs]
        controller.new_update = False

    def _state(self) -> np.ndarray:
        from robosuite.utils.transform_utils import quat2axisangle

        rotation = quat2axisangle(self.data.xquat[self._hand][[1, 2, 3, 0]])
        fingers = self.data.qpos[self._robot._ref_gripper_joint_pos_indexes]
        return np.concatenate([self.data.site_xpos[self._robot.eef_site_id], rotation, fingers])

    def _model_fields(self) -> dict[str, np.ndarray]:
        return {name: getattr(self.model, name).copy() for name in MODEL_FIELDS}

    def _set_model_fields(self, fields: dict[str, np.ndarray]) -> None:
        for name, values in fields.items():
            getattr(self.model, name)[:] = values
