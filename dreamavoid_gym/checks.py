"""What `dreamavoid doctor` and every benchmark look at before they run. A check returns what it found, or raises."""

import platform
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.metadata import version

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.transport import SERVERS

BENCHMARKS = ("builtin", "libero", "simplerenv", "robotwin")


@dataclass(frozen=True)
class Finding:
    name: str
    ok: bool
    detail: str


def examine(benchmark: str, policy: str | None) -> list[Finding]:
    """Check a benchmark's simulator and, if `policy` is a server, that too, so that one try shows both problems."""
    module = import_module(f"benchmarks.{benchmark}.checks")
    findings = list(_until_one_fails(module.CHECKS))
    if policy and policy.startswith(SERVERS):
        findings += _until_one_fails({"server": partial(_reach, policy, module.START_SERVER)})
    return findings


def usual_policy(benchmark: str) -> str:
    return import_module(f"benchmarks.{benchmark}.checks").USUAL_POLICY


def core_versions() -> str:
    packages = (f"{name} {version(name)}" for name in ("dreamavoid-gym", "torch", "numpy", "gymnasium", "mujoco"))
    return ", ".join([f"Python {platform.python_version()}", *packages])


def _until_one_fails(checks: Mapping[str, Callable[[], str]]) -> Iterator[Finding]:
    for name, check in checks.items():
        try:
            yield Finding(name, True, check())
        except DreamAvoidError as error:
            yield Finding(name, False, str(error))
            return


def _reach(spec: str, start_server: str) -> str:
    from dreamavoid_gym.policies.loading import load_policy
    from dreamavoid_gym.proposer.prior import samplers_of

    try:
        policy = load_policy(spec)
    except DreamAvoidError as error:
        raise DreamAvoidError(f"{error}\nStart one, or name another --policy:\n  {start_server}") from None
    getattr(policy, "close", tuple)()
    return f"{spec.partition('?')[0]} answers, and can sample by {', '.join(samplers_of(policy))}"
