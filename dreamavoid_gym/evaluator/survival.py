"""The `dreamavoid` evaluator: dream how the geometry changes along a chunk, and ask of each stretch if it is survived.

One small judge serves every stretch, so it learns where the rim is from all of them at once. With c, s and v the
chances that stretch k goes on, ends in success, and leads to success later:

    P(success) = Σₖ sₖ·Π_{j<k} cⱼ + v_last·Πₖ cₖ
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, pad

from dreamavoid_gym.evaluator.perception import PATH_FRAMES, Focus, PerceivingEvaluator
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.networks import Ensemble, mlp

GOES_ON, FAILS, SUCCEEDS = range(3)


class SurvivalEvaluator(PerceivingEvaluator):
    """With `memory`, a judge also sees the extremes of the path so far: a grip taken too high slips only later."""

    def __init__(
        self, interface: Interface, feature_size: int, geometry_size: int, memory: bool = False, **options: Any
    ) -> None:
        super().__init__(interface, feature_size, geometry_size, **options)
        self.config["memory"] = memory
        frames, bins = min(interface.replan, PATH_FRAMES), self.motion.bins
        self.focus = Focus(geometry_size)
        self.lag = nn.Linear(bins, frames, bias=False)  # How the robot follows its commands through a chunk.
        self.change = mlp(
            2 * geometry_size + self.motion.size, 160, 160, (frames + interface.action_dim) * geometry_size
        )
        with torch.no_grad():
            at_once = interpolate(torch.eye(bins)[None], frames, mode="linear")[0].T
            self.lag.weight.copy_(at_once if interface.absolute_actions else at_once.cumsum(dim=0))
            self.change.get_parameter("6.weight").mul_(0.1)
        self.judges = Ensemble(self.config["judges"], (4 if memory else 2) * geometry_size, 64, 64, 4)

    def dream(self, geometry: Tensor, motion: Tensor) -> Tensor:
        """Return the path of the geometry under a chunk, (batch, frames, geometry_size).

        Motion is nearly linear in the actions, by a Jacobian that depends on the pose and on what is held.
        So the network gives that Jacobian, and what it leaves over.
        """
        seen = torch.cat([geometry, self.focus(geometry) / 3, motion], dim=1)
        jacobian, rest = (
            self.change(seen).unflatten(1, (-1, geometry.shape[1])).tensor_split([self.interface.action_dim], 1)
        )
        return geometry[:, None] + self.lag(self.motion.commands(motion)).mT @ jacobian + rest

    def judge(self, geometry: Tensor, path: Tensor) -> tuple[Tensor, Tensor]:
        """Return logits of how each stretch ends, (batch, frames, judges, 3), and of success after it."""
        points = self.focus(torch.cat([geometry[:, None], path], dim=1))
        extremes = [points.cummin(dim=1).values, points.cummax(dim=1).values] if self.config["memory"] else []
        verdicts = self.judges(torch.cat([points[:, 1:], points.diff(dim=1), *(one[:, 1:] for one in extremes)], dim=2))
        return verdicts[..., :3], verdicts[..., 3]

    def logits(self, geometry: Tensor, motion: Tensor) -> Tensor:
        endings, later = self.judge(geometry, self.dream(geometry, motion))
        chances = endings.double().softmax(dim=3)
        reached = pad(chances[..., GOES_ON].cumprod(dim=1), (0, 0, 1, 0), value=1.0)
        success = (reached[:, :-1] * chances[..., SUCCEEDS]).sum(dim=1) + reached[:, -1] * later[:, -1].sigmoid()
        return success.logit(1e-12)


class DreamlessEvaluator(PerceivingEvaluator):
    """The control `no-dream`: the same perception, and judges that see the chunk in place of its dream."""

    def __init__(self, interface: Interface, feature_size: int, geometry_size: int, **options: Any) -> None:
        super().__init__(interface, feature_size, geometry_size, **options)
        self.focus = Focus(geometry_size)
        self.judges = Ensemble(self.config["judges"], 2 * geometry_size + self.motion.size, 96, 96, 1)

    def logits(self, geometry: Tensor, motion: Tensor) -> Tensor:
        return self.judges(torch.cat([geometry, self.focus(geometry), motion], dim=1))[..., 0]
