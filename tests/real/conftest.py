import os
import time
from contextlib import ExitStack
from dataclasses import replace

import pytest

from real.emulator.audit import dangerous
from real.emulator.env import EmulatedEnv, builtin_rig
from real.keyboard import Keyboard

PATIENT = {"feedback_seconds": 2, "camera_seconds": 2, "homing_degrees_per_second": 30}  # A busy machine is no fault.


@pytest.fixture
def emulated():
    """Make emulated rigs. Whatever a test does to one, its buses must never carry a dangerous frame."""
    made = []
    with ExitStack() as opened:

        def make(operator=None, rig=None, **control):
            rig = rig or builtin_rig()
            rig = replace(rig, control=replace(rig.control, **PATIENT | control))
            made.append(opened.enter_context(EmulatedEnv(rig, operator=operator)))
            return made[-1]

        yield make
    assert [frame for env in made for arm in env.world.arms.values() for frame in dangerous(arm.log)] == []


@pytest.fixture
def until():
    def wait(condition):
        deadline = time.monotonic() + 20
        while not (found := condition()):
            assert time.monotonic() < deadline, "it never happened"
            time.sleep(0.005)
        return found

    return wait


class Typist(Keyboard):
    """The real keyboard on a pseudo-terminal. It types `replies` at the prompts, in turn."""

    calm_seconds = 0

    def __init__(self):
        self.master, self.slave = os.openpty()
        self.replies, self.told = [], []
        super().__init__(self.slave)

    def press(self, keys):
        os.write(self.master, keys.encode())

    def tell(self, message):
        self.told.append(message)
        if self.replies and self._choices:
            self.press(self.replies.pop(0))


@pytest.fixture
def typist():
    keyboard = Typist()
    yield keyboard
    keyboard.close()
