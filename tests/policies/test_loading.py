import sys

import pytest

from dreamavoid_gym import DreamAvoidError, adapt, load_policy
from dreamavoid_gym.policies.loading import with_replan


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("pi05", "choose small, lerobot:"),
        ("lerobot:", "choose small, lerobot:"),
        ("lerobot:x?replan=soon", "replan must be a number"),
        ("lerobot:x?speed=1", r"Unknown options \['speed'\].*device"),
        ("lerobot:x?keys=front", "keys.POLICY_KEY=ENV_KEY"),
        ("python:toys.still_pilot?replan=2", "takes no options"),
        ("lerobot:x", r"`pip install 'lerobot\[.*\]==0.7.1'`, or in a clone, `pip install '\.\[lerobot\]'`.*3.12"),
    ],
)
def test_a_bad_spec_says_what_would_work(spec, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "lerobot", None)
    with pytest.raises(DreamAvoidError, match=message):
        load_policy(spec)


def test_a_protocols_replan_is_added_only_where_a_spec_can_take_it_and_has_none():
    assert with_replan("ws://gpu:1?timeout=9", 4) == "ws://gpu:1?timeout=9&replan=4"
    assert with_replan("lerobot:x", 4) == "lerobot:x?replan=4"
    for spec in ("ws://gpu:1?replan=2", "small", "python:toys.still_pilot"):
        assert with_replan(spec, 4) == spec


def test_adapt_refuses_what_belongs_to_no_known_library():
    with pytest.raises(DreamAvoidError, match="no policy adapter for object"):
        adapt(object())
