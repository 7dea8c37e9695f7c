from dataclasses import replace

import numpy as np
import pytest
import torch

from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.dreams.clip import frame_offsets
from dreamavoid_gym.dreams.sampling import BLOCKS, Rollout
from dreamavoid_gym.dreams.tiles import tile, untile
from dreamavoid_gym.dreams.video import VideoWorld
from dreamavoid_gym.interface import Interface
from dreamavoid_gym.learning.video.distilling import matching_loss
from dreamavoid_gym.learning.video.footage import Footage

INTERFACE = Interface({"a": [16, 16], "b": [16, 16], "c": [16, 16]}, 2, [-1, -1], [1, 1], 24, 24, False)
RNG = np.random.default_rng(0)
IMAGES, STATES, CHUNKS = (
    list(RNG.integers(255, size=(3, 1, 16, 16, 3), dtype=np.uint8)),
    np.ones((1, 2)),
    RNG.normal(size=(3, 24, 2)),
)


def made(**size):
    torch.manual_seed(0)
    world = VideoWorld(INTERFACE, **{"view_size": 64, "patch": 0, "width": 32, "layers": 2, "student_steps": 4} | size)
    for network in (world.teacher, world.student):
        torch.nn.init.normal_(network.out.weight)
    return world.eval().requires_grad_(False)


@pytest.fixture(scope="module")
def world():
    return made()


def scene_of(world, chunks):
    return world.scene(torch.ones(1, 1, 48), torch.ones(1, 2), torch.tensor(chunks).float())


def test_views_are_tiled_main_left_right_and_black():
    views = np.arange(1, 4, dtype=np.uint8)[:, None, None, None] * np.ones((3, 2, 4, 3), np.uint8)
    assert tile(views)[::2, ::4, 0].tolist() == [[1, 2], [3, 0]]
    assert np.array_equal(untile(tile(views), 3), views)


@pytest.mark.parametrize("replan", [1, 5, 12, 24, 25, 50])
def test_thirteen_frames_cover_the_chunk(replan):
    offsets = frame_offsets(replan)
    assert (len(offsets), offsets[0], offsets[-1]) == (13, 0, replan)


def test_only_the_teacher_looks_ahead(world):
    chunks = CHUNKS[[0, 0]]
    chunks[1, 16:] += 1
    student, teacher = (world.sample(scene_of(world, chunks), one).diff(dim=0).abs().amax((0, 2, 3)) for one in (0, 1))
    assert (student > 1e-4).tolist() == [False] * 9 + [True] * 4
    assert (teacher > 1e-4).tolist() == [False] + [True] * 12


def test_the_cache_holds_what_a_pass_over_the_finished_frames_gives(world):
    scene, frames, noisy = scene_of(world, CHUNKS), torch.randn(3, 12, 1, 48), torch.randn(3, 4, 1, 48)
    rollout, cache = Rollout(world.student, scene), {}
    world.student(scene, 0 * noisy[:, :1], torch.zeros(1, 1), 0, cache, clean=1)
    for block in BLOCKS:
        rollout.denoise(torch.randn_like(noisy), 0)
        plain = world.student(scene, noisy, torch.full((1, 4), 0.6), block.start + 1, cache)
        assert torch.allclose(rollout.denoise(noisy, 14), plain, atol=1e-3)
        rollout.finish(frames[:, block])
        world.student(scene, frames[:, block], torch.zeros(1, 4), block.start + 1, cache, clean=4)


def test_candidates_share_one_batch_and_one_noise(world):
    batches = []
    with world.student.register_forward_hook(lambda _, __, output: batches.append(len(output))):
        together = world.dream(IMAGES, STATES, CHUNKS)
    assert batches == [3] * 4 * len(BLOCKS)
    assert [(each.shape, each.dtype) for each in together] == [((3, 13, 64, 64, 3), np.uint8)] * 3
    alone = world.dream(IMAGES, STATES, CHUNKS[2:], [12])
    assert np.abs(alone[1][0, 0].astype(int) - together[1][2, 12]).max() <= 1


def test_drawing_in_batches_gives_the_pictures_that_training_sees(world):
    latents = torch.randn(19, 1, 48)
    exact = (127.5 * world.codec.decode(latents) + 127.5).clamp(0, 255).numpy()
    assert np.abs(world.codec.draw(latents) - exact).max() < 0.51


def test_the_teacher_takes_35_steps_to_what_it_predicts(world):
    guesses = []
    with world.teacher.register_forward_hook(lambda _, __, output: guesses.append(output[:, 1:])):
        latents = world.sample(scene_of(world, CHUNKS), teacher=True)
    assert len(guesses) == 35
    assert torch.allclose(latents[:, 1:] - 1, guesses[-1], atol=1e-3)


def test_matching_moves_dreams_from_the_critics_guess_to_the_teachers():
    class Says(float):
        def at_once(self, scene, noisy, level):
            return torch.full_like(noisy, self)

    for critic, direction in [(-1, 1), (1, 0), (3, -1)]:
        dreams = torch.zeros(2, 12, 1, 4, requires_grad=True)
        matching_loss(Says(1), Says(critic), None, dreams).backward()
        assert (-dreams.grad.sign() == direction).all()


def test_the_larger_presets_have_a_token_for_each_patch_of_the_tiled_picture():
    world = made(view_size=16, patch=16)
    assert (world.codec.tokens, world.codec.channels) == (4, 16)
    assert [each.shape for each in world.dream(IMAGES, STATES, CHUNKS[:1], [0, 12])] == [(1, 2, 16, 16, 3)] * 3


def test_a_clip_knows_its_missing_frames_and_the_plan_that_did_not_finish():
    steps, plans = np.array([0, 6, 12, 18, 24, 27]), np.arange(96.0).reshape(2, 24, 2)
    unused = dict.fromkeys(
        ["seed", "success", "instruction", "progress", "failed", "contacts", "geometry", "intervened"]
    )
    episode = Episode(
        states=np.zeros((28, 2)),
        actions=plans.reshape(48, 2)[:27],
        frame_steps=steps,
        images={"a": np.zeros((6, 16, 16, 3), np.uint8)},
        plan_steps=np.array([0, 24]),
        plans=plans,
        **unused,
    )
    footage = Footage.read([episode, episode], replace(INTERFACE, cameras={"a": [16, 16]}), 16)
    assert footage.chunk[:5, -1, 0].tolist() == [46, 58, 70, 82, 94]
    assert footage.before[5].tolist() == [6, 6, 6, 7, 7, 7, 8, 8, 8, 9, 9, 9, 10]
    assert footage.between[0, :4].tolist() == pytest.approx([0, 1 / 3, 2 / 3, 0])
    assert footage.after[4].tolist() == [4] + [5] * 12
