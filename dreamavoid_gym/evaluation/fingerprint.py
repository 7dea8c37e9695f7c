"""What stands behind a policy's name: the digest of its files, and what it answers to one observation."""

import hashlib
import importlib.util
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from dreamavoid_gym.evaluation.setup import Setup
from dreamavoid_gym.observation import read_observation
from dreamavoid_gym.progress import beat
from dreamavoid_gym.wrapper import DreamAvoidWrapper

SAMPLES = 10
_ROUNDING = 0.02  # Of the largest action. Half precision on another device may differ this much.
_BLOCK = 2**24


@dataclass(frozen=True)
class Answers:
    scene: str  # The observation's digest.
    repeatable: bool  # The same seed gives the same chunk. Other libraries' servers take no seed.
    chunks: list[Any]  # (SAMPLES, horizon, action_dim)


def ask_policy(setup: Setup, seed: int) -> Answers | None:
    """Sample the policy on an episode's first observation. No action is sent."""
    policy, chunks = DreamAvoidWrapper(setup.policy, method="base"), list[np.ndarray]()
    try:
        raw, _ = setup.env.reset(seed=seed)
        for noise in (*range(SAMPLES), 0):
            beat(long_wait=not chunks)
            policy.reset(seed=noise)
            chunks.append(np.array(policy.infer(raw)["actions"], float).round(6))
        seen = read_observation(raw)
        arrays = [seen.state, *seen.cameras.values()]
        scene = hashlib.sha256(b"".join([seen.instruction.encode(), *(array.tobytes() for array in arrays)]))
        return Answers(scene.hexdigest()[:16], np.array_equal(chunks[0], chunks[-1]), np.stack(chunks[:-1]).tolist())
    except Exception:  # The episodes will meet the same trouble, and count or report it.
        setup.close()
        return None


def answers_differ(old: Answers, new: Answers) -> bool:
    """Say whether these come from two policies. A small change in a policy that takes no seed goes unseen."""
    if old.scene != new.scene:
        return False
    first, second = np.array(old.chunks), np.array(new.chunks)
    if first.shape != second.shape:
        return True
    if np.abs(first - second).max() <= _ROUNDING * np.abs(first).max():
        return False
    return (old.repeatable and new.repeatable) or _best_split(np.concatenate([first, second]).reshape(2 * SAMPLES, -1))


def _best_split(rows: np.ndarray) -> bool:
    """A permutation test of the energy distance: by chance, the true halves are the farthest apart once in 92,378."""
    distances = np.linalg.norm(rows[:, None] - rows, axis=-1)
    partners = np.array(list(combinations(range(1, len(rows)), SAMPLES - 1)))  # Of row 0; the true ones come first.
    sides = np.full((len(partners), len(rows)), -1.0)
    sides[:, 0] = 1
    np.put_along_axis(sides, partners, 1, axis=1)
    energy = -((sides @ distances) * sides).sum(axis=1)
    return bool(energy[0] > energy[1:].max() + 1e-9)


def weights_folder(spec: str) -> Path | None:
    """Return the folder that holds all of the policy, if the SPEC names one."""
    scheme, _, target = spec.partition("?")[0].partition(":")
    folder = Path(target.partition(":")[2] if scheme == "openpi" else target).expanduser()
    return folder if scheme in ("lerobot", "openpi", "groot") and folder.is_dir() else None


def policy_digest(spec: str) -> str | None:
    """Return the digest of a loaded policy's folder, or of the module that a python: policy is in."""
    if folder := weights_folder(spec):
        names = (path.relative_to(folder) for path in sorted(folder.rglob("*")) if path.is_file())
        return digest([folder / name for name in names if not _is_incidental(name)])
    if spec.startswith("python:"):
        name = spec.removeprefix("python:").partition("?")[0]
        module = importlib.util.find_spec(name.partition(":")[0] if ":" in name else name.rpartition(".")[0])
        return digest([Path(module.origin)]) if module and module.origin and module.has_location else None
    return None


def digest(paths: list[Path]) -> str:
    """Name files by their content, so that moving them is no change and retraining is one."""
    return _digest(tuple((path, path.stat().st_mtime_ns, path.stat().st_ctime_ns) for path in paths))


@cache
def _digest(versions: tuple[tuple[Path, int, int], ...]) -> str:
    total = hashlib.sha256()
    for path, *_ in versions:
        with path.open("rb") as file:
            while block := file.read(_BLOCK):
                total.update(block)
                beat(long_wait=True)
    return total.hexdigest()[:16]


def _is_incidental(name: Path) -> bool:
    return name.suffix == ".log" or any(part.startswith(".") or part in ("runs", "wandb") for part in name.parts)
