import sys

import pytest

from dreamavoid_gym import load_policy
from dreamavoid_gym.errors import DreamAvoidError


def test_without_openpi_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "openpi.policies.policy_config", None)
    with pytest.raises(DreamAvoidError, match="uv sync"):
        load_policy("openpi:pi05_aloha:checkpoints/pi05_base")
