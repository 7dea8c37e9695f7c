"""Times as people and models write them."""

import re

_CLOCK = re.compile(r"(?:(?:(\d{1,3}):)?(\d{1,3}):)?(\d{1,6}(?:[.,]\d*)?|[.,]\d+) ?(?:s|secs?|seconds?)?", re.ASCII)


def read_seconds(text: str) -> float:
    """Read 2.5, 2,5, 2.5 s, 00:02.500 or 0:00:02.5."""
    match = _CLOCK.fullmatch(text.strip().casefold())
    if not match:
        raise ValueError(f"{text[:40]!r} is not a time")
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
    return 3600 * hours + 60 * minutes + seconds
