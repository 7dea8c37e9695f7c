"""Models on disk: a folder with one versioned JSON file that describes them and one safetensors file each."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.files import read_json, write_json
from dreamavoid_gym.interface import Interface

CHECKPOINT_FORMAT = 1
MANIFEST = "checkpoint.json"
LARGEST_UNSEEN_SIZE = 4096  # A model's configuration may exceed this only if its weights have an axis as long.
_DAMAGE = (AssertionError, AttributeError, KeyError, OSError, RuntimeError, SafetensorError, TypeError, ValueError)


class Model(nn.Module):
    """A network that `type(model)(interface, **model.config)` builds again."""

    def __init__(self, interface: Interface, **config: Any) -> None:
        super().__init__()
        self.interface, self.config = interface, config


def write_models(folder: Path, models: Mapping[str, Model], **notes: Any) -> None:
    """Write into `folder`; callers pass the draft of `files.whole`, so that it appears complete."""
    manifest = {
        "interface": asdict(next(iter(models.values())).interface),
        "models": {name: {"kind": type(model).__name__, "config": model.config} for name, model in models.items()},
    }
    write_json(folder / MANIFEST, manifest | notes, CHECKPOINT_FORMAT)
    for name, model in models.items():
        weights = {key: value.cpu().contiguous() for key, value in model.state_dict().items()}
        (folder / f"{name}.safetensors").write_bytes(save(weights))


def read_models(folder: Path, kinds: Iterable[type[Model]]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the frozen models by name, and the manifest."""
    if not (folder / MANIFEST).is_file():
        inner = folder / "checkpoint"
        hint = f" Did you mean {inner}?" if (inner / MANIFEST).is_file() else " `dreamavoid train` makes one."
        raise DreamAvoidError(f"{folder} is not a checkpoint: it has no {MANIFEST}.{hint}")
    manifest = read_json(folder / MANIFEST, CHECKPOINT_FORMAT)
    classes = {kind.__name__: kind for kind in kinds}
    models, part = {}, MANIFEST
    try:
        if not (interface := Interface(**manifest["interface"])).is_sound():
            raise ValueError(f"impossible values in {interface}")
        for name, entry in manifest["models"].items():
            if entry["kind"] not in classes:
                raise DreamAvoidError(f"{folder} holds a {entry['kind']}, where one of {list(classes)} is expected.")
            part = f"{name}.safetensors"
            weights = load((folder / part).read_bytes())
            _check_sizes(entry["config"], weights)
            # Building a network draws its first weights, which must not move the user's generator.
            with torch.random.fork_rng(devices=[]):
                model = classes[entry["kind"]](interface, **entry["config"])
            model.load_state_dict(weights)
            models[name] = model.eval().requires_grad_(False)
    except _DAMAGE as error:
        raise DreamAvoidError(f"The checkpoint {folder} is damaged at {part}: {error!r}") from error
    return models, manifest


def _check_sizes(config: Mapping[str, Any], weights: Mapping[str, Tensor]) -> None:
    """Refuse before building, as one wrong digit could ask for all the memory."""
    most = max([LARGEST_UNSEEN_SIZE, *(side for weight in weights.values() for side in weight.shape)])
    for key, value in config.items():
        if isinstance(value, int | float) and not (isinstance(value, int) and 0 <= value <= most):
            raise ValueError(f"{MANIFEST} gives it a {key} of {value}")
