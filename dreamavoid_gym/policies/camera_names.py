"""Which of an environment's cameras a policy means, judged by the words in their names."""

import re
from collections.abc import Callable, Collection

_FILLER = {"observation", "observations", "obs", "image", "images", "img", "pixels", "video", "rgb", "cam", "camera"}
_ON_THE_ARM = {"wrist", "hand", "gripper"}
_FACING_THE_SCENE = {"front", "base", "high", "head", "top", "agentview", "exterior", "main", "primary", "overhead"}
_SIDES = {"left", "right"}


def match_cameras(wanted: Collection[str], present: Collection[str]) -> dict[str, str]:
    """Pair names that are equal, then equal but for filler words, then alike in role; only ever one with one."""
    pairs: dict[str, str] = {}
    rules: tuple[Callable[[str, str], bool], ...] = (
        lambda ours, theirs: _parts(ours) == _parts(theirs),
        lambda ours, theirs: _words(ours) == _words(theirs),
        lambda ours, theirs: _role(ours) == _role(theirs) != "",
        lambda ours, theirs: {_role(ours), _role(theirs)} == {"wrist", "left wrist"} and _one_arm(present),
        lambda ours, theirs: len(wanted) == len(present) == len(pairs) + 1 and _unnamed(ours, theirs),
    )
    for alike in rules:
        free = [(a, b) for a in wanted for b in present if a not in pairs and b not in pairs.values() and alike(a, b)]
        pairs |= {a: b for a, b in free if sum(a == c or b == d for c, d in free) == 1}
    return pairs


def _parts(name: str) -> list[str]:
    return re.findall(r"[a-z]+|\d+", name.lower())


def _words(name: str) -> frozenset[str]:
    return frozenset(_parts(name)) - _FILLER


def _role(name: str) -> str:
    words = _words(name)
    if words & _ON_THE_ARM:
        return " ".join([*sorted(words & _SIDES), "wrist"])
    return "scene" if words & _FACING_THE_SCENE else ""


def _one_arm(present: Collection[str]) -> bool:
    """π0 calls a lone arm's camera the left wrist's; with two wrist cameras on offer, "wrist" could be either."""
    return sum(_role(name).endswith("wrist") for name in present) == 1


def _unnamed(ours: str, theirs: str) -> bool:
    return not (_role(ours) and _role(theirs))
