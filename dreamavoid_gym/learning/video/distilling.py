"""Self Forcing (Huang et al., 2025): a causal student with a few steps, from the bidirectional teacher."""

import copy
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss
from tqdm import tqdm

from dreamavoid_gym.dreams.sampling import BLOCKS, Rollout, noised, roll_out, student_stops, trajectory
from dreamavoid_gym.dreams.transformer import Scene, VideoTransformer
from dreamavoid_gym.learning.fit import Trainer, draw
from dreamavoid_gym.learning.video.teaching import BATCH, Lessons, denoising_error, latent_error

_TRAJECTORIES_A_STEP = 6
_CRITIC_BATCHES = 4  # For each of the student's: the critic must keep up with what the student dreams.
_MATCHING_BATCH = 16


def warm_up(trainer: Trainer, lessons: Lessons, steps: int) -> None:
    """Regress the student onto the ends of the teacher's ODE, with the teacher's frames as its past."""
    world, stops = lessons.world, student_stops(lessons.world.size.student_steps)
    world.student.load_state_dict(world.teacher.state_dict())

    @cache  # A resumed run that is past this stage needs none.
    def trajectories() -> tuple[Tensor, Tensor]:
        with torch.random.fork_rng():
            trainer.reseed("trajectories")
            clips = lessons.draw(_TRAJECTORIES_A_STEP * steps)
            batches = tqdm(clips.split(BATCH), f"{trainer.name}: trajectories", unit="batch", leave=False)
            return clips, torch.cat([_kept_states(lessons, rows, stops) for rows in batches], dim=1)

    def loss() -> Tensor:
        clips, paths = trajectories()
        rows, errors = draw(len(clips), BATCH), []
        rollout, path = Rollout(world.student, lessons.scene(clips[rows])), paths[:, rows].to(world.spread.device)
        with lessons.precision():
            for block, stop in zip(BLOCKS, draw(len(stops), len(BLOCKS)).tolist(), strict=True):
                errors.append(latent_error(rollout.denoise(path[stop][:, block], stops[stop]), path[-1][:, block]))
                rollout.finish(path[-1][:, block])
        return torch.cat(errors).mean()

    trainer.fit("warm-up", world.student, loss, steps, lessons.rate / 5)


def match_distributions(trainer: Trainer, lessons: Lessons, steps: int) -> None:
    """Let the student dream from its own past, and draw those dreams towards the teacher's distribution."""
    world, stops = lessons.world, student_stops(lessons.world.size.student_steps)
    critic = copy.deepcopy(world.teacher).requires_grad_(True)

    def own_dreams(count: int) -> tuple[Scene, Tensor]:
        scene, last = lessons.scene(rows := lessons.draw(count)), int(draw(len(stops), 1))
        noises = torch.randn(last + 1, *lessons.change(rows).shape, device=world.spread.device)
        return scene, roll_out(world.student, scene, noises, stops[: last + 1])

    def loss() -> Tensor:
        # Autocast's cache would hand weights that it cast without a gradient to the passes that need one.
        with lessons.precision(cache=False):
            with torch.no_grad():
                seen = own_dreams(_CRITIC_BATCHES * _MATCHING_BATCH)
            matching = matching_loss(world.teacher, critic, *own_dreams(_MATCHING_BATCH))
            return matching + denoising_error(critic, *seen).mean()

    trainer.fit("distribution matching", nn.ModuleList([world.student, critic]), loss, steps, lessons.rate / 100)


def matching_loss(teacher: VideoTransformer, critic: VideoTransformer, scene: Scene, dreams: Tensor) -> Tensor:
    """Return a loss whose gradient is that of KL(student ‖ teacher): the critic's denoising less the teacher's."""
    with torch.no_grad():
        level = torch.empty(len(dreams), device=dreams.device).uniform_(0.02, 0.98)
        noisy = noised(dreams, torch.randn_like(dreams), level)
        real, fake = teacher.at_once(scene, noisy, level), critic.at_once(scene, noisy, level)
        gradient = (fake - real) / (dreams - real).abs().mean(dim=(1, 2, 3), keepdim=True).clamp(min=1e-6)
    return mse_loss(dreams, (dreams - gradient).detach()) / 2


@torch.no_grad()
def _kept_states(lessons: Lessons, rows: Tensor, stops: list[int]) -> Tensor:
    """Return the teacher's frames at each stop and at the end, (stops + 1, clips, 12, tokens, channels)."""
    with lessons.precision():
        path = list(trajectory(lessons.world.teacher, lessons.scene(rows), torch.randn_like(lessons.change(rows))))
    return torch.stack([path[stop] for stop in [*stops, -1]]).cpu()
