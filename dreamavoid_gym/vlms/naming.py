"""From what a user types to a model. Only `gemini` sends anything off the machine."""

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.vlms.gemini import DEFAULT_MODEL, Gemini
from dreamavoid_gym.vlms.local import LocalVlm
from dreamavoid_gym.vlms.patience import Patience


def names_a_vlm(spec: str) -> bool:
    return spec.partition(":")[0] in ("gemini", "vlm")


def load_vlm(spec: str, patience: Patience) -> Gemini | LocalVlm:
    kind, _, model = spec.partition(":")
    if kind == "gemini":
        return Gemini(model or DEFAULT_MODEL, patience)
    if kind == "vlm" and model:
        return LocalVlm(model)
    raise DreamAvoidError(f"{spec!r} names no model. Write gemini, gemini:MODEL, or vlm:REPO_OR_DIR for a local one.")
