"""Trying other chunks from a saved state. They differ in nothing but the chunk, and cost no policy call."""

from typing import Any

import numpy as np

from dreamavoid_gym.data.episode import Siblings
from dreamavoid_gym.observation import read_observation
from dreamavoid_gym.progress import beat
from dreamavoid_gym.simulator import LazyCameras, cameras_switched, succeeded


class Branches:
    def __init__(self, simulator: Any) -> None:
        self._simulator, self._lazy = simulator, isinstance(simulator, LazyCameras)
        self._tried: list[dict[str, Any]] = []
        self._images: list[dict[str, np.ndarray]] = []

    def try_out(self, step: int, chunk: np.ndarray) -> None:
        """Run `chunk`, note what came of it, and put the simulator back."""
        saved, states, geometry = self._simulator.save_state(), [], []
        try:
            with cameras_switched(self._simulator, on=not self._lazy):
                for action in chunk:
                    beat()
                    raw, _, terminated, truncated, info = self._simulator.step(action)
                    states.append(read_observation(raw).state)
                    geometry.append(np.array(info.get("geometry", []), np.float32).ravel())
                    if terminated or truncated or succeeded(info) or info.get("failed"):
                        break
            seen = read_observation(self._simulator.observe() if self._lazy else raw)
            self._images.append({name: image.copy() for name, image in seen.cameras.items()})
        finally:
            self._simulator.restore_state(saved)
        padded = np.minimum(np.arange(len(chunk)), len(states) - 1)
        self._tried.append(
            {
                "starts": step,
                "plans": chunk.astype(np.float32),
                "lengths": len(states),
                "states": np.array(states)[padded],
                "geometry": np.array(geometry)[padded],
                "progress": info.get("progress", 1.0 if succeeded(info) else np.nan),
                "success": succeeded(info),
                "failed": bool(info.get("failed", terminated and not succeeded(info))),
            }
        )

    def gathered(self) -> Siblings | None:
        return Siblings(**_stacked(self._tried), images=_stacked(self._images)) if self._tried else None


def _stacked(rows: list[dict[str, Any]]) -> dict[str, np.ndarray]:
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}
