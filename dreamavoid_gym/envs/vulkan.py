"""Starting a Vulkan renderer in another process, because a bad driver can crash the one that opens it."""

import subprocess
import sys

from dreamavoid_gym.errors import DreamAvoidError

_SECONDS = 60


def probe(code: str, hint: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-W", "ignore", "-c", code]
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=_SECONDS)
    except subprocess.TimeoutExpired:
        raise DreamAvoidError(f"Vulkan did not start within {_SECONDS} s. {hint}") from None
