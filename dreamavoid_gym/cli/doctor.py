"""`dreamavoid doctor`."""

import json
import sys
import textwrap
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass
from typing import Annotated

import tyro

from dreamavoid_gym.methods import check_name


@dataclass
class Doctor:
    """Check versions, assets, the renderer and the policy server, as every benchmark does before it runs."""

    benchmark: Annotated[tyro.conf.Positional[str | None], tyro.conf.arg(metavar="BENCHMARK")] = None
    """builtin, libero, simplerenv or robotwin. Without one, all are listed, and only builtin must pass."""
    policy: str | None = None
    """The server to look for; by default the named benchmark's usual one."""
    json: tyro.conf.FlagCreatePairsOff[bool] = False
    """Print JSON."""

    def run(self) -> None:
        from dreamavoid_gym.checks import BENCHMARKS, SERVERS, core_versions, examine, usual_policy

        needed = check_name("benchmark", self.benchmark or "builtin", BENCHMARKS)
        if self.policy and not self.policy.startswith(SERVERS):
            print(f"Note: {self.policy} is not checked. A server starts with {', '.join(SERVERS)}.", file=sys.stderr)
        with redirect_stdout(sys.stderr):  # Simulators print as they load.
            found = {
                name: examine(name, self.policy or usual_policy(name) if name == needed else None)
                for name in ([needed] if self.benchmark else BENCHMARKS)
            }
        if self.json:
            print(json.dumps({name: list(map(asdict, findings)) for name, findings in found.items()}, indent=1))
        else:
            print(core_versions())
            for name, findings in found.items():
                print(f"\n{name}")
                for finding in findings:
                    detail = textwrap.indent(finding.detail, " " * 8).lstrip()
                    print(f"  {'ok   ' if finding.ok else 'FAIL '} {finding.name}: {detail}")
        if not all(finding.ok for finding in found[needed]):
            raise SystemExit(1)
