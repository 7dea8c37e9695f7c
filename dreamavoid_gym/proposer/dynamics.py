"""Euler steps from noise (t = 1) to actions (t = 0), with v = noise − action, Δ = 1/K and z ~ N(0, I)."""

import math
from collections.abc import Callable

from torch import Tensor

Velocity = Callable[[Tensor, float], Tensor]
Dynamics = Callable[[Tensor, Tensor, float, float, Tensor, Tensor], Tensor]


def constant_noise(x: Tensor, v: Tensor, time: float, delta: float, level: Tensor, z: Tensor) -> Tensor:
    """The paper's SDE, x − Δ·v + σ·√Δ·z. It widens the policy's distribution."""
    return x - delta * v + level * math.sqrt(delta) * z


def marginal_preserving(x: Tensor, v: Tensor, time: float, delta: float, level: Tensor, z: Tensor) -> Tensor:
    """x − Δ·[v + σₜ²/(2t)·(x + (1−t)·v)] + σₜ·√Δ·z with σₜ = a·√(t/(1−t)), whose marginals are the ODE's.

    σₜ has a pole at t = 1, so the first step uses Δ in place of 1 − t.
    """
    sigma = level * math.sqrt(time / max(1 - time, delta))
    return x - delta * (v + sigma**2 / (2 * time) * (x + (1 - time) * v)) + sigma * math.sqrt(delta) * z


SAMPLERS: dict[str, Dynamics | None] = {"sde": marginal_preserving, "constant-sde": constant_noise, "ode": None}


def integrate(velocity: Velocity, x: Tensor, steps: int, sde: tuple[Dynamics, Tensor, Tensor] | None = None) -> Tensor:
    """Carry the batch `x` to t = 0 along the ODE, or along `sde` = (dynamics, level per row, z per step).

    A row whose level is zero follows the ODE, so the base chunk can share a batch with the candidates.
    """
    delta = 1 / steps
    for step in range(steps):
        time = 1 - step / steps
        v = velocity(x, time)
        if sde is None:
            x = x - delta * v
        else:
            dynamics, levels, noise = sde
            x = dynamics(x, v, time, delta, levels.view(-1, *[1] * (x.ndim - 1)), noise[step])
    return x
