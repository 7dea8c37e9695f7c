"""Where jobs run. A station keeps its simulator and its policy from job to job, so each is loaded once."""

import pickle
import traceback
from collections.abc import Callable
from typing import Any

import torch

from dreamavoid_gym import errors
from dreamavoid_gym.evaluation.setup import Setup


class Station:
    def __init__(self) -> None:
        self._setup: Setup | None = None

    def run(self, work: Callable[[Setup, Any], Any], setup: Setup, job: Any, threads: int) -> Any:
        before = torch.get_num_threads()
        torch.set_num_threads(threads)
        try:
            return work(self._equipped(setup), job)
        finally:
            torch.set_num_threads(before)

    def answer(self, request: bytes) -> bytes:
        """`run` for another process of this run, which gets the result or the exception."""
        try:
            return pickle.dumps(self.run(*pickle.loads(request)))
        except Exception as error:
            if type(error).__module__ == errors.__name__:
                return pickle.dumps(error)
            if isinstance(error, errors.DreamAvoidError | OSError):
                return pickle.dumps(errors.DreamAvoidError(str(error)))
            return pickle.dumps(RuntimeError(f"In a worker process:\n{traceback.format_exc()}"))

    def close(self) -> None:
        if self._setup:
            self._setup.close()
            for name in ("described", "checkpoint"):  # A checkpoint's encoder may be large.
                vars(self._setup).pop(name, None)
        self._setup = None

    def _equipped(self, setup: Setup) -> Setup:
        held = self._setup
        if held is not None and held == setup:
            return held
        # `small` is another policy in each checkpoint.
        if held and held.policy_spec == setup.policy_spec and not setup.is_light and "policy" in vars(held):
            vars(setup).setdefault("policy", held.policy)
        self.close()
        self._setup = setup
        return setup
