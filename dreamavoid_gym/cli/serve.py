"""`dreamavoid serve`."""

import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(kw_only=True)
class Serve:
    """Serve a policy, wrapped or not, to openpi's client and to --policy ws://HOST:PORT."""

    policy: str
    """small, lerobot:REPO_OR_DIR, openpi:CONFIG:DIR, groot:REPO_OR_DIR or python:MODULE.ATTRIBUTE."""
    checkpoint: Path | None = None
    """A checkpoint folder to wrap the policy with. It also holds the small policy."""
    method: str | None = None
    """By default dreamavoid with a checkpoint, and base, the policy as it is, without."""
    host: str = "127.0.0.1"
    """Any but a loopback address needs the environment variable DREAMAVOID_TOKEN."""
    port: int = 8000
    """0 picks a free one."""
    episode_per_connection: bool = False
    """Clients connect anew for each episode, so a wrapped policy may remember what it saw earlier."""
    max_candidates: int = 64
    """The most that one request may ask for."""
    max_message_mib: int = 64
    """The size of the largest request."""

    def run(self) -> None:
        from dreamavoid_gym.serving.server import PolicyServer
        from dreamavoid_gym.transport.wire import OURS

        with PolicyServer(**vars(self)) as server:
            served = server.metadata[OURS]
            samplers = ", ".join(served["policy"]["samplers"])
            print(f"Serving {served['method']} (samplers: {samplers}) at {server.url}", file=sys.stderr)
            server.wait()
