"""A built-in task stepped in real time by its own thread, which also owns its OpenGL context."""

import itertools
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, closing
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np

from dreamavoid_gym.envs.rig import FPS, SUBSTEPS
from real.config import SIDES
from real.emulator.firmware import Firmware
from real.units import from_wire, to_wire

_TICKS_PER_FRAME = 4  # Feedback comes at 120 Hz.
_TICK = 1 / FPS / _TICKS_PER_FRAME
_NO_OBJECTS = int(mujoco.mjtDisableBit.mjDSBL_CONTACT) | int(mujoco.mjtDisableBit.mjDSBL_GRAVITY)


class World:
    def __init__(self, env_id: str, channels: dict[str, str], image_size: int) -> None:
        self.arms: dict[str, Firmware] = {}
        self.images: dict[str, np.ndarray] = {}
        self.frozen: set[str] = set()  # Cameras that give no more frames: a fault to inject.
        self.drawn = threading.Condition()
        self.outcome: bool | None = None
        self._errands: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()
        self._closing, self._opened = threading.Event(), ExitStack()
        self._task: Any = None
        self._thread = threading.Thread(target=self._run, name="emulator", daemon=True)
        self._thread.start()
        try:
            self._call(lambda: self._open(env_id, channels, image_size))
        except BaseException:
            self.close()
            raise

    def clear_table(self, seed: int) -> np.ndarray:
        """Take the objects out of the arms' way, and return the pose from which that scene starts."""

        def clear() -> np.ndarray:
            saved = self._task.save_state()
            self._lay_out(seed)
            start = to_wire(self._task.data.ctrl)[[SIDES.index(side) for side in self.arms]]
            self._task.restore_state(saved)
            self._task.model.opt.disableflags |= _NO_OBJECTS
            return start

        return self._call(clear)

    def lay_out(self, seed: int) -> None:
        self._call(lambda: self._lay_out(seed))

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _call(self, errand: Callable[[], Any]) -> Any:
        self._errands.put((errand, result := Future[Any]()))
        return result.result(timeout=120)

    def _open(self, env_id: str, channels: dict[str, str], image_size: int) -> None:
        task: Any = self._opened.enter_context(gym.make(env_id, image_size=image_size)).unwrapped
        task.reset(seed=0)
        for side, channel in channels.items():
            start = to_wire(task.data.ctrl)[SIDES.index(side)]
            self.arms[side] = self._opened.enter_context(closing(Firmware(channel, start)))
        self._task = task

    def _lay_out(self, seed: int) -> None:
        self._task.model.opt.disableflags &= ~_NO_OBJECTS
        self._task.reset(seed=seed)
        self.outcome = None

    def _run(self) -> None:
        due = time.monotonic()
        with self._opened:
            for tick in itertools.count():
                while not self._errands.empty():
                    errand, result = self._errands.get()
                    try:
                        result.set_result(errand())
                    except Exception as error:  # Raised again in the caller's thread.
                        result.set_exception(error)
                if self._task:
                    self._tick(self._task, with_frame=tick % _TICKS_PER_FRAME == 0)
                due = max(due + _TICK, time.monotonic() - 1 / FPS)
                if self._closing.wait(due - time.monotonic()):
                    return

    def _tick(self, task: Any, with_frame: bool) -> None:
        """`task.step` in quarters, since commands come whenever they like."""
        for side, arm in self.arms.items():
            task.data.ctrl.reshape(2, 7)[SIDES.index(side)] = from_wire(arm.advance(_TICK))
        mujoco.mj_step(task.model, task.data, SUBSTEPS // _TICKS_PER_FRAME)
        position = to_wire(task._proprioception()["state"])
        for side, arm in self.arms.items():
            arm.report(position[SIDES.index(side)], with_drivers=with_frame)
        if with_frame:
            task._update_poses()
            info = task._assess()
            if self.outcome is None and (info["is_success"] or info["failed"]):
                self.outcome = bool(info["is_success"])
            images = task.observe()["images"]
            with self.drawn:
                self.images = images
                self.drawn.notify_all()
