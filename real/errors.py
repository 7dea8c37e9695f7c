"""How the rig says that it has stopped."""

from dreamavoid_gym.errors import DreamAvoidError

INSTALL = "in the project's folder, pip install '.[real]'"


class Hold(DreamAvoidError):
    """The arms stay where they are, powered. Only a `reset`, with the operator's word, moves them again."""
