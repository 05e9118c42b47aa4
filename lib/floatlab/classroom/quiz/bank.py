"""Questions in a shape that a course site can judge. Canvas and Moodle get the same ones.

Neither site reads 3/8 or 2^-24, and Canvas rounds what is typed to four decimals. So an answer
such as 3 × 2⁻¹⁶ is asked for in another way: "It is N × 2⁻¹⁸. Give N."
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

from markupsafe import Markup

from floatlab.checks.personal import Draw
from floatlab.checks.practice.keys import ChoiceKey, CodeKey, NumberKey
from floatlab.checks.practice.paper import num, power_of, terminates, two
from floatlab.checks.practice.problem import Problem
from floatlab.classroom.quiz.questions import QuestionKind, Quiz, as_taught
from floatlab.errors import InputError
from floatlab.study.practice.wording import marked_up
from floatlab.views import html
from floatlab.views.text import power

FINEST = Fraction(1, 10_000)
LARGEST = 10**9  # With four decimals, that is still inside the 15 digits of the sites' floats.
SAMPLE = 40  # How many draws decide the shape of a kind.
DRAWS_A_VARIANT = 20  # After that many, a kind is taken to have no more different questions.
RAISED = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


@dataclass(frozen=True)
class BankGroup:
    """Each student draws one of the `variants`, whose texts say how to answer."""

    kind: QuestionKind
    variants: list[Problem]
    is_reshaped: bool


@dataclass(frozen=True)
class Bank:
    name: str
    groups: list[BankGroup]
    left_out: list[QuestionKind]


def build_bank(quiz: Quiz, variants: int) -> Bank:
    """A kind that cannot be judged gives its place to the next."""
    groups: dict[QuestionKind, BankGroup] = {}
    left_out = []
    for kind in quiz.kinds_in_turn():
        if len(groups) == quiz.questions:
            break
        if (group := _group(kind, quiz.seed, variants)).variants:
            groups[kind] = group
        else:
            left_out.append(kind)
    if not groups:
        raise InputError("a course site cannot judge any question of those lessons")
    return Bank(quiz.name, [groups[kind] for kind in as_taught(groups)], left_out)


def _group(kind: QuestionKind, seed: str, count: int) -> BankGroup:
    """All the variants have one shape, so that none is easier. Most draws must fit it."""
    owner = "(bank)"  # No student's id starts with a bracket.
    sample = list(itertools.islice(kind.problems(seed, owner), SAMPLE))
    shapes: list[Callable[[Problem, Draw], Problem | None]] = [_as_it_is, _as_power, _as_multiple]
    for shape, needed in zip(shapes, (SAMPLE / 2, SAMPLE, SAMPLE / 2), strict=True):
        if sum(bool(shape(each, Draw(seed, owner, each.text))) for each in sample) < needed:
            continue
        variants: dict[str, Problem] = {}
        for problem in itertools.islice(kind.problems(seed, owner), count * DRAWS_A_VARIANT):
            if shaped := shape(problem, Draw(seed, owner, problem.text)):
                variants[problem.text] = shaped
            if len(variants) == count:
                break
        return BankGroup(kind, list(variants.values()), shape is not _as_it_is)
    return BankGroup(kind, [], False)


def _as_it_is(problem: Problem, draw: Draw) -> Problem | None:
    key = problem.answer
    if isinstance(key, ChoiceKey):
        return problem
    if isinstance(key, CodeKey):
        bits = f"Give all {sum(key.widths)} bits, without spaces."
        return replace(
            problem, text=f"{problem.text} {key.instruction if key.hexadecimal else bits}"
        )
    return _in_units(problem, key, Fraction(1), "Give the answer" + _unit_of(key))


def _as_power(problem: Problem, draw: Draw) -> Problem | None:
    key = problem.answer
    if not isinstance(key, NumberKey) or key.digits or key.value != two(power_of(key.value)):
        return None
    exponent = power_of(key.value)
    return Problem(
        text=f"{problem.text} The answer{_unit_of(key)} is 2ⁿ. Give n, with its sign.",
        answer=NumberKey(exponent, whole=True),
        mistakes=[],
        working=[*problem.working, f"That is {power(exponent)}, so n is {num(exponent)}."],
    )


def _as_multiple(problem: Problem, draw: Draw) -> Problem | None:
    """The unit is finer than it need be, by a drawn amount, or it would give the power away."""
    key = problem.answer
    if not isinstance(key, NumberKey):
        return None
    # An answer of 0 takes its unit from a mistake, and so looks like any other.
    values = [key.value, *(mistake.value for mistake in problem.mistakes)]
    size = abs(Fraction(next((x for x in values if x and math.isfinite(x)), 1)))
    if not key.digits and size.denominator.bit_count() == 1:
        lowest_bit = Fraction(size.numerator & -size.numerator, size.denominator)
        exponent = power_of(lowest_bit) - draw.integer(0, 4)
        unit, written = two(exponent), power(exponent)
    else:
        exponent = math.floor(math.log10(size)) - draw.integer(0, 2)
        unit, written = Fraction(10) ** exponent, f"10{str(exponent).translate(RAISED)}"
    shaped = _in_units(problem, key, unit, f"The answer{_unit_of(key)} is N × {written}. Give N")
    step = f"That is {num(key.value / unit, 8)} × {written}."
    return shaped and replace(shaped, working=[*problem.working, step])


def _in_units(problem: Problem, key: NumberKey, unit: Fraction, ask: str) -> Problem | None:
    """None if four decimals are too few for the answer, or if a near miss would pass."""
    digits = key.digits or (None if terminates(key.value) else 4)
    scaled = NumberKey(key.value / unit, digits=digits)
    fits = scaled.tolerance >= FINEST if scaled.tolerance else scaled.value % FINEST == 0
    reach = scaled.tolerance * unit + FINEST * unit / 2
    near_misses = [
        mistake
        for mistake in problem.mistakes
        if mistake.value is not None and 0 < abs(mistake.value - key.value) <= reach
    ]
    if not fits or near_misses or not -LARGEST < scaled.value < LARGEST:
        return None
    how = f"to at least {digits} significant digits" if digits else "exactly"
    # Moodle reads 65,504 as 65.504.
    form = "Type a plain number, as in 1200 or 0.75, with no unit or thousands separator."
    text = f"{problem.text} {ask} {'as a whole number' if key.whole and unit == 1 else how}. {form}"
    return Problem(text=text, answer=scaled, mistakes=[], working=problem.working)


def _unit_of(key: NumberKey) -> str:
    return f", in {key.unit}," if key.unit and not key.whole else ""


def spellings(key: CodeKey) -> list[str]:
    """The sites compare a code as text, ignoring only its case and the spaces around it."""
    width = sum(key.widths)
    bits = f"{key.value:0{width}b}"
    shown = key.show(key.value).strip("`")
    forms = [shown, bits, f"0b{bits}"]
    if width % 4 == 0:
        forms += [f"0x{key.value:0{width // 4}X}"]
        forms += [" ".join(bits[start : start + 4] for start in range(0, width, 4))]
    if len(key.widths) == 1 and not key.hexadecimal:  # Bits after the point.
        forms += [f"0.{bits}", f".{bits}"]
    return list(dict.fromkeys(forms))


def text_html(text: str) -> Markup:
    return html.paragraph(marked_up(text))


def working_html(problem: Problem) -> Markup:
    steps = html.join(Markup("<li>{}</li>").format(marked_up(step)) for step in problem.working)
    return Markup("<ol>{}</ol>").format(steps)
