"""Reading a rig's TOML file. An unknown key is refused, since a misspelt limit would silently not apply."""

import re
import sys
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

from dreamavoid_gym.errors import DreamAvoidError
from dreamavoid_gym.methods import check_name
from real.config import ArmConfig, CameraConfig, Control, RigConfig

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

EXAMPLE = Path(__file__).with_name("rig.toml")
MAX_CHARACTERS = 16_000  # The parser takes quadratic time on a long dotted key.


def load_config(path: str | Path) -> RigConfig:
    try:
        content = _parse(_read(Path(path).expanduser()))
        for section in content:
            check_name("section", section, ("arms", "cameras", "control"))
        arms, cameras = (_table(name, content.get(name, {})) for name in ("arms", "cameras"))
        return RigConfig(
            {side: _build(ArmConfig, f"arms.{side}", table) for side, table in arms.items()},
            {name: _build(CameraConfig, f"cameras.{name}", table) for name, table in cameras.items()},
            _build(Control, "control", content.get("control", {})),
        )
    except UnicodeDecodeError as error:
        raise DreamAvoidError(f"Cannot use {path}: it is not UTF-8 text. Save it as UTF-8.") from error
    except RecursionError as error:
        raise DreamAvoidError(f"Cannot use {path}: it is nested too deeply.") from error
    except (OSError, ValueError, DreamAvoidError) as error:
        raise DreamAvoidError(f"Cannot use {path}: {error}") from error


def _read(path: Path) -> str:
    with path.open(encoding="utf-8-sig") as file:
        text = file.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise DreamAvoidError(f"it has over {MAX_CHARACTERS:,} characters, so it is no rig's config.")
    return text


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # Quoted, a no-break space or a curly quote from a word processor can be seen.
        lines = [ascii(text.split("\n")[int(number) - 1]) for number in re.findall(r"at line (\d+),", str(error))[-1:]]
        raise DreamAvoidError(": ".join([f"it is not TOML. {error}", *lines])) from error


def _table(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise DreamAvoidError(f"{name} must be a section, [{name}], as in {EXAMPLE}.")
    return value


def _build(kind: Any, name: str, value: Any) -> Any:
    table = _table(name, value)
    try:
        for key in table:
            check_name("key", key, [each.name for each in fields(kind)])
        if missing := [each.name for each in fields(kind) if each.default is MISSING and each.name not in table]:
            raise DreamAvoidError(f"add {' and '.join(missing)}.")
        return kind(**table)
    except DreamAvoidError as error:
        raise DreamAvoidError(f"in [{name}]: {error}") from error
