"""The capstone's judge: a compressor and its decompressor, on real matrices, in real bytes.

Four things keep the decompressor to those bytes. Each function runs afresh, as standalone.py
describes. The seed picks, orders and signs the rows and columns, so the matrices are not known
beforehand. The program is too small to hold the sample that they come from. And it has no files.
"""

import ast
import math
import textwrap
import zlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from floatlab.casting import Floats
from floatlab.checks import report
from floatlab.checks.calls import Outcome, SharedCases, Unfinished
from floatlab.checks.compare import as_array, kind_of
from floatlab.checks.exercise import Project
from floatlab.checks.shortcuts import Rules
from floatlab.checks.standalone import FileRefused, PortableAnswer, program_of
from floatlab.checks.verdict import CannotCheck, Interrupted, Verdict
from floatlab.models import sample
from floatlab.models.gptq import nearest
from floatlab.models.measures import output_error

RULES = Rules(forbid=())
TIERS = {"tier 1": 1.5, "tier 2": 0.65, "tier 3": 0.33}  # The highest score that earns each.
CLOSE_CALL = 0.1  # Another seed moves a score by up to about this share of it.
ROWS = dict(zip(sample.LAYERS, (64, 48, 72), strict=True))
SIGNS = np.array([-1, 1], np.float32)
CALIBRATION_TOKENS = 960
PROGRAM_BYTES = 5_000  # Zipped. That holds several hundred lines.
BOTH_TOGETHER = "\n_both = lambda *given: _decompress(_compress(*given))"

ON_THEIR_OWN = (
    "Each function runs in a new Python, as if on another computer, with only the lines of this "
    "notebook that define the two of them, and no files. Whatever decompress needs to know about "
    "a matrix, such as its shape and scales, has to be in the bytes."
)


def budget_for(w: Floats) -> int:
    """4.25 bits for each weight, as int4 with groups of 64 takes, and 16 bytes for a header."""
    return w.size * 17 // 32 + 16


class Matrix(NamedTuple):
    """`w` and `x` go to the compressor. `held_out` has the tokens that it is scored on."""

    name: str
    w: Floats
    x: Floats
    held_out: Floats
    plain_error: float

    def score(self, stored: Floats) -> float:
        """The layer's error, as a share of plain rounding's."""
        with np.errstate(all="ignore"):
            return output_error(self.held_out, self.w, stored) / self.plain_error


@lru_cache(maxsize=2)
def matrices(seed: int) -> tuple[list[Matrix], SharedCases]:
    """The matrices for this seed, and the arguments that `compress` gets for each."""
    rng = np.random.default_rng(seed)
    drawn = [_draw(name, rng) for name in sample.LAYERS]
    return drawn, SharedCases((each.w, each.x, budget_for(each.w)) for each in drawn)


def _draw(name: str, rng: np.random.Generator) -> Matrix:
    w, x = sample.layer(name)
    # One row from each run of similar size, so that no seed gets an easy matrix.
    similar = np.argsort(np.abs(w).max(axis=1), kind="stable").reshape(ROWS[name], -1)
    rows = rng.permutation(rng.permuted(similar, axis=1)[:, 0])
    # Columns stay in their own group of 64. Otherwise the seed would sway GPTQ by a fifth.
    columns = rng.permuted(np.arange(w.shape[1]).reshape(-1, 64), axis=1).ravel()
    row_signs, column_signs = (rng.choice(SIGNS, len(each)) for each in (rows, columns))
    # A column's sign changes in both, so this is still the layer that the model has.
    w = np.ascontiguousarray(w[rows][:, columns] * column_signs * row_signs[:, None])
    x = np.ascontiguousarray(x[:, columns] * column_signs)
    x, held_out = x[:CALIBRATION_TOKENS], x[CALIBRATION_TOKENS:].astype(np.float64)
    return Matrix(name, w, x, held_out, output_error(held_out, w, nearest(w)))


@dataclass(frozen=True)
class Fault:
    """Why a compressor has no score. `name` is None if it has not been written yet."""

    name: str | None
    what: str
    advice: str = ""


@dataclass(frozen=True)
class RoundTrip:
    """The bytes that a program used, and its score, for each matrix."""

    program: str
    sizes: list[int]
    scores: list[float]

    @property
    def score(self) -> float:
        return float(np.mean(self.scores))


class CompressorProject(Project):
    def judge(
        self, answer: object, part: str | None, seed: int, student_id: object, term: str
    ) -> Verdict:
        if (tier := part or "tier 1") not in TIERS:
            raise CannotCheck(f"{self.name} has no part {part!r}; it has {', '.join(TIERS)}")
        try:
            result = _result(answer, seed)
            at_home = _score_at_home(answer) if _just_misses(result, tier) else math.inf
        except KeyboardInterrupt:
            raise Interrupted(f"{self.name}: interrupted.") from None
        if isinstance(result, Fault):
            text = result.what + (f"\n{self._advice(result.advice)}" if result.name else "")
            text = report.headed(self, part, False, text)
            return Verdict(self.name, False, text, part, result.name, result.name is not None)
        passed, mistake = min(result.score, at_home) <= TIERS[tier], None
        text = f"your score is {result.score:.3f}, and {tier} takes {TIERS[tier]} or less.\n"
        text += _table(result, matrices(seed)[0])
        if not passed:
            mistake, advice = _way_on(result, tier, matrices(seed)[0])
            text += f"\n{self._advice(advice)}"
        elif result.score > TIERS[tier]:
            text += f"\n  That is a close call, so your score at home counts: {at_home:.3f}."
        text = report.headed(self, part, passed, text)
        return Verdict(self.name, passed, text, part, mistake, measure=result.score)

    def _advice(self, text: str) -> str:
        lines = textwrap.wrap(text, report.WIDTH, initial_indent="  ", subsequent_indent="  ")
        return "\n".join([*lines, report.advice(self, None)])


def program_for(compress: tuple[str, Any], decompress: tuple[str, Any]) -> str:
    """The program that defines `_compress` and `_decompress`, from each one's name and cells."""
    return program_of({"_compress": compress, "_decompress": decompress})


def _result(answer: object, seed: int) -> RoundTrip | Fault:
    """The three tiers share one run, for as long as the program stays the same."""
    match answer:
        case (PortableAnswer() as compress, PortableAnswer() as decompress):
            program = program_for(*((each.name, each.cells) for each in (compress, decompress)))
        case _:
            return Fault("not two functions", "give both functions, as (compress, decompress).")
    if program not in compress.remembered:
        compress.remembered.clear()
    by_seed: dict[int, RoundTrip | Fault] = compress.remembered.setdefault(program, {})
    if seed not in by_seed:
        by_seed[seed] = try_program(compress, program, seed)
    return by_seed[seed]


def _just_misses(result: RoundTrip | Fault, tier: str) -> bool:
    """A class's rows are there to catch memorised weights, not to take a tier away by luck."""
    return isinstance(result, RoundTrip) and 1 < result.score / TIERS[tier] <= 1 + CLOSE_CALL


def _score_at_home(answer: object) -> float:
    result = _result(answer, 0)
    return result.score if isinstance(result, RoundTrip) else math.inf


def _broken_rule(program: str) -> Fault | None:
    for name in ("_compress", "_decompress"):
        if used := RULES.broken_by(name, [program]):
            advice = f"The rules: {RULES} {ON_THEIR_OWN}"
            what = f"this uses {used}, which the task rules out.{_variables(program)}"
            return Fault("a shortcut that is ruled out", what, advice)
    if (size := len(zlib.compress(program.encode()))) > PROGRAM_BYTES:
        what = f"the program takes {size:,} bytes when zipped, and may take {PROGRAM_BYTES:,}."
        advice = "A small table is fine, but the weights have to travel in the bytes."
        return Fault("data pasted into the program", what + _variables(program), advice)
    return None


def _variables(program: str) -> str:
    """A function that reads a notebook's variable by accident drags in the line that set it."""
    definitions = ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom
    lines = [ast.unparse(n) for n in ast.parse(program).body if not isinstance(n, definitions)]
    own = [line.splitlines()[0][:80] for line in lines if not line.startswith("_")]
    listed = "".join(f"\n    {line}" for line in own[:5])
    return listed and f" Your functions read variables that these lines set:{listed}"


def try_program(answer: PortableAnswer, program: str, seed: int) -> RoundTrip | Fault:
    """`answer` only provides the place to run it: this process at home, or a worker."""
    try:
        return _broken_rule(program) or _round_trip(answer, program, seed)
    except Unfinished as stopped:
        if not stopped.seconds:  # The learner interrupted it.
            raise
        what = f"stopped after {stopped.seconds:g} s.\n    {stopped.place}".rstrip()
        return Fault("too slow", what, "Loop over the columns, and leave the rows to NumPy.")


def _round_trip(answer: PortableAnswer, program: str, seed: int) -> RoundTrip | Fault:
    drawn, arguments = matrices(seed)
    packed = answer.call_afresh(program, "_compress", arguments)
    if fault := next(filter(None, map(_fault_in_bytes, drawn, packed)), None):
        return fault
    restored = answer.call_afresh(program, "_decompress", [(each.value,) for each in packed])
    results = list(map(_score_or_fault, drawn, restored))
    for matrix, given, result in zip(drawn, arguments, results, strict=True):
        if _is_usable(result):
            continue
        [together] = answer.call_afresh(program + BOTH_TOGETHER, "_both", [given])
        if _is_usable(_score_or_fault(matrix, together)):
            what = "decompress works straight after compress, but not from the bytes alone."
            what += f" Then {result.what}" if isinstance(result, Fault) else ""
            advice = f"{ON_THEIR_OWN} If both draw random numbers, give them the same fixed seed."
            return Fault("something kept outside the bytes", what, advice)
        break
    if fault := next((each for each in results if isinstance(each, Fault)), None):
        return fault
    scores = [each for each in results if isinstance(each, float)]
    return RoundTrip(program, [len(each.value) for each in packed], scores)


def _is_usable(result: float | Fault) -> bool:
    return isinstance(result, float) and result <= 2 * TIERS["tier 1"]


def _raised(function: str, matrix: Matrix, outcome: Outcome) -> Fault:
    if outcome.error_type == "NotImplementedError":
        return Fault(None, f"{function} is not answered yet.")
    what = f"{function} failed on the {_described(matrix)}:\n"
    error = outcome.error.replace(report.MISLEADING, "").replace(f"'_{function}'", repr(function))
    what += textwrap.indent(error, "    ")
    if outcome.error_type in (FileRefused.__name__, "NameError"):
        is_file = outcome.error_type != "NameError"
        return Fault("a file" if is_file else "an unknown name", what, ON_THEIR_OWN)
    return Fault("an error", what, "Try a round trip in a cell of your own, to see the traceback.")


def _fault_in_bytes(matrix: Matrix, outcome: Outcome) -> Fault | None:
    if outcome.error:
        return _raised("compress", matrix, outcome)
    if outcome.value is None:
        return Fault(None, "not answered yet (compress returns nothing).")
    if not isinstance(outcome.value, bytes):
        what = f"compress must return bytes, but gave {kind_of(outcome.value)}."
        return Fault("not bytes", what, "An array's `.tobytes()` gives them, and `+` joins them.")
    size, budget = len(outcome.value), budget_for(matrix.w)
    if size <= budget:
        return None
    what = (
        f"the {_described(matrix)} took {size:,} bytes, and its budget is {budget:,}. "
        f"That is {8 * size / matrix.w.size:.2f} bits for each weight."
    )
    advice = "Everything counts: the codes, the scales and the header. Two 4-bit codes share a "
    return Fault("over the budget", what, advice + "byte, and a scale in FP16 takes two bytes.")


def _score_or_fault(matrix: Matrix, outcome: Outcome) -> float | Fault:
    if outcome.error:
        return _raised("decompress", matrix, outcome)
    stored = as_array(outcome.value)
    if stored is None or stored.shape != matrix.w.shape:
        given = kind_of(outcome.value if stored is None else stored)
        what = f"decompress gave {given} for the {_described(matrix)}."
        return Fault("the wrong shape", what, "Put the shape in a header, and reshape by it.")
    if not np.isfinite(score := matrix.score(stored.astype(np.float64))):
        what = f"decompress gave infinities, NaNs or huge numbers for the {_described(matrix)}."
        advice = "Are the scales read from where they were written, with the same dtype?"
        return Fault("not finite", what, advice)
    return score


def _described(matrix: Matrix) -> str:
    return "{} × {} matrix".format(*matrix.w.shape)


def _table(result: RoundTrip, drawn: list[Matrix]) -> str:
    lines = [f"{'matrix':<10}{'bytes':>7}{'budget':>8}{'error':>8}{'plain':>8}{'ratio':>8}"]
    for matrix, size, score in zip(drawn, result.sizes, result.scores, strict=True):
        errors = f"{score * matrix.plain_error:>8.2%}{matrix.plain_error:>8.2%}"
        lines.append(f"{matrix.name:<10}{size:>7}{budget_for(matrix.w):>8}{errors}{score:>8.3f}")
    return textwrap.indent("\n".join(lines), "    ")


def _way_on(result: RoundTrip, tier: str, drawn: list[Matrix]) -> tuple[str | None, str]:
    """The name of a mistake, if the score shows one, and what to try next."""
    if not _is_usable(result.score):
        return "the weights do not come back", (
            "That is far worse than rounding. Compare the codes and scales that decompress reads "
            "with those that compress wrote: their order, their dtype and any offset."
        )
    if sum(result.sizes) < 0.9 * sum(budget_for(matrix.w) for matrix in drawn):
        return "bytes left unspent", "You have bytes to spare. One more bit halves the error."
    if tier == "tier 1":
        return None, "Plain int4, with a scale in FP16 for each 64 weights of a row, scores 1."
    if result.score > TIERS["tier 2"]:
        return None, (
            "The same format can do far better if x helps to choose the codes, as in GPTQ. If it "
            "already does, see that the loud columns do not come last."
        )
    if "zlib.compress(" in result.program and "Z_HUFFMAN_ONLY" not in result.program:
        return "zlib looks for repeats", (
            "Coding the codes is a good idea, but `zlib.compress` wastes bits by looking for "
            "repeats in what is nearly noise. The last hint shows how to turn that off."
        )
    return None, "Your codes are well chosen. Does the format make good use of its bits?"
