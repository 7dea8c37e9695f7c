"""Asking a service that is sometimes busy, slow or wrong, about many episodes."""

import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from tqdm import tqdm

from dreamavoid_gym.errors import DreamAvoidError

T = TypeVar("T")

TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)
_LONGEST_PAUSE = 120.0
_MOST_IN_A_ROW = 3


class NoAnswerError(DreamAvoidError):
    """This request got no usable reply, but another may."""

    def __init__(self, problem: str, retry_after: str | None = None) -> None:
        super().__init__(problem)
        seconds = (retry_after or "").removesuffix("s")
        self.wait = float(seconds) if seconds.replace(".", "", 1).isdecimal() else 0.0


@dataclass(frozen=True)
class Patience:
    timeout: float = 120.0
    """Seconds to wait for a service's reply."""
    attempts: int = 6
    """Tries for each request. Pauses between them double from a second, or last as long as the service asks."""

    def __post_init__(self) -> None:
        if not (0 < self.timeout < 86_400 and 0 < self.attempts <= 100):
            raise DreamAvoidError("--timeout must be between 0 and a day, and --attempts from 1 to 100.")

    def retried(self, request: Callable[[], T]) -> T:
        for attempt in range(self.attempts - 1):
            try:
                return request()
            except NoAnswerError as error:
                pause = min(max(2.0**attempt, error.wait), _LONGEST_PAUSE)
                tqdm.write(f"{error} Trying again in {pause:g} s.", sys.stderr)
                time.sleep(pause)
        return request()


def do_each(title: str, jobs: Mapping[str, Callable[[], None]]) -> list[str]:
    """Run the jobs, and return the names of those that got no answer. Several in a row stop the run."""
    unanswered, in_a_row = [], 0
    for name, job in tqdm(jobs.items(), title, unit="episode", disable=None if jobs else True):
        try:
            job()
            in_a_row = 0
        except NoAnswerError as error:
            tqdm.write(f"{name}: {error}", sys.stderr)
            unanswered.append(name)
            if (in_a_row := in_a_row + 1) == _MOST_IN_A_ROW:
                raise DreamAvoidError(
                    f"Stopped: {in_a_row} episodes in a row got no answer. {error} The same command resumes."
                ) from None
    return unanswered
