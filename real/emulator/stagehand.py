"""The operator of an emulated rig: it sets each scene and judges it, or leaves the keys to a person who rehearses."""

import time

from real.emulator.world import World
from real.operators import Operator

_STEP_BACK_SECONDS = 0.15  # For the cameras to show the new scene.


class Stagehand(Operator):
    def __init__(self, world: World, person: Operator | None) -> None:
        self._world, self._person = world, person
        self.layout = 0  # The seed of the coming scene.
        self._told = True

    def allow_homing(self) -> None:
        if self._person:
            self._person.allow_homing()

    def set_scene(self, seed: int | None) -> None:
        if self._person:
            self._person.set_scene(seed)
        self._world.lay_out(self.layout)
        self._told = False
        time.sleep(_STEP_BACK_SECONDS)

    def stop(self) -> str | None:
        return self._person.stop() if self._person else None

    def verdict(self) -> bool | None:
        if not self._person:
            return self._world.outcome
        if self._world.outcome is not None and not self._told:  # In place of seeing it happen.
            self._told = True
            self.tell(f"You would now see the task {'succeed' if self._world.outcome else 'fail'}.")
        return self._person.verdict()

    def judge(self) -> bool:
        return self._person.judge() if self._person else bool(self._world.outcome)

    def blames_policy(self) -> bool:
        return self._person.blames_policy() if self._person else self._world.outcome is False

    def tell(self, message: str) -> None:
        (self._person.tell if self._person else super().tell)(message)

    def close(self) -> None:
        if self._person:
            self._person.close()
