"""A student's names as a test cell sees them: plain values are copied, the rest stay remote."""

import builtins
import dataclasses
import operator
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from floatlab.checks import standalone
from floatlab.checks.calls import Arguments, Outcome, SharedCases
from floatlab.grading.code import read_code
from floatlab.sandbox import wire
from floatlab.sandbox.interface import Worker
from floatlab.sandbox.session import Session
from floatlab.sandbox.stops import Stopped

# A class shares its cases, so they are packed once. Holding the cases keeps their id unique.
_packed_cases: dict[int, tuple[Sequence[Arguments], bytes]] = {}


class Link:
    """Requests to one worker of a student's session."""

    def __init__(self, session: Session, worker: Worker) -> None:
        self.session, self.worker = session, worker
        self.stopped: Stopped | None = None
        self.error_types: set[str] = set()  # Of every exception that the student's code raised.

    def ask(self, *request: object) -> Any:
        message = wire.encode(list(request), _describe)
        try:
            status, reply = self.worker.exchange(message, {"handle": self._proxy})
        except Stopped as stopped:
            self.stopped = stopped
            raise
        match status, reply:
            case "ok", _:
                return reply
            case "raised", [[str(name), *kinds], str(text)]:
                self.error_types.add(name)
                raise _exception(name[:80], kinds[:20], text[:1000])
        self.refuse()

    def refuse(self) -> NoReturn:
        self.stopped = Stopped("the notebook interfered with the grader's messages")
        raise self.stopped

    def call_afresh(self, program: str, name: str, cases: Sequence[Arguments]) -> list[Outcome]:
        """Call a function of `program` in a new worker, which has seen nothing else."""
        with self.session.empty_worker() as worker:
            link = Link(self.session, worker)
            link.error_types = self.error_types
            try:
                function = link.call(standalone.load, program, name)
                if not isinstance(function, RemoteFunction):
                    link.refuse()
                return function.call_cases(cases)
            finally:
                self.stopped = self.stopped or link.stopped

    def _proxy(self, handle: int, type_name: str, is_callable: bool) -> "Remote":
        # The class takes the original's name, which is how a report calls a value that it rejects.
        base = RemoteFunction if is_callable else Remote
        return type(str(type_name)[:80], (base,), {})(self, int(handle))  # type: ignore[no-any-return]

    def fetch(self, name: str) -> Any:
        found = self.ask("fetch", name)
        if not isinstance(found, list) or not found:
            raise KeyError(name)
        if isinstance(found[0], RemoteFunction):
            found[0]._name = name
        return found[0]

    def call(self, function: object, *arguments: Any, **keywords: Any) -> Any:
        match self.ask("call", function, list(arguments), keywords):
            case [result, list(after)]:
                for ours, theirs in zip(arguments, after, strict=False):
                    _copy_back(ours, theirs)
                return result
        self.refuse()


class Remote:
    """An object in the worker. Comparing is never left to it: it could say yes to anything."""

    def __init__(self, link: Link, handle: int) -> None:
        vars(self).update(_link=link, _handle=handle)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name not in ("__name__", "__doc__"):
            raise AttributeError(name)
        return self._link.call(getattr, self, name)

    def __setattr__(self, name: str, value: object) -> None:
        if name == "_name":
            vars(self)[name] = value
        else:
            self._link.call(setattr, self, name, value)

    def __getitem__(self, key: object) -> Any:
        return self._link.call(operator.getitem, self, key)

    def __iter__(self) -> Iterator[Any]:
        return self._link.call(iter, self)  # type: ignore[no-any-return]

    def __next__(self) -> Any:
        return self._link.call(next, self)

    def __len__(self) -> int:
        return self._link.call(len, self)  # type: ignore[no-any-return]

    def __bool__(self) -> bool:
        return self._link.call(bool, self) is True

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"


class RemoteFunction(Remote, standalone.PortableAnswer):
    _name = "answer"

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._link.call(self, *arguments, **keywords)

    @property
    def name(self) -> str:
        return self._name

    @property
    def cells(self) -> Sequence[str]:
        return [read_code(source).python for source, _ in self._link.session.good_cells]

    @property
    def remembered(self) -> dict[Any, Any]:
        return self._link.session.remembered  # type: ignore[no-any-return]

    def call_afresh(self, program: str, name: str, cases: Sequence[Arguments]) -> list[Outcome]:
        return self._link.call_afresh(program, name, cases)  # type: ignore[no-any-return]

    def call_cases(self, cases: Sequence[Arguments]) -> list[Outcome]:
        match self._link.ask("cases", self, _packed(cases)):
            case [list(values), list(details)] if len(values) == len(cases):
                outcomes = [Outcome(value) for value in values]
                for index, error, changed, *texts in details:
                    printed, error_type = (str(text)[:1000] for text in texts)
                    outcomes[index] = Outcome(
                        values[index], str(error)[:1000], bool(changed), printed, error_type
                    )
                    self._link.error_types.add(error_type)
                return outcomes
        return self._link.refuse()  # type: ignore[no-any-return]


def _packed(cases: Sequence[Arguments]) -> bytes:
    if id(cases) in _packed_cases:
        return _packed_cases[id(cases)][1]
    packed = wire.encode([list(case) for case in cases], _describe)[wire.HEADER.size :]
    if isinstance(cases, SharedCases):  # The others were made for one answer, to shrink its case.
        _packed_cases[id(cases)] = (cases, packed)
    return packed


def _describe(value: Any) -> object:
    """What a test may pass besides plain data: things that the worker has, or can import."""
    if isinstance(value, Remote):
        return wire.tagged("handle", value._handle)
    if isinstance(value, np.dtype):
        return wire.tagged("same", value.type)
    module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", "")
    if module and getattr(sys.modules.get(module), name, None) is value:
        return wire.tagged("named", f"{module}:{name}")
    if dataclasses.is_dataclass(value) and str(module).startswith("floatlab."):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return wire.tagged("made", type(value), fields)
    raise TypeError(f"a test cannot pass a {type(value).__name__} to a student's code")


def _copy_back(ours: Any, theirs: Any) -> None:
    """Let a test see what a function did to a list, dict or array that it was given."""
    if type(ours) is not type(theirs):
        return
    if isinstance(ours, list):
        ours[:] = theirs
    elif isinstance(ours, dict | set):
        ours.clear()
        ours.update(theirs)
    elif isinstance(ours, np.ndarray) and ours.flags.writeable and ours.shape == theirs.shape:
        ours[...] = theirs


def _exception(name: str, kinds: list[Any], text: str) -> Exception:
    """An error of the student's own name, under the nearest built-in kind that a test may catch."""
    known = (vars(builtins).get(str(kind)) for kind in (name, *kinds))
    base = next((k for k in known if isinstance(k, type) and issubclass(k, Exception)), Exception)
    if issubclass(base, UnicodeError | ExceptionGroup):  # These cannot be made from text alone.
        base = ValueError if issubclass(base, UnicodeError) else Exception
    return type(name, (base,), {})(text)  # type: ignore[no-any-return]
