class UncorrectableError(RuntimeError):
    """The data cannot support the correction that was asked for."""

    __module__ = "ballast"


class BallastWarning(UserWarning):
    """A job's result stands, but there is something to know about it."""

    __module__ = "ballast"
