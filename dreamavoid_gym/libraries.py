"""Importing another project's library, with an error that says what to install."""

import importlib
import shlex
from collections.abc import Mapping
from importlib import metadata
from types import ModuleType

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from dreamavoid_gym.errors import DreamAvoidError


def require(module: str, install_hint: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise DreamAvoidError(f"Cannot import {module} ({error}). To install it: {install_hint}") from error


def require_extra(module: str, extra: str, note: str = "") -> ModuleType:
    """`require` a module of one of our extras. The hint names its packages, as the user may have no clone."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        command = shlex.join(["pip", "install", *_packages_of(extra)])
        hint = f"Run `{command}`, or in a clone, `pip install '.[{extra}]'`. {note}"
        raise DreamAvoidError(f"Cannot import {module} ({error}). {hint}".strip()) from error


def check_version(distribution: str, specifier: str) -> None:
    """Refuse a release whose insides an adapter has not been checked against: it could give wrong actions quietly."""
    installed_versions("This adapter", {distribution: specifier})


def installed_versions(user: str, specifiers: Mapping[str, str], advice: str = "") -> dict[str, str]:
    """Return the version of each distribution that `user` needs, refusing one that is absent or does not fit."""
    found = {}
    for name, wanted in specifiers.items():
        try:
            found[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            raise DreamAvoidError(f"{user} needs {name}, which is not installed. {advice}".strip()) from None
        if not SpecifierSet(wanted).contains(found[name], prereleases=True):
            raise DreamAvoidError(f"{user} needs {name}{wanted}, but {found[name]} is installed. {advice}".strip())
    return found


def _packages_of(extra: str) -> list[str]:
    return [
        str(each).partition(";")[0]
        for each in map(Requirement, metadata.requires("dreamavoid-gym") or ())
        if each.marker and each.marker.evaluate({"extra": extra}) and not each.marker.evaluate({"extra": ""})
    ]
