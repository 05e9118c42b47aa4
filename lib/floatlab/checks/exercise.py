"""What an exercise is made of. The files in `assignments/` are lists of these."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from floatlab.checks.calls import Arguments
from floatlab.checks.compare import Comparison, same_bits
from floatlab.checks.personal import Draw
from floatlab.checks.shortcuts import Rules
from floatlab.checks.verdict import Verdict

Cases = Mapping[str, Sequence[Arguments]]


@dataclass(frozen=True)
class Mistake:
    """A small wrong implementation, with the reference's parameters, and what to tell its author.

    The hint says what went wrong, and what to do about it.
    """

    name: str
    function: Callable[..., Any]
    hint: str


@dataclass(frozen=True)
class Trait:
    """Something that a case may have, such as a tie. `holds` takes the reference's parameters.

    If it sets an answer's failures apart, the report says "only when ...", and gives the advice.
    That must be true whatever the cause, so it restates the rule and does not guess at the code.
    """

    when: str
    holds: Callable[..., Any]
    advice: str


@dataclass(frozen=True)
class Shrink:
    """How a failing case may be made simpler without leaving the task's domain.

    `axes` gives a letter to each axis of the arrays that may lose elements. Axes with the same
    letter lose the same ones: {"x": "tc", "w": "oc"} share their columns. `digits` names the
    parameters whose numbers may be rounded. `valid(*case)` rules out whatever else the task does.
    """

    axes: Mapping[str, str] = field(default_factory=dict)
    digits: Sequence[str] = ()
    valid: Callable[..., Any] = lambda *case: True


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    """What exercises and questions share.

    `hints` go from a nudge to nearly the answer. `compare` says how a result differs from the
    reference's. Where many results are right, `accept(result, *arguments)` takes its place,
    and returns what is wrong with a result, or None. `codes` names the parameters that read best
    in binary, with "return" for the result.
    """

    name: str
    reference: Callable[..., Any]
    hints: Sequence[str]
    mistakes: Sequence[Mistake] = ()
    compare: Comparison = same_bits
    accept: Callable[..., str | None] | None = None
    codes: Sequence[str] = ()

    @cached_property
    def parameters(self) -> list[str]:
        return list(inspect.signature(self.reference).parameters)

    def named(self, case: Arguments) -> dict[str, Any]:
        """The arguments of a case, by the names of the reference's parameters."""
        return dict(zip(self.parameters, case, strict=False))


@dataclass(frozen=True, eq=False, kw_only=True)
class Exercise(Task):
    """The learner writes a function.

    `cases(rng)` gives argument tuples by part, such as "normals" and "subnormals". A test cell
    checks one part or all. Within a part the simplest come first, because the first that fails
    is the one shown. `note(value, *arguments)` is shown beside a result, usually its bits.

    `harness` names a function, as "module:function", that is called with the answer and a case, in
    the answer's process. It builds what cannot travel, such as a model, and returns what it saw.
    The reference and the mistakes then say what it should see.

    The rest serves the diagnosis. `results` names the items of a result that is a tuple, each with
    its rule in a sentence. `length_varies` is for a list whose length the learner works out.
    """

    cases: Callable[[np.random.Generator], Cases]
    rules: Rules = field(default_factory=Rules)
    note: Callable[..., str] | None = None
    harness: str = ""
    results: Mapping[str, str] = field(default_factory=dict)
    length_varies: bool = False
    traits: Sequence[Trait] = ()
    shrink: Shrink = field(default_factory=Shrink)


@dataclass(frozen=True, eq=False, kw_only=True)
class Question(Task):
    """The learner gives a value. A failed check never shows the right one.

    A personal question has `draw`, which gives its arguments by name, and `text`, which words
    the question from them. Learners' stored answers depend on `draw`, so once released it must
    never change what it gives.
    """

    draw: Callable[[Draw], dict[str, Any]] | None = None
    text: Callable[..., str] | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Project(Task, ABC):
    """The learner writes or repairs a program, which is judged by how it behaves."""

    @abstractmethod
    def judge(
        self, answer: object, part: str | None, seed: int, student_id: object, term: str
    ) -> Verdict:
        """The arguments are those of `check`, with each function wrapped as an `Answer`."""
