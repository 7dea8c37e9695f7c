"""Errors whose message alone tells the user what to do; the commands print them without a traceback."""


class DreamAvoidError(Exception):
    """Bad input or a broken set-up. Retrying cannot help, so a run stops on it."""


class MismatchError(DreamAvoidError, ValueError):
    """A checkpoint, policy or observation does not fit what it was given to."""


class NonFiniteActionError(ArithmeticError):
    """The policy's own chunk holds NaN or infinity, so there is nothing safe to run."""
