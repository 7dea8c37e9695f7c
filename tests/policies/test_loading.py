import sys

import pytest

from dreamavoid_gym import DreamAvoidError, adapt, load_policy


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("pi05", "choose small, lerobot:"),
        ("lerobot:", "choose small, lerobot:"),
        ("lerobot:x?replan=soon", "replan must be a number"),
        ("lerobot:x?speed=1", r"Unknown options \['speed'\].*device"),
        ("lerobot:x?keys=front", "keys.POLICY_KEY=ENV_KEY"),
        ("python:toys.still_pilot?replan=2", "takes no options"),
        ("lerobot:x", r"pip install '\.\[lerobot\]'"),
    ],
)
def test_a_bad_spec_says_what_would_work(spec, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "lerobot", None)
    with pytest.raises(DreamAvoidError, match=message):
        load_policy(spec)


def test_adapt_refuses_what_belongs_to_no_known_library():
    with pytest.raises(DreamAvoidError, match="no policy adapter for object"):
        adapt(object())
