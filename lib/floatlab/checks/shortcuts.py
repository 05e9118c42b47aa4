"""The shortcuts that a task rules out, because they would do the learning for the learner."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from floatlab.checks.names import ELSEWHERE, names_used
from floatlab.formats import FORMATS


@dataclass(frozen=True)
class Shortcut:
    """`names` are spelled as `names_used` gives them. A module's name covers all that is in it."""

    description: str
    names: Sequence[str]

    def covers(self, used: str) -> bool:
        return any(used == name or used.startswith(name + ".") for name in self.names)


_HALF = ("numpy.float16", "numpy.half", "'float16'", "'half'", "'f2'", "'<f2'", "'>f2'", "'=f2'")
NARROW_FLOATS = Shortcut("`np.float16`", _HALF)
RAW_BYTES = Shortcut("`struct` or `ctypes`", ("struct", "ctypes"))
ROUNDING = Shortcut(
    "`round`, `np.round` or `np.rint`",
    ("builtins.round", "numpy.round", "numpy.rint", "numpy.around", ".round", ".__round__"),
)

# These hide what an answer calls, so no rule could be checked if they were allowed.
_INDIRECT = Shortcut(
    "code that looks up or runs names at run time",
    [
        f"builtins.{name}"
        for name in ("eval", "exec", "compile", "globals", "vars", "locals", "getattr")
    ]
    + [f"builtins.{name}" for name in ("__import__", "__builtins__", "get_ipython", "open")]
    + ["importlib", "runpy", "pkgutil", "pydoc", "inspect", "gc", "pickle", "marshal", "__main__"]
    + [ELSEWHERE, "sys.modules", "sys._getframe", "numpy.__dict__", "numpy.__getattribute__"]
    + [".__globals__", ".__dict__", ".__builtins__", ".__subclasses__", ".__getattribute__"],
)


@dataclass(frozen=True)
class Rules:
    """An answer may use Python's own library, NumPy, floatlab's standard formats and `allow`.

    `allow` holds names from floatlab, such as "round_to". `forbid` takes more away.
    `packages` adds others to NumPy, such as "torch".
    """

    allow: Sequence[str] = ()
    forbid: Sequence[Shortcut] = (NARROW_FLOATS, RAW_BYTES)
    packages: Sequence[str] = ()

    def __str__(self) -> str:
        """The rules as a task prints them."""
        allowed = ", ".join(f"`fl.{name}`" for name in self.allow)
        library = f"from floatlab, only {allowed}" if allowed else "no floatlab functions"
        forbidden = (f"no {shortcut.description}" for shortcut in self.forbid)
        *first, last = "plain Python", "NumPy", *self.packages
        return "; ".join([f"{', '.join(first)} and {last}", library, *forbidden]) + "."

    def broken_by(self, name: str, cells: Sequence[str]) -> str | None:
        """The first thing ruled out that the function `name` uses, as a learner would write it."""
        for used in names_used(name, cells):
            if self._rules_out(used):
                short = used.replace("floatlab.", "fl.").replace("numpy.", "np.")
                return short.removeprefix("builtins.")
        return None

    def _rules_out(self, used: str) -> bool:
        package, *path = used.split(".")
        if any(shortcut.covers(used) for shortcut in (*self.forbid, _INDIRECT)):
            return True
        if package == "floatlab":
            return not any(part in self.allow or part in FORMATS for part in path)
        known = {"numpy", *self.packages, *sys.stdlib_module_names}
        return package.isidentifier() and package not in known
