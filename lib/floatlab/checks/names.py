"""What an answer uses, read from the notebook's syntax tree without running anything.

It starts at the answer's definition, and follows each name to the cell that defined it. Code
that the answer does not reach, such as a scratch cell with `np.float16`, is left alone.

Nothing here recurses into the tree: a sum of 600 terms is a tree 600 levels deep.
"""

import ast
import builtins
import symtable
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)
_LATER = (*_SCOPES, ast.GeneratorExp)
_MAGICS_THAT_RUN_CODE = ("time", "capture", "prun")
_IN_PLACE = ("seed", "shuffle", "sort", "fill", "reverse", "insert")
_NOT_PYTHON = (SyntaxError, ValueError, RecursionError, MemoryError)

ANY_NAME = "*any*"  # what `exec` may set
ELSEWHERE = "code from outside this notebook"


@dataclass
class Statement:
    """One top-level statement: the names that it sets and reads, and what it mentions."""

    binds: set[str] = field(default_factory=set)  # by `=`, `def`, `import`, `for` and the like
    sets: set[str] = field(default_factory=set)  # those, and the ones that it changes in place
    replaces: bool = False  # it sets them afresh, so earlier definitions no longer matter
    reads: set[str] = field(default_factory=set)
    loop_variables: set[str] = field(default_factory=set)  # it sets these before it reads them
    is_function: bool = False
    has_function: bool = False  # anywhere in it, so some of its code may run later
    works_in_place: bool = False  # it is one call such as `table.sort()` or `np.random.seed(0)`
    source: str = ""
    imports: dict[str, str] = field(default_factory=dict)
    alias: bool = False  # it is only `new = old`, so `chains` has the one name on the right
    chains: list[list[str]] = field(default_factory=list)  # np.a.b is ["np", "a", "b"]
    literals: set[str] = field(default_factory=set)


def names_used(name: str, cells: Sequence[str]) -> Iterator[str]:
    """Everything that `name` uses: "numpy.float16", "builtins.round", ".view" or "'f2'"."""
    statements = [statement for cell in cells for statement in read_statements(cell) or ()]
    reached = _reach(name, statements)
    imports = [item for statement in reached for item in statement.imports.items()]
    defined = {name for statement in reached for name in statement.sets}
    if cells and not reached:
        yield ELSEWHERE
    for statement in (each for each in reached if each.alias):
        root, *attributes = statement.chains[0]
        renamed = [".".join([module, *attributes]) for alias, module in imports if alias == root]
        imports += [(target, module) for target in statement.sets for module in renamed]
    starred = [s.imports["*"] for s in statements if "*" in s.imports]
    for statement in reached:
        yield from sorted(statement.literals)
        for root, *attributes in statement.chains:
            modules = [module for alias, module in imports if alias == root]
            if not modules and root in statement.reads and root not in defined:
                sources = ["builtins"] if hasattr(builtins, root) else starred
                modules = [f"{module}.{root}" for module in sources]
            yield from (".".join([module, *attributes]) for module in modules)
            if not modules:
                yield from (f".{attribute}" for attribute in attributes)
    yield from (module for alias, module in imports if alias == name)


def source_behind(name: str, cells: Sequence[str]) -> list[str]:
    """The statements that a new Python has to run, in order, to get the same `name`."""
    statements = [
        replace(each, sets=each.reads) if each.works_in_place else each
        for cell in cells
        for each in read_statements(cell) or ()
    ]
    starred = [each for each in statements if "*" in each.imports]
    return [each.source for each in (*starred, *_reach(name, statements))]


def _reach(name: str, statements: list[Statement]) -> list[Statement]:
    """The statements that `name` depends on, in the notebook's order."""
    setters: dict[str, list[int]] = {}
    for index, statement in enumerate(statements):
        for target in statement.sets:
            setters.setdefault(target, []).append(index)
    reached: set[int] = set()
    waiting = [(name, len(statements))]
    while waiting:
        wanted, before = waiting.pop()
        hidden = [] if hasattr(builtins, wanted) else setters.get(ANY_NAME, [])
        candidates = sorted([*setters.get(wanted, []), *hidden], reverse=True)
        for index in (i for i in candidates if i < before):
            statement = statements[index]
            if index not in reached:
                reached.add(index)
                # A plain statement reads its names as it runs; a function, when it is called.
                reads = statement.reads - statement.loop_variables
                waiting += [(read, index) for read in reads if not statement.is_function]
                waiting += [(read, len(statements)) for read in reads if statement.has_function]
            if statement.replaces:
                break
    return [statements[index] for index in sorted(reached)]


@lru_cache(maxsize=1024)
def read_statements(cell: str) -> list[Statement] | None:
    """The cell's top-level statements, or None if it is not Python."""
    with warnings.catch_warnings(action="ignore"):
        try:
            nodes = ast.parse(cell).body
        except _NOT_PYTHON:
            return None
        lines = cell.encode().splitlines(keepends=True)
        return [part for node in nodes for part in _read(node, _source_of(node, lines))]


def _source_of(node: ast.stmt, lines: list[bytes]) -> bytes:
    """A statement's own text, from its first decorator. Columns count bytes."""
    first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
    own = lines[first - 1 : node.end_lineno]
    own[-1] = own[-1][: node.end_col_offset]
    return b"".join(own)[node.col_offset :]


def _read(node: ast.stmt, source: bytes) -> Iterator[Statement]:
    if isinstance(node, ast.Import | ast.ImportFrom):
        for alias, module in _imports(node):
            imports = {alias: module}
            yield Statement({alias}, {alias}, True, source=source.decode(), imports=imports)
        return
    if (body := _inside_magic(node)) is not None:
        yield from read_statements(body) or ()
        return
    try:
        table = symtable.symtable(source.decode(), "cell", "exec")
    except _NOT_PYTHON:  # such as `nonlocal` outside a function, which cannot have run
        return
    binds, changed = _bound_and_changed(node)
    statement = Statement(binds, reads=set(_globals_read(table)), source=source.decode())
    statement.has_function = any(isinstance(each, _LATER) for each in ast.walk(node))
    match node:
        case ast.For(target):
            statement.loop_variables = {n.id for n in ast.walk(target) if isinstance(n, ast.Name)}
        case ast.Expr(ast.Call(ast.Attribute(_, method))):
            statement.works_in_place = method in _IN_PLACE
    statement.is_function = isinstance(node, ast.FunctionDef) and not node.decorator_list
    if "exec" in statement.reads and not statement.is_function:
        changed.add(ANY_NAME)
    statement.replaces = isinstance(node, (*_SCOPES, ast.Assign)) and bool(binds) and not changed
    statement.sets = binds | changed
    _collect(node, statement)
    if isinstance(node, ast.Assign) and isinstance(node.value, ast.Name | ast.Attribute):
        statement.alias = len(statement.chains) == 1
    yield statement


def _inside_magic(node: ast.stmt) -> str | None:
    """The code under `%time` or the like, which IPython has turned into a call with a string."""
    match node:
        case ast.Expr(
            ast.Call(ast.Attribute(_, call), [ast.Constant(magic), *_, ast.Constant(str(code))])
        ):
            runs_code = call.startswith("run_") and magic in _MAGICS_THAT_RUN_CODE
            return code if runs_code else None
    return None


def _globals_read(table: symtable.SymbolTable) -> Iterator[str]:
    """The global names that a scope, or any scope inside it, reads."""
    for symbol in table.get_symbols():
        if symbol.is_referenced() and symbol.is_global():
            yield symbol.get_name()
    for child in table.get_children():
        yield from _globals_read(child)


def _bound_and_changed(statement: ast.stmt) -> tuple[set[str], set[str]]:
    """The global names that a statement binds, and those whose values it changes in place."""
    bound: set[str] = set()
    changed: set[str] = set()
    waiting: list[ast.AST] = [statement]
    while waiting:
        match node := waiting.pop():
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                bound.add(node.name)
                inner = (each for each in ast.walk(node) if isinstance(each, ast.Global))
                changed.update(name for each in inner for name in each.names)
            case ast.Lambda():
                pass
            case ast.comprehension():  # its loop variable is its own
                waiting += [node.iter, *node.ifs]
            case ast.Name(name, ast.Store()) | ast.MatchAs(name=str(name)):
                bound.add(name)
            case ast.Import() | ast.ImportFrom():
                bound.update(alias for alias, _ in _imports(node))
            case _:
                changed.update(_changed_by(node))
                waiting += ast.iter_child_nodes(node)
    return bound, changed


def _changed_by(node: ast.AST) -> Iterator[str]:
    """The `table` of `table[0] = ...` or `table.append(...)`."""
    stored = isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store)
    grows = isinstance(node, ast.Attribute) and node.attr in ("append", "extend", "update", "add")
    match getattr(node, "value", None) if stored or grows else None:
        case ast.Name(name):
            yield name
        case ast.Call(ast.Name("globals" | "locals" | "vars"), []):
            yield ANY_NAME


def _collect(root: ast.AST, statement: Statement) -> None:
    """Note the dotted names, imports and short strings under `root`. Annotations do nothing."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        chain: list[str] = []
        while isinstance(node, ast.Attribute):
            chain.insert(0, node.attr)
            node = node.value
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            statement.chains.append([node.id, *chain])
            continue
        if chain:
            statement.chains.append(["", *chain])
        if isinstance(node, ast.Import | ast.ImportFrom):
            statement.imports.update(_imports(node))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") != "print":
            given = [*node.args, *(keyword.value for keyword in node.keywords)]
            strings = (a.value for a in given if isinstance(a, ast.Constant))
            statement.literals |= {repr(text) for text in strings if isinstance(text, str)}
        notes = (getattr(node, "annotation", None), getattr(node, "returns", None))
        waiting += reversed([child for child in ast.iter_child_nodes(node) if child not in notes])


def _imports(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str]]:
    """Each name that an import binds, with the full name of what it stands for."""
    for item in node.names:
        if isinstance(node, ast.ImportFrom):
            yield item.asname or item.name, f"{node.module}.{item.name}".removesuffix(".*")
        elif item.asname:
            yield item.asname, item.name
        else:
            yield (item.name.partition(".")[0],) * 2
