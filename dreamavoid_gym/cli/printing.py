"""Printing users' text."""

import sys


def show(text: str) -> None:
    """Print `text`, spelling out the letters that the terminal's encoding lacks."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
