"""An answer without what a copier changes first: names, comments, spacing and idle lines."""

import ast
import builtins
import re
import warnings
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from floatlab.storage import digest

IDLE = (ast.Pass, ast.Import, ast.ImportFrom, ast.Assert)
NAME_FIELDS = ("id", "name", "arg")
NOT_COMPARED = ("ctx", "annotation", "returns", "type_comment", "kind", "type_params")
KEPT_NAMES = frozenset(vars(builtins))
SIZE_OF_A_WORD = 3  # A word of prose is about as much of a choice as three nodes of code.
WRITTEN = "text "  # The start of a written answer's key.


class Shape(NamedTuple):
    """Answers that are alike have one `key`. `size` counts the nodes of the syntax tree."""

    key: str
    size: int


def text_shape(text: str) -> Shape:
    words = re.findall(r"\w+", text.casefold())
    return Shape(WRITTEN + digest(" ".join(words).encode())[:12], SIZE_OF_A_WORD * len(words))


@lru_cache(maxsize=256)
def code_shape(python: str) -> Shape:
    """Each name is replaced by its number, in the order of first use."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(python)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return Shape("", 0)
    numbers: dict[str, int] = {}
    tokens, size = [], 0
    for field, value in _walk(tree, python):
        if field in NAME_FIELDS and value not in KEPT_NAMES:
            value = numbers.setdefault(value, len(numbers))
        tokens.append(hex(value) if isinstance(value, int) else str(value))
        size += field == "node"
    return Shape(digest(" ".join(tokens).encode(errors="replace"))[:12], size)


def _walk(tree: ast.Module, python: str) -> Iterator[tuple[str, Any]]:
    """Each node's kind and plain fields. It does not recurse, since a long sum is a deep tree."""
    used = set(re.findall(r"\b\w+\b(?! *=[^=])", python))  # Every word that is not being set.
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    # Beside a function, the rest of a cell is mostly the student's own trials of it.
    waiting: list[tuple[str, Any]] = [("", node) for node in reversed(functions or tree.body)]
    while waiting:
        field, value = waiting.pop()
        if isinstance(value, list):
            waiting += [("", "end"), *(("", item) for item in reversed(value))]
        elif not isinstance(value, ast.AST):
            yield field, value
        elif not (isinstance(value, ast.stmt) and _is_idle(value, used)):
            yield "node" if value._fields else "operator", type(value).__name__
            compared = (name for name in reversed(value._fields) if name not in NOT_COMPARED)
            waiting += [(name, getattr(value, name, None)) for name in compared]


def _is_idle(statement: ast.stmt, used: set[str]) -> bool:
    """A docstring, a `print`, an import, or setting a name that is never used."""
    match statement:
        case ast.Expr(ast.Constant() | ast.Call(ast.Name("print"))):
            return True
        case ast.Assign([ast.Name(name)]) if statement.col_offset:
            return name not in used
    return isinstance(statement, IDLE)
