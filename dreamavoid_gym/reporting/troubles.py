"""Why episodes crashed or fell back to the base chunk, counted by cause."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from dreamavoid_gym.evaluation.results import EpisodeResult

CAUSES = 20
_CAUSE_LENGTH = 300


@dataclass
class Trouble:
    kind: str
    method: str
    cause: str
    first: str  # Where to find one.
    episodes: int = 0


class Troubles:
    def __init__(self) -> None:
        self._found: dict[tuple[str, str, str], Trouble] = {}

    def watch(self, results: Iterable[EpisodeResult]) -> Iterator[EpisodeResult]:
        """Pass results on, so that a large run is read once."""
        for result in results:
            yield result
            if result.error:
                self._add("crash", result, result.error)
            for cause in (
                dict.fromkeys(str(d.get("fallback") or "") for d in result.decisions) if result.fallbacks else ()
            ):
                if cause:
                    self._add("fallback", result, cause)

    def commonest_first(self) -> list[Trouble]:
        return sorted(self._found.values(), key=lambda trouble: -trouble.episodes)

    def _add(self, kind: str, result: EpisodeResult, message: str) -> None:
        cause = message.strip().rpartition("\n")[2][:_CAUSE_LENGTH]  # A traceback ends in its exception.
        if (kind, result.method, cause) not in self._found and len(self._found) >= CAUSES:
            cause = "other causes"
        new = Trouble(kind, result.method, cause, f"{result.task}, seed {result.seed}")
        self._found.setdefault((kind, result.method, cause), new).episodes += 1
