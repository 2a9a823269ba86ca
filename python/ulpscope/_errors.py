"""The exceptions of the package."""


class UlpscopeError(RuntimeError):
    """Nothing was measured. If the callable raised an exception, that is the `__cause__`."""

    __module__ = "ulpscope"


class AccuracyError(AssertionError):
    """The outputs were measured, and do not satisfy the assertion."""

    __module__ = "ulpscope"
