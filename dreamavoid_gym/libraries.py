"""Importing another project's library, with an error that says what to install."""

import importlib
from importlib.metadata import version
from types import ModuleType

from packaging.specifiers import SpecifierSet

from dreamavoid_gym.errors import DreamAvoidError


def require(module: str, install_hint: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise DreamAvoidError(f"Cannot import {module} ({error}). To install it: {install_hint}") from error


def check_version(distribution: str, specifier: str) -> None:
    """Refuse a release whose insides an adapter has not been checked against: it could give wrong actions quietly."""
    if not SpecifierSet(specifier).contains(found := version(distribution), prereleases=True):
        raise DreamAvoidError(f"{distribution} {found} is not supported; this adapter needs {distribution}{specifier}.")
