"""How a check ends."""

from dataclasses import dataclass

from floatlab.errors import InputError


@dataclass(frozen=True)
class Verdict:
    """`mistake` is the name of the diagnosis, if there is one: a named mistake or a general one.

    `measure` is for a task whose results can be ranked, and lower is better. Only a result that
    keeps to the task's rules and budget has one.
    """

    exercise: str
    passed: bool
    report: str
    part: str | None = None
    mistake: str | None = None
    attempted: bool = True
    measure: float | None = None


class WithoutTraceback:
    """IPython shows this as its message alone: the library's frames would not help a learner."""

    def _render_traceback_(self) -> list[str]:
        return str(self).splitlines()


class PlainError(WithoutTraceback, Exception):
    """An error whose message is all that a learner needs."""


class Interrupted(WithoutTraceback, KeyboardInterrupt):
    """The learner stopped a check. It has no verdict."""


class CheckFailed(PlainError, AssertionError):
    def __init__(self, verdict: Verdict) -> None:
        super().__init__(verdict.report)
        self.verdict = verdict


class CannotCheck(PlainError, InputError):
    """The call itself is wrong, as with an unknown name."""
