"""The operator at the terminal. Keys are read by their own thread, so the stop key works whatever else is stuck."""

import atexit
import math
import os
import queue
import select
import termios
import threading
import time
import tty

from dreamavoid_gym.errors import DreamAvoidError
from real.operators import Operator

HOME, GO, QUIT = "\n", "g", "q"  # Two keys, or a double tap for homing would also start the policy.
VERDICTS = {"s": True, "f": False}


class Keyboard(Operator):
    """Between prompts, `s` and `f` end the episode, and every other key is a stop key."""

    calm_seconds = 1.0  # A key that starts the arms counts only this long after the key before it.

    def __init__(self, descriptor: int = 0) -> None:
        if not os.isatty(descriptor):
            raise DreamAvoidError("The arms move only with an operator at a terminal, and standard input is not one.")
        self._descriptor, self._settings = descriptor, termios.tcgetattr(descriptor)
        self._stop: str | None = None
        self._verdict: bool | None = None
        self._judging = False  # An episode is under way.
        self._choices = ""  # The keys that answer the open prompt.
        self._answers: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._closing = threading.Event()
        self._last_key = -math.inf
        _pass_every_key(descriptor)
        atexit.register(self.close)
        self._reader = threading.Thread(target=self._read, name="keyboard", daemon=True)
        self._reader.start()

    def allow_homing(self) -> None:
        self._ask("The arms and grippers will move home, slowly. Clear their way. Enter: home. q: quit.", HOME)

    def set_scene(self, seed: int | None) -> None:
        scene = "the scene" if seed is None else f"scene {seed}"
        self._ask(f"Set up {scene} and stand clear. g: go. Then s: success, f: failure, SPACE: stop.", GO)
        self._judging = True

    def stop(self) -> str | None:
        return self._stop if self._reader.is_alive() else "the terminal is gone, and the stop key with it"

    def verdict(self) -> bool | None:
        return self._verdict

    def judge(self) -> bool:
        return VERDICTS[self._ask("The episode is over. s: success. f: failure.", "sf")]

    def blames_policy(self) -> bool:
        return self._ask("f: the policy caused this, so it is a failure. v: void the trial and redo it.", "fv") == "f"

    def close(self) -> None:
        atexit.unregister(self.close)
        self._closing.set()
        self._reader.join(1)
        if os.isatty(self._descriptor):  # Not after a hang-up.
            termios.tcsetattr(self._descriptor, termios.TCSAFLUSH, self._settings)

    def _ask(self, question: str, choices: str) -> str:
        """Keys pressed before the question are no answer to it."""
        self._judging, self._choices = False, choices + QUIT
        self.tell(question)
        while self._reader.is_alive():
            try:
                answer = self._answers.get(timeout=0.1)
            except queue.Empty:
                continue
            if answer == QUIT:
                break
            return answer
        raise KeyboardInterrupt

    def _read(self) -> None:
        while not self._closing.is_set():
            try:
                if select.select([self._descriptor], [], [], 0.1)[0]:
                    if not (typed := os.read(self._descriptor, 1024)):
                        return
                    self._take(typed.decode("latin-1").lower())
            except OSError:
                return

    def _take(self, typed: str) -> None:
        """Only a lone key answers or judges: a paste must not start the arms, nor an arrow key's letter count."""
        key = typed if len(typed) == 1 else "?"
        # Enter may be a stop key pressed twice or held down, or follow a verdict out of habit.
        hasty = key in (HOME, GO) and time.monotonic() - self._last_key < self.calm_seconds
        self._last_key = time.monotonic()
        if key in self._choices and not hasty:
            self._choices, self._stop, self._verdict = "", None, None
            self._answers.put(key)
        elif key in VERDICTS and self._judging:
            self._verdict = VERDICTS[key]
        else:
            self._stop = "the operator pressed a stop key"


def _pass_every_key(descriptor: int) -> None:
    """Ctrl-S would freeze the screen while the arms go on, and Ctrl-Z the process, with no hold."""
    tty.setcbreak(descriptor)
    mode = termios.tcgetattr(descriptor)
    mode[tty.IFLAG] &= ~termios.IXON
    mode[tty.CC][termios.VSUSP] = os.fpathconf(descriptor, "PC_VDISABLE")
    termios.tcsetattr(descriptor, termios.TCSANOW, mode)
