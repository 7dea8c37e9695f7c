"""A video checkpoint, and a latent one with a decoder, as first released. They are never made again.

Each tensor repeats its first 61 numbers, so that the archive is small.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import toys
from safetensors.torch import load_file, save_file

from dreamavoid_gym import DreamAvoidError, DreamAvoidWrapper, dream

CHUNKS = np.linspace(-1, 1, 20, dtype=np.float32).reshape(2, 5, 2)


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "stored/format-1/dreams.zip", tmp_path)
    return tmp_path


@pytest.fixture
def seen(landing):
    return landing.reset(seed=0)[0]


def decide(checkpoint, seen, method="dreamavoid"):
    policy = DreamAvoidWrapper(toys.shaky_pilot, checkpoint, method=method, trigger="always", candidates=2, redraws=0)
    policy.reset(seed=0)
    return policy.infer(seen)["dreamavoid"]


def edit(manifest, change):
    content = json.loads(manifest.read_text())
    change(content)
    manifest.write_text(json.dumps(content))


@pytest.mark.parametrize("kind", ["latent", "video"])
@pytest.mark.parametrize("method", ["da-abl", "dreamavoid"])
def test_it_dreams_and_scores_as_it_did(stored, seen, kind, method):
    with np.load(stored / "expected.npz") as expected:
        frames, scores = (expected[f"{kind} {method} {part}"] for part in ("frames", "scores"))
    np.testing.assert_allclose(dream(stored / kind, seen, CHUNKS, method)["top"][:, 12], frames.astype(int), atol=1)
    np.testing.assert_allclose(decide(stored / kind, seen, method)["scores"], scores, atol=1e-3)


@pytest.mark.parametrize("change", [{"student_steps": 0}, {"student_steps": "2"}, {"view_size": 32}, {"width": 64}])
def test_a_world_model_with_impossible_sizes_is_refused(stored, seen, change):
    edit(stored / "video/checkpoint.json", lambda content: content["models"]["world"]["config"].update(change))
    with pytest.raises(DreamAvoidError, match=r"damaged at world\.safetensors"):
        decide(stored / "video", seen)


def test_a_missing_world_model_is_named(stored, seen):
    edit(stored / "video/checkpoint.json", lambda content: content["models"].pop("world"))
    with pytest.raises(DreamAvoidError, match="no world model"):
        decide(stored / "video", seen)


def test_a_dream_that_is_not_finite_is_neither_judged_nor_shown(stored, seen):
    weights = load_file(path := stored / "video/world.safetensors")
    save_file(weights | {"spread": weights["spread"] * np.nan}, stored / "spoiled")
    (stored / "spoiled").replace(path)
    decision = decide(stored / "video", seen)
    assert not decision["intervened"]
    assert decision["fallback"].startswith("FloatingPointError")
    with pytest.raises(DreamAvoidError, match="not finite"):
        dream(stored / "video", seen, CHUNKS)


def test_another_robots_decoder_is_refused(stored, seen):
    edit(stored / "latent/decoder/checkpoint.json", lambda content: content["interface"].update(replan=4))
    with pytest.raises(DreamAvoidError, match="not this checkpoint's decoder"):
        dream(stored / "latent", seen, CHUNKS)
