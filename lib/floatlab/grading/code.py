"""The names that a cell sets and reads, and so which cells depend on which."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from floatlab.checks.names import read_statements
from floatlab.grading.notebook import Cell


@dataclass(frozen=True)
class Code:
    """`python` has IPython's magics turned into calls. The names are global ones."""

    python: str
    sets: frozenset[str]
    reads: frozenset[str]

    @property
    def mentions(self) -> frozenset[str]:
        return self.sets | self.reads


@lru_cache(maxsize=1024)
def read_code(source: str) -> Code:
    python = source if read_statements(source) is not None else _without_magics(source)
    statements = read_statements(python) or []
    sets = frozenset(name for statement in statements for name in statement.binds)
    reads = frozenset(name for statement in statements for name in statement.reads)
    return Code(python, sets, reads)


def _without_magics(source: str) -> str:
    from IPython.core.inputtransformer2 import TransformerManager  # Slow, and seldom needed.

    try:
        return TransformerManager().transform_cell(source)
    except Exception:  # The cell cannot run either.
        return ""


def names_set(cells: Iterable[Cell]) -> set[str]:
    return {name for cell in cells if cell.is_code for name in read_code(cell.whole_source).sets}


def depends_on(test: Cell, cells: Sequence[Cell]) -> frozenset[str]:
    """The names that a test reads, those that the cells which set them read, and so on."""
    own = read_code(test.whole_source)
    names = own.reads - own.sets
    codes = [read_code(cell.source) for cell in cells]
    while True:
        more = names.union(*(code.reads for code in codes if code.sets & names))
        if more == names:
            return names
        names = more
