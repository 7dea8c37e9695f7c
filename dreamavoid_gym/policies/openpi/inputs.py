"""From an environment's observation to the model's inputs, through the policy's own transforms."""

from collections.abc import Mapping
from typing import Any

import jax
from flax.traverse_util import unflatten_dict
from openpi import transforms

from dreamavoid_gym.errors import DreamAvoidError, MismatchError
from dreamavoid_gym.observation import Leaves, split_key
from dreamavoid_gym.policies.mapping import INSTRUCTION, Mapped, ObservationMap
from dreamavoid_gym.policies.openpi.checks import steps_of
from dreamavoid_gym.policies.openpi.formats import stock_format


class Inputs:
    """Transforms of the user's own get the observation as it is, or else the parts that `keys` names."""

    def __init__(
        self, transform: Any, keys: Mapping[str, str] | None, instruction: str | None, layout: str | None
    ) -> None:
        if layout not in (None, "hwc", "chw"):
            raise DreamAvoidError(f"layout must be hwc or chw, not {layout!r}.")
        self._transform, self._keys, self._instruction = transform, keys or {}, instruction
        steps = steps_of(transform)
        prompts = [step for step in steps if isinstance(step, transforms.InjectDefaultPrompt)]
        self._reader = next(step for step in steps if step not in prompts)
        self._needs_instruction = all(step.prompt is None for step in prompts)
        self.format = stock_format(steps)
        self._layout = self.format.layout if self.format else layout
        self._stock_map = self.format and self._map(self.format.cameras, self.format.states, self.format.optional)

    def __call__(self, raw: Any) -> dict[str, Any]:
        own = self._in_own_format(raw)
        try:
            return self._transform(jax.tree.map(lambda leaf: leaf, own))  # Transforms write into their dicts.
        except Exception as error:
            seen = Leaves.of(own)
            shapes = {".".join(key): array.shape for key, array in (seen.images | seen.vectors).items()}
            raise MismatchError(
                f"The policy's input transforms raised {error!r}.\nThey begin with {self._reader}.\n"
                f"They were given {shapes} and the texts {['.'.join(key) for key in seen.texts]}.\n"
                "Name each of their inputs with keys={POLICY_KEY: ENV_KEY}, or SPEC?keys.POLICY_KEY=ENV_KEY on the "
                "command line. Add layout=chw if they take channels first, and instruction= if there is no prompt."
            ) from error

    def _in_own_format(self, raw: Any) -> Any:
        if self._keys or (self.format and not self.format.describes(raw)):
            return self._packed((self._stock_map or self._map_of_keys(raw))(raw))
        if not isinstance(raw, Mapping) or ("prompt" in raw and self._instruction is None):
            return raw
        return {**raw, **self._prompt(self._instruction or Leaves.of(raw).instruction)}

    def _map_of_keys(self, raw: Any) -> ObservationMap:
        """A key that is fed from an image is a camera, and any other a state."""
        endings = {image[start:] for image in Leaves.of(raw).images for start in range(len(image))}
        cameras = tuple(key for key, source in self._keys.items() if split_key(source) in endings)
        return self._map(cameras, {key: None for key in self._keys if key not in (*cameras, INSTRUCTION)}, ())

    def _map(self, cameras: tuple[str, ...], states: dict[str, Any], optional: tuple[str, ...]) -> ObservationMap:
        return ObservationMap(
            cameras, states, self._keys, self._instruction, optional=optional, needs_instruction=self._needs_instruction
        )

    def _packed(self, mapped: Mapped) -> dict[str, Any]:
        axes = (2, 0, 1) if self._layout == "chw" else (0, 1, 2)
        flat = {key: image.transpose(axes) for key, image in mapped.cameras.items()} | mapped.states
        # One transform reads data["images"]["top"], and another data["images.top"].
        return flat | unflatten_dict(flat, sep=".") | self._prompt(mapped.instruction)

    def _prompt(self, text: str) -> dict[str, str]:
        """Without text, openpi falls back on the policy's default prompt."""
        return {"prompt": text} if text or self._instruction is not None else {}
