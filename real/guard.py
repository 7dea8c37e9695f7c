"""The latch that every command passes, and the watchdog that closes it.

A hold needs nothing from the control loop. The watchdog has its own thread, and each arm is told to stay from yet
another, so that one blocked bus does not delay the other. Should the whole process freeze or die, the servos keep
the last command.
"""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from real.arm import Arm
from real.errors import Hold

Check = Callable[[], str | None]  # Returns what is wrong, at once.

_WATCH_SECONDS = 0.01
_RETRY_SECONDS = 0.05
_DELIVERY_SECONDS = 1.0


class Guard:
    def __init__(self, arms: Sequence[Arm], checks: Sequence[Check], patience: float, tell: Callable[[str], None]):
        """`patience` is how many seconds may pass between two commands."""
        self._arms, self._checks, self._patience, self._tell = arms, checks, patience, tell
        self.reason: str | None = "the arms have not been homed; call reset"  # None while they may move.
        self._last_command = time.monotonic()
        self._switching = threading.Lock()  # Never held during a send.
        self._closing, self._released = threading.Event(), threading.Event()
        self._holders: list[threading.Thread] = []
        self._watchdog = threading.Thread(target=self._watch, name="watchdog", daemon=True)
        self._watchdog.start()

    def release(self) -> None:
        """Let commands through. Only the operator's word leads here."""
        self._released.set()
        with self._switching:
            self._last_command, self.reason = time.monotonic(), None
        self.require_clear()

    def require_clear(self) -> None:
        """Run the checks here too: after a freeze, the control loop may wake before the watchdog."""
        if self.reason is None and (fault := self._fault()):
            self.hold(fault)
        if self.reason is not None:
            raise Hold(self.reason)

    @contextmanager
    def sending(self, arm: Arm) -> Iterator[None]:
        """Take the arm's turn. The latch is read inside it, so no command can follow a hold onto the bus."""
        if not arm.lock.acquire(timeout=_DELIVERY_SECONDS):
            raise Hold(f"the bus of {arm.name} is blocked")
        try:
            if self.reason is not None:
                raise Hold(self.reason)
            yield
            self._last_command = time.monotonic()
        finally:
            arm.lock.release()

    def hold(self, reason: str, planned: bool = False) -> None:
        """Stop the arms where they are. Any thread may call this; the first reason stands."""
        with self._switching:
            if self.reason is not None:
                return
            self.reason, self._released = reason, threading.Event()
            self._holders = []
            for arm in self._arms:
                holder = threading.Thread(target=_hold_arm, args=(arm, self._released), name="hold", daemon=True)
                holder.start()
                self._holders.append(holder)
        if not planned:
            self._tell(f"HOLDING: {reason}.")

    def bar(self, reason: str) -> None:
        """Let no more commands through, but let the arms finish the last one: a hold would stop them short of it."""
        with self._switching:
            self.reason = self.reason or reason

    def close(self) -> None:
        self.hold("the environment is closed", planned=True)
        with self._switching:
            holders = self._holders
        for holder in holders:
            holder.join(_DELIVERY_SECONDS)
        self._released.set()
        self._closing.set()

    def _fault(self) -> str | None:
        if not self._watchdog.is_alive():
            return "the watchdog has stopped"
        if time.monotonic() - self._last_command > self._patience:
            return f"no action came for {self._patience:g} s (decision_seconds): the policy or evaluator has stalled"
        try:
            return first_fault(self._checks)
        except Exception as error:  # A check that cannot say "all is well" has failed.
            return f"a safety check raised {error!r}"

    def _watch(self) -> None:
        while not self._closing.wait(_WATCH_SECONDS):
            if self.reason is None and (fault := self._fault()):
                self.hold(fault)


def first_fault(checks: Sequence[Check]) -> str | None:
    return next(filter(None, (check() for check in checks)), None)


def _hold_arm(arm: Arm, released: threading.Event) -> None:
    while True:
        with arm.lock, suppress(Hold):  # A send that fails is tried again, as the bus may come back.
            if not released.is_set():
                arm.hold()
            return
        released.wait(_RETRY_SECONDS)
