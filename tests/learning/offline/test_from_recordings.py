import json
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import toys

from dreamavoid_gym import Checkpoint, DreamAvoidError, DreamAvoidWrapper
from dreamavoid_gym.cli.main import main
from dreamavoid_gym.data.annotation.labels import Times
from dreamavoid_gym.data.annotation.store import Entry, Store
from dreamavoid_gym.data.dataset import open_dataset
from dreamavoid_gym.data.episode import Episode
from dreamavoid_gym.learning import fit
from dreamavoid_gym.learning.offline import cache
from dreamavoid_gym.learning.offline.options import Recordings
from dreamavoid_gym.learning.offline_pipeline import train_from_recordings
from dreamavoid_gym.learning.recipe import Recipe
from dreamavoid_gym.trigger import encoders

TINY = Recipe(encoder="small", encoder_steps=2, trigger_steps=2, evaluator_steps=2, perception_steps=2, rivals="")


def train(data, out, recipe=TINY, **options):
    return train_from_recordings(Recordings((str(data),), **options), out, recipe)


def weights(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.safetensors")}


def cached(out, kind="*"):
    return {path: path.stat().st_mtime_ns for path in out.glob(f"cache/{kind}-*/*.bin")}


def test_recordings_alone_teach_a_policy_with_longer_chunks_to_fail_less(landings, tmp_path, landing, roll, capsys):
    steps = ["--encoder-steps=10", "--trigger-steps=60", "--evaluator-steps=120", "--perception-steps=150"]
    small = ["--encoder=small", "--rivals=", "--dream-frames=1", "--dream-episodes=2"]
    main(["train", "--data", str(landings), "--out", str(tmp_path), *steps, *small])
    assert "has not met base" in capsys.readouterr().err
    checkpoint = Checkpoint.load(tmp_path / "checkpoint")
    assert checkpoint.interface.replan < toys.HORIZON
    assert not checkpoint.interface.absolute_actions
    assert json.loads((checkpoint.folder / "checkpoint.json").read_text())["validation"]["met_base"] is False
    policies = (DreamAvoidWrapper(toys.shaky_pilot, checkpoint, method=name) for name in ("base", "dreamavoid"))
    base, ours = (sum(not roll(one, landing, seed)[2]["is_success"] for seed in range(50)) for one in policies)
    assert base > 15
    assert ours < base / 2


def test_successes_alone_give_da_vanilla_and_a_dreamavoid_that_stands_aside(few, tmp_path, landing, roll):
    for path in few.glob("*.npz"):
        if not Episode.load(path).success:
            path.unlink()
    checkpoint = train(few, tmp_path / "out")
    with pytest.warns(UserWarning, match="hold no failure"):
        ours = DreamAvoidWrapper(toys.shaky_pilot, checkpoint)
    base = DreamAvoidWrapper(toys.shaky_pilot, checkpoint, method="base")
    np.testing.assert_array_equal(roll(ours, landing, 0)[0], roll(base, landing, 0)[0])
    _, decisions, _ = roll(
        DreamAvoidWrapper(toys.shaky_pilot, checkpoint, method="da-vanilla", threshold=0), landing, 0
    )
    assert sum(decision["intervened"] for decision in decisions) == 1


def test_an_interrupted_run_encodes_nothing_twice_and_ends_with_the_same_weights(few, tmp_path, monkeypatch):
    recipe = replace(TINY, rivals="da-abl,gpc-rank,no-dream")
    unbroken, out, calls = train(few, tmp_path / "unbroken", recipe), tmp_path / "broken", []

    def stopping(function):
        def call(*arguments):
            calls.append(function)
            if calls.count(function) == 6:
                raise KeyboardInterrupt
            return function(*arguments)

        return call

    monkeypatch.setattr(fit, "SNAPSHOT_SECONDS", 0)
    monkeypatch.setattr(fit, "_save", stopping(fit._save))
    monkeypatch.setattr(cache, "whole", stopping(cache.whole))
    for _ in range(2):
        kept = cached(out)
        with pytest.raises(KeyboardInterrupt):
            train(few, out, recipe)
    assert len(kept) == 5
    short, zeroed, *_ = (path for path in cached(out) if path not in kept)
    short.write_bytes(b"cut short")
    zeroed.write_bytes(bytes(zeroed.stat().st_size))
    assert weights(train(few, out, recipe)) == weights(unbroken)
    assert kept.items() < cached(out).items()
    with pytest.warns(UserWarning, match="did not clearly tell"):
        DreamAvoidWrapper(toys.shaky_pilot, unbroken)


def test_changed_images_or_labels_are_neither_resumed_nor_served_from_the_cache(few, tmp_path):
    out = tmp_path / "out"
    train(few, out)
    for path in cached(out):  # As earlier releases wrote them, with no checksum.
        path.write_bytes(path.read_bytes()[:-4])
    features, views = cached(out, "features"), cached(out, "views")

    Store(tmp_path / "labels", open_dataset(few)).write("onsets", 0, Entry(Times.before(np.array([5.0]), 2, "me"), {}))
    with pytest.raises(DreamAvoidError, match=r"labels was .* --cache"):
        train(few, out, labels=tmp_path / "labels")
    train(few, tmp_path / "relabelled", labels=tmp_path / "labels", cache=out / "cache")
    assert cached(out, "features") == features
    assert len(cached(out, "views")) == len(views) + 1

    episode = Episode.load(path := max(few.glob("*.npz")))
    replace(episode, images={"top": 255 - episode.images["top"]}).save(path)
    with pytest.raises(DreamAvoidError, match="recordings was"):
        train(few, out)
    assert weights(train(few, tmp_path / "shared", cache=out / "cache")) == weights(train(few, tmp_path / "fresh"))


def test_a_run_that_fitted_nothing_does_not_hold_its_folder(few, tmp_path, monkeypatch):
    monkeypatch.setattr(encoders, "_pretrained", Mock(side_effect=DreamAvoidError("no network")))
    with pytest.raises(DreamAvoidError, match="no network"):
        train(few, tmp_path / "out", replace(TINY, encoder="auto"))
    assert weights(train(few, tmp_path / "out"))


def test_the_window_outlasts_early_onsets_and_a_stage_that_never_comes_is_refused(few, tmp_path):
    for name, contacts in {"early": [19.0], "unreached": [19.0, np.inf]}.items():
        store = Store(tmp_path / name, open_dataset(few))
        for row in range(10):
            store.write("onsets", row, Entry(Times.before(np.array(contacts), 18, "me"), {}))
    assert Checkpoint.load(train(few, tmp_path / "out", labels=tmp_path / "early")).settings.window_steps > 18
    with pytest.raises(DreamAvoidError, match="stage 2 in no episode"):
        train(few, tmp_path / "other", labels=tmp_path / "unreached")


def test_a_camera_is_renamed_for_the_robot_and_a_misfit_says_how_to_mend_it(few, tmp_path, landing):
    checkpoint = train(few, tmp_path / "out", replace(TINY, replan=6), cameras="top=front")
    policy, (observation, _) = DreamAvoidWrapper(toys.still_pilot, checkpoint, method="base"), landing.reset(seed=0)
    with pytest.raises(DreamAvoidError, match=r"'front'.*'top'.*--cameras RECORDED=LIVE"):
        policy(observation)
    with pytest.raises(DreamAvoidError, match=r"\[16, 32\]\}\.$"):  # Renaming would not mend a size.
        policy(observation | {"pixels": {"front": observation["pixels"]["top"][:16]}})
    with pytest.raises(DreamAvoidError, match=r"\(6, 2\).*\(5, 2\).*--replan"):
        policy(observation | {"pixels": {"front": observation["pixels"]["top"]}})


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "Give either --env"),
        (["--env=x", "--data=x"], "Give either --env"),
        (["--env=x", "--labels=x"], "with --data takes --labels"),
        (["--data=x", "--rollouts=3"], "with --env takes --rollouts"),
        (["--data=x", "--policy=python:a.b"], "with --env takes --policy"),
        (["--data=x", "--held-out=0"], "--held-out must be"),
        (["--data=x", "--cameras=a=c,b=c"], "each camera once"),
    ],
)
def test_flags_that_do_not_fit_are_refused(flags, message, tmp_path, capsys):
    with pytest.raises(SystemExit):
        main(["train", *flags, "--out", str(tmp_path / "out")])
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
