"""How the rig says that it has stopped."""

from dreamavoid_gym.errors import DreamAvoidError


class Hold(DreamAvoidError):
    """The arms stay where they are, powered. Only a `reset`, with the operator's word, moves them again."""
