"""The `dreamavoid` command. Only the subcommand that is asked for is imported, so the overview comes at once."""

import argparse
import pkgutil
import sys
from collections.abc import Sequence
from typing import Any

from dreamavoid_gym.errors import DreamAvoidError, NonFiniteActionError

COMMANDS = {
    "demo": "compare nine methods on the plug task, and film a failure avoided",
    "collect": "record demonstrations and rollouts",
    "inspect": "summarise recordings, and list what is wrong with them",
    "annotate": "label recordings with onsets, contacts and progress",
    "export": "write recordings as a LeRobot dataset",
    "train": "learn a checkpoint, in an environment or from recordings",
    "decode": "add a decoder to a checkpoint, so that reports show its dreams",
    "eval": "compare methods on one environment",
    "report": "give a run's success rates, intervals and tests",
    "diagnose": "measure a trigger's precision and recall",
    "pilot": "ask a vision-language model to foresee failures",
    "serve": "serve a policy, wrapped or not",
    "doctor": "check versions, assets, the renderer and a policy server",
}


def run_command(command: Any, args: Sequence[str] | None = None, **options: Any) -> None:
    """Parse the arguments into a dataclass and run it. What the user can mend is a message, not a traceback."""
    import tyro

    try:
        tyro.cli(command, args=args, **options).run()
    except BrokenPipeError:  # As after `| head`.
        raise SystemExit(141) from None
    except (DreamAvoidError, NonFiniteActionError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        raise SystemExit(2) from None
    except KeyboardInterrupt:
        print("Interrupted. Finished work is kept; the same command resumes.", file=sys.stderr)
        raise SystemExit(130) from None


def command_class(name: str) -> Any:
    return pkgutil.resolve_name(f"dreamavoid_gym.cli.{name}:{name.title()}")


def main(args: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if args is None else args)
    overview = argparse.ArgumentParser(
        "dreamavoid",
        description="Make a frozen robot policy fail less.",
        epilog="`dreamavoid COMMAND --help` lists a command's options.",
    )
    choices = overview.add_subparsers(title="commands", dest="name", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        choices.add_parser(name, help=summary)
    name = overview.parse_args(words[:1]).name
    run_command(command_class(name), words[1:], prog=f"dreamavoid {name}")
