"""The ways in which a worker is lost."""


class Stopped(BaseException):
    """The worker is of no more use. Not an Exception, so that a test cannot catch it and pass."""


class TimedOut(Stopped):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"it ran past the limit of {seconds:g} s (is there an endless loop?)")


class Ended(Stopped):
    def __init__(self) -> None:
        super().__init__("Python ended abruptly (an exit or a crash)")


class NoIsolation(OSError):
    def __init__(
        self, cause: str, remedy: str = "That takes Linux 5.13 or later, Landlock and libseccomp."
    ) -> None:
        super().__init__(
            f"students' code cannot be isolated here ({cause}). {remedy} "
            "For work that you trust, pass --no-sandbox."
        )
        self.cause = cause
