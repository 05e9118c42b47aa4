"""Slips that can be read from the answer's source: Python that runs, but means something else."""

import ast
import re
import warnings
from collections.abc import Iterator
from functools import lru_cache

from floatlab.checks.calls import MAX_TEXT, Answer
from floatlab.checks.diagnosis.evidence import Diagnosis, Evidence
from floatlab.checks.names import read_statements

WIDTHS = ("exponent_bits", "fraction_bits")
RETURNS_A_NEW_VALUE = ("abs", "astype", "clip", "copysign", "reshape", "rint", "round", "round_to")

ADVICE = {
    "^ for a power": "`^` is not a power: it works on bits, like `&` and `|`. Write `**`.",
    "-1 without brackets": "`-1**sign` means `-(1**sign)`, which is always -1. Write `(-1)**sign`.",
    "a comparison with NaN": "nothing is equal to NaN, not even NaN, so this test cannot find one. "
    "Use `math.isnan(x)` or `np.isnan(x)`.",
    "a shift without brackets": "`+` and `-` are done before `<<`, so `a << n + b` means "
    "`a << (n + b)`. Put brackets round each shift.",
    "a width for a count": "a field's width is how many bits it has. A field of n bits has `2**n` "
    "patterns, and its mask is `2**n - 1`.",
    "the natural logarithm": "`log` has base e, so it does not count doublings. `math.log2` does, "
    "and `math.frexp(x)[1] - 1` gives the power of two at or below x exactly.",
    "a result thrown away": "this makes a new value and changes nothing. Keep it, as in `x = ...`.",
    "a return inside the loop": "the `return` is inside the loop, so the loop ends on its first "
    "turn. Move it left, in line with the `for` or `while`.",
}


def slip_in_source(evidence: Evidence) -> Diagnosis | None:
    function, lines = _definition(evidence.answer)
    for node in ast.walk(function) if function else ():
        if isinstance(node, ast.expr | ast.stmt) and (name := _slip(node, lines[node.lineno - 1])):
            at = node.body[-1] if isinstance(node, ast.For | ast.While) else node
            line = lines[at.lineno - 1].strip()[:MAX_TEXT]
            return Diagnosis(name, f"In `{line}`, {ADVICE[name]}")
    return None


def _slip(node: ast.AST, line: str) -> str | None:
    match node:
        case ast.BinOp(op=ast.BitXor()) if re.search(r"(\b2|\b10|\b2\.0|\(-1\)) *\^", line):
            return "^ for a power"
        case ast.UnaryOp(ast.USub(), ast.BinOp(ast.Constant(1), ast.Pow())):
            return "-1 without brackets"
        case ast.Compare(_, [ast.Eq() | ast.NotEq()], [other]) if _is_nan(other):
            return "a comparison with NaN"
        case ast.BinOp(op=ast.LShift()) if _swallows_a_term(node):
            return "a shift without brackets"
        case ast.BinOp(_, ast.BitAnd() | ast.Mod() | ast.Div(), ast.Attribute(attr=name)):
            return "a width for a count" if name in WIDTHS else None
        case ast.Call(function, [ast.Call(ast.Attribute(attr="log"), [_])]):
            return "the natural logarithm" if _name(function) in ("floor", "ceil", "int") else None
        case ast.Expr(ast.Call(function, arguments, [])) if len(arguments) < 4:
            return "a result thrown away" if _name(function) in RETURNS_A_NEW_VALUE else None
        case ast.For(body=[*before, ast.Return()]) | ast.While(body=[*before, ast.Return()]):
            may_go_on = any(isinstance(each, ast.Continue) for each in _all_in(before))
            return None if may_go_on else "a return inside the loop"
    return None


def _all_in(statements: list[ast.stmt]) -> Iterator[ast.AST]:
    return (node for statement in statements for node in ast.walk(statement))


def _name(node: ast.expr) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", "")


def _is_nan(node: ast.expr) -> bool:
    match node:
        case ast.Attribute(attr="nan") | ast.Call(ast.Name("float"), [ast.Constant("nan")]):
            return True
    return False


def _swallows_a_term(shift: ast.BinOp) -> bool:
    """Whether a shift's count takes in the next field, as in `s << 7 + e << 3 + f`."""
    match shift:
        case ast.BinOp(left=ast.BinOp(_, ast.LShift(), ast.BinOp(op=ast.Add()) as count) as inner):
            return count.end_col_offset == inner.end_col_offset  # so it has no closing bracket
        case ast.BinOp(right=ast.BinOp(_, ast.Add(), ast.Name("fraction" | "exponent")) as count):
            return count.end_col_offset == shift.end_col_offset
    return False


def unused_parameter(evidence: Evidence) -> Diagnosis | None:
    function, _ = _definition(evidence.answer)
    # Where many results are right, one of them may need less than the task gives.
    if function is None or evidence.exercise.accept or evidence.first.outcome.error:
        return None
    read = {
        node.id
        for node in _all_in(function.body)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
    }
    given = function.args.args[: len(evidence.first.case)]
    if unused := [each.arg for each in given if each.arg not in read]:
        names = " or ".join(f"`{name:.40}`" for name in unused)
        text = (
            f"Your function never uses {names}, but the right result depends on it. Find its place "
            "in the task, and look for a fixed number in your code that should come from it."
        )
        return Diagnosis("a parameter never used", text)
    return None


def _definition(answer: Answer) -> tuple[ast.FunctionDef | None, list[str]]:
    """The `def` of the answer, if it was last set by one, and the lines of that cell."""
    for cell in reversed(answer.cells):
        if any(answer.name in statement.binds for statement in read_statements(cell) or ()):
            return _last_function(cell, answer.name), re.split(r"\r\n|\r|\n", cell)
    return None, []


@lru_cache(maxsize=16)
def _last_function(cell: str, name: str) -> ast.FunctionDef | None:
    with warnings.catch_warnings(action="ignore"):
        functions = [node for node in ast.parse(cell).body if isinstance(node, ast.FunctionDef)]
    return next((node for node in reversed(functions) if node.name == name), None)
