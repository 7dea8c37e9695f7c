"""The `dreamavoid` command."""

import sys
from collections.abc import Sequence
from typing import Any

import tyro

from dreamavoid_gym.cli.annotate import Annotate
from dreamavoid_gym.cli.collect import Collect
from dreamavoid_gym.cli.decode import Decode
from dreamavoid_gym.cli.demo import Demo
from dreamavoid_gym.cli.diagnose import Diagnose
from dreamavoid_gym.cli.doctor import Doctor
from dreamavoid_gym.cli.eval import Eval
from dreamavoid_gym.cli.export import Export
from dreamavoid_gym.cli.inspect import Inspect
from dreamavoid_gym.cli.pilot import Pilot
from dreamavoid_gym.cli.report import Report
from dreamavoid_gym.cli.serve import Serve
from dreamavoid_gym.cli.train import Train
from dreamavoid_gym.errors import DreamAvoidError, NonFiniteActionError


def run_command(command: Any, args: Sequence[str] | None = None, **options: Any) -> None:
    """Parse the arguments into a dataclass and run it. What the user can mend is a message, not a traceback."""
    try:
        tyro.cli(command, args=args, **options).run()
    except (DreamAvoidError, NonFiniteActionError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from None
    except KeyboardInterrupt:
        print("Interrupted. Finished work is kept; the same command resumes.", file=sys.stderr)
        raise SystemExit(130) from None


def main(args: Sequence[str] | None = None) -> None:
    description = "Make a frozen robot policy fail less."
    commands = Demo | Collect | Inspect | Annotate | Export | Train | Decode | Eval | Report | Diagnose | Pilot
    run_command(commands | Serve | Doctor, args, prog="dreamavoid", description=description)
