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
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"students' code cannot be isolated here ({cause}). That takes Linux 5.13 or later "
            "with Landlock and libseccomp: grade under WSL2, in a Linux container, on JupyterHub "
            "or on Gradescope. For work that you trust, pass --no-sandbox."
        )
