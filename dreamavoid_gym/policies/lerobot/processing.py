"""What every LeRobot adapter shares: the way through the policy's own pre- and post-processors."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.observation import to_numpy
from dreamavoid_gym.policies.mapping import ObservationMap

Batch = dict[str, Any]


@dataclass(frozen=True)
class Context:
    inputs: Batch  # Before the preprocessor.
    encoded: Any


class LeRobotAdapter:
    reads_text = True
    masks_cameras = False  # Whether the model runs with some of its cameras missing.

    def __init__(
        self,
        policy: Any,
        processors: tuple[Any, Any],
        keys: Mapping[str, str] | None,
        instruction: str | None,
        replan: int | None,
    ) -> None:
        self.policy, self.config, self.replan = policy.eval(), policy.config, replan
        self.default_replan: int = self.config.n_action_steps
        self._pre, self._post = processors
        self._preprocessed: Batch | None = None
        _check_statistics(processors)
        # A fine-tuned policy renames its dataset's keys, and those are the ones an environment resembles.
        renamed = {new: old for step in self._pre.steps for old, new in getattr(step, "rename_map", {}).items()}
        features = {renamed.get(key, key): feature for key, feature in self.config.input_features.items()}
        self._shapes = {key: feature.shape for key, feature in features.items()}
        cameras = [key for key in features if features[key].type == "VISUAL" and "empty_camera" not in key]
        states = {key: feature.shape[0] for key, feature in features.items() if feature.type in ("STATE", "ENV")}
        unused = [key for key in cameras if key not in renamed.values()] if renamed and self.masks_cameras else []
        self._map = ObservationMap(
            cameras,
            states | _trained_sizes(self._pre, states),
            keys,
            instruction,
            optional=unused,
            dispensable=self.masks_cameras,
            needs_instruction=self.reads_text,
        )

    @staticmethod
    def cast(policy: Any, dtype: torch.dtype) -> None:
        """Set the precision of a loaded policy that does not take it from its config."""

    def decode(self, context: Context, x: Tensor) -> np.ndarray:
        if self._preprocessed is not context.inputs:
            self._preprocess(context.inputs)  # Relative actions are added to the state that it saw last.
        actions = self._actions(x[..., : self.config.action_feature.shape[0]].clone())
        return np.stack([to_numpy(self._post(chunk[None]))[0] for chunk in actions])

    def _actions(self, x: Tensor) -> Tensor:
        """Return what the policy's `predict_action_chunk` makes of the end of the flow."""
        return x

    def _inputs(self, observation: Any) -> Batch:
        seen = self._map(observation)
        images = {key: torch.tensor(image.transpose(2, 0, 1).copy())[None] / 255 for key, image in seen.cameras.items()}
        states = {key: torch.from_numpy(state)[None] for key, state in seen.states.items()}
        return {**images, **states, "task": seen.instruction}

    def _preprocess(self, inputs: Batch) -> Batch:
        self._preprocessed = inputs
        return self._pre(dict(inputs))


def _check_statistics(processors: tuple[Any, Any]) -> None:
    """LeRobot skips, without a word, a normalisation whose statistics are absent or under another key."""
    for step in (step for pipeline in processors for step in pipeline.steps if hasattr(step, "norm_map")):
        for key, feature in step.features.items():
            mode = step.norm_map.get(feature.type, "IDENTITY")
            if feature.type in ("STATE", "ACTION") and mode != "IDENTITY" and key not in (step.stats or {}):
                raise DreamAvoidError(
                    f"The policy normalises {key!r}, but its processors have statistics only for "
                    f"{list(step.stats or {})}. Use a fine-tuned checkpoint, or build them with dataset_stats."
                )


def _trained_sizes(preprocessor: Any, states: Mapping[str, int]) -> dict[str, int]:
    """A fine-tuned config may keep its base model's padded state size; the statistics have the real one."""
    known = {key: stats for step in preprocessor.steps for key, stats in (getattr(step, "stats", None) or {}).items()}
    return {key: max(to_numpy(value).size for value in known[key].values()) for key in states if known.get(key)}
