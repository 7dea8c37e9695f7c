"""`Pi0` in JAX, split into two compiled functions: one runs once, and one at every step."""

from collections.abc import Callable
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import jax
import jax.numpy as jnp
import numpy as np
import torch
from flax import nnx
from openpi.models.model import Observation, preprocess_observation
from openpi.models.pi0 import make_attn_mask
from torch import Tensor

from dreamavoid_gym.policies.openpi.prefix import Prefix
from dreamavoid_gym.policies.shared_prefix import side_by_side

_NETWORKS: "WeakKeyDictionary[Any, JaxNetwork]" = WeakKeyDictionary()


def jax_network_of(policy: Any) -> "JaxNetwork":
    """Compiling takes long, so all wrappers of one policy share the result."""
    if policy not in _NETWORKS:
        _NETWORKS[policy] = JaxNetwork(policy._model)
    return _NETWORKS[policy]


class JaxNetwork:
    """The step is compiled once for each number of candidates. Time is an argument, so it needs no more."""

    def __init__(self, model: Any) -> None:
        self.noise_shape = (model.action_horizon, model.action_dim)
        graph, self._weights = nnx.split(model)

        def compiled(function: Callable[..., Any]) -> Any:
            return jax.jit(lambda weights, *arguments: function(nnx.merge(graph, weights), *arguments))

        self._read, self._step = compiled(_read), compiled(_step)

    def encode(self, inputs: dict[str, Any]) -> Prefix:
        observation = Observation.from_dict(jax.tree.map(lambda leaf: jnp.asarray(leaf)[None], inputs))
        observation, keys_and_values, *masks = self._read(self._weights, observation)
        valid, suffix_mask = (torch.from_numpy(np.array(mask)) for mask in masks)

        @cache
        def layout(count: int) -> tuple[Any, Any]:
            mask, positions = side_by_side(valid, suffix_mask, count)
            return jnp.asarray(mask.numpy()), jnp.asarray(positions.numpy())

        return Prefix(np.array(observation.state)[0], observation, keys_and_values, layout)

    def velocity(self, prefix: Prefix, x: Tensor, time: float) -> Tensor:
        # Given a lone time, XLA reorders the products in the time embedding, which moves actions by 2e-5.
        times = np.full(max(len(x), 2), time, dtype=np.float32)
        arguments = prefix.observation, prefix.cache, *prefix.layout(len(x)), x.numpy(), times
        return torch.from_numpy(np.array(self._step(self._weights, *arguments), dtype=np.float32))


def _read(model: Any, observation: Any) -> tuple[Any, ...]:
    observation = preprocess_observation(None, observation, train=False)
    tokens, valid, blocks = model.embed_prefix(observation)
    mask, positions = make_attn_mask(valid, blocks), jnp.cumsum(valid, axis=1) - 1
    _, keys_and_values = model.PaliGemma.llm([tokens, None], mask=mask, positions=positions)
    suffix = model.embed_suffix(observation, jnp.zeros((1, model.action_horizon, model.action_dim)), jnp.ones(1))
    return observation, keys_and_values, valid, make_attn_mask(*suffix[1:3])


def _step(model: Any, observation: Any, keys_and_values: Any, mask: Any, positions: Any, x: Any, times: Any) -> Any:
    # The compiler drops whatever of the repeated observation is not read, which is all but π0's state.
    rows = jax.tree.map(lambda leaf: jnp.broadcast_to(leaf, (len(times), *leaf.shape[1:])), (observation, x))
    tokens, _, _, condition = model.embed_suffix(*rows, times)
    tokens = tokens[: len(x)]
    (_, hidden), _ = model.PaliGemma.llm(
        [None, tokens.reshape(1, -1, tokens.shape[2])],
        mask=mask,
        positions=positions,
        kv_cache=keys_and_values,
        adarms_cond=[None, None if condition is None else condition[:1]],
    )
    return model.action_out_proj(hidden.reshape(tokens.shape)[:, -x.shape[1] :])
