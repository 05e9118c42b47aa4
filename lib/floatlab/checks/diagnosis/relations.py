"""How the wrong numbers stand to the right ones: twice as large, one too high, and so on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from floatlab.casting import Floats, encode, round_to, split_fields
from floatlab.checks.case_set import CaseResult
from floatlab.checks.compare import as_array
from floatlab.checks.diagnosis.evidence import Diagnosis, Evidence
from floatlab.checks.literals import format_among
from floatlab.formats import FloatFormat


@dataclass(frozen=True)
class Miss:
    """The wrong elements of one result, the right ones for those places, and the arguments."""

    got: Floats
    right: Floats
    arguments: dict[str, Any]

    @property
    def fmt(self) -> FloatFormat | None:
        return format_among(tuple(self.arguments.values()))

    def equals(self, guess: Any) -> bool:
        """Whether `guess` accounts for the error, and is not merely near the right value too."""
        allowed = 1e-5 * np.minimum(np.abs(self.got - self.right), np.abs(guess))
        return bool(np.all((self.got == guess) | (np.abs(self.got - guess) < allowed)))


@dataclass(frozen=True)
class Relation:
    """`says` follows "your result". It must hold for `needs` different numbers, to rule out chance.

    One that is `widespread` comes from a fault that would spoil most of the cases.
    """

    name: str
    says: str
    holds: Callable[[Miss], Any]
    needs: int = 3
    widespread: bool = False


def how_it_is_off(evidence: Evidence) -> Diagnosis | None:
    first = _miss(evidence, evidence.first)
    if first is None:
        return None
    alike = [each for each in evidence.failures if evidence.fails_like(each, evidence.first)]
    misses = [miss for each in alike if (miss := _miss(evidence, each))]
    most_fail = 2 * len(alike) > len(evidence.results)
    for relation in _relations(evidence, first):
        if (most_fail or not relation.widespread) and np.all(relation.holds(first)):
            held = [miss for miss in misses if np.all(relation.holds(miss))]
            different = {float(number) for miss in held for number in miss.right[:8]}
            # What holds for a minority of the failures is more likely chance than their cause.
            is_usual = len(held) >= max(0.75 * len(alike), 0.5 * len(evidence.failures))
            if is_usual and len(different) >= relation.needs:
                return _diagnosis(evidence, relation, len(held))
    return None


def _diagnosis(evidence: Evidence, relation: Relation, count: int) -> Diagnosis:
    def is_true_of(result: CaseResult) -> bool:
        miss = _miss(evidence, result)
        return miss is not None and bool(np.all(relation.holds(miss)))

    what = evidence.wrong_part(evidence.first)[0]
    where = "Wherever it is wrong" if count == len(evidence.failures) else f"In {count} of them"
    return Diagnosis(relation.name, f"{where}, your {what} {relation.says}", is_true_of)


def _miss(evidence: Evidence, result: CaseResult) -> Miss | None:
    exercise = evidence.exercise
    if result.outcome.error or result.outcome.changed_input or exercise.accept:
        return None
    got, right = map(as_array, evidence.wrong_part(result)[1:])
    if got is None or right is None or got.shape != right.shape:
        return None
    got, right = got.astype(np.float64).ravel(), right.astype(np.float64).ravel()
    wrong = ~exercise.compare.matches(got, right)
    return Miss(got[wrong], right[wrong], exercise.named(result.case)) if wrong.any() else None


def _relations(evidence: Evidence, first: Miss) -> Iterator[Relation]:
    """What might be true, the most telling first."""
    yield from SIGNS_AND_SPECIALS
    if "return" in evidence.exercise.codes and first.fmt:
        yield from (_one_field(*field) for field in enumerate(FIELDS))
    yield from _constants(first)
    yield from FORMULAS
    for name in _quantities(first):
        yield from _by_quantity(name)
    if evidence.exercise.note and first.fmt and "return" not in evidence.exercise.codes:
        yield from ROUNDINGS if isinstance(evidence.first.expected, float) else ()
    yield from LAST_RESORTS


SIGNS_AND_SPECIALS = [
    Relation(
        "the sign of zero",
        "is a zero of the wrong sign. The int 0 has no sign, so keep to floats, and put the sign "
        "on last: `math.copysign(size, x)`, or `np.copysign` for an array.",
        lambda m: (m.got == 0) & (m.right == 0),
        needs=1,
    ),
    Relation(
        "the wrong sign",
        "has the right size and the wrong sign. Look for a lost minus, an `abs` too many or too "
        "few, or a subtraction that is the wrong way round.",
        lambda m: m.equals(-m.right),
        needs=1,
    ),
    Relation(
        "NaN for a number",
        "is NaN. If your code has `nan` in it, see why this input takes that path. If not, print "
        "each stage to find the first 0 / 0, inf - inf, inf / inf or 0 * inf.",
        lambda m: np.isnan(m.got),
        needs=1,
    ),
    Relation(
        "infinity for a number",
        "is infinite. Look for a step that overflows, divides by 0 or takes the logarithm of 0, or "
        "for a starting value of infinity that is never replaced.",
        lambda m: np.isinf(m.got) & np.isfinite(m.right),
        needs=1,
    ),
    Relation(
        "wrapped round in a narrow integer",
        "is out by exactly 256, as when 8 bits are read with or without a sign. A `uint8` cannot "
        "go below 0, and an `int8` cannot pass 127: convert with `astype` or mask with `&`.",
        lambda m: (np.abs(m.got - m.right) == 256) & (m.got * m.right < 0),
        needs=2,
    ),
]

FIELDS = {
    "sign": "It is the top bit, in place `fmt.exponent_bits + fmt.fraction_bits`.",
    "exponent": "It holds the power plus `fmt.bias`, moved left by `fmt.fraction_bits` places.",
    "fraction": "It counts the steps above the start of the binade, without the hidden 1.",
}


def _one_field(place: int, field: str) -> Relation:
    def holds(miss: Miss) -> bool:
        fmt, got, right = miss.fmt, miss.got[0], miss.right[0]
        if fmt is None or not (0 <= got < 2**fmt.bits and got % 1 == 0):
            return False
        pairs = zip(split_fields(int(got), fmt), split_fields(int(right), fmt), strict=True)
        return [at for at, (ours, theirs) in enumerate(pairs) if ours != theirs] == [place]

    return Relation(
        f"the {field} field", f"differs only in the {field} field. {FIELDS[field]}", holds
    )


FACTORS: dict[float, str] = {
    2: "A power of two is one out, or something is counted twice or not halved.",
    4: "A power of two is two out.",
    8: "A byte is 8 bits.",
    100: "A share runs from 0 to 1, and a percentage to 100.",
    1000: "Count the zeros in your units: a GB is 10**9 bytes.",
}


def _constants(first: Miss) -> Iterator[Relation]:
    offset, factor = first.got[0] - first.right[0], first.got[0] / first.right[0]
    if np.isfinite(offset):
        cause = (
            "Look for a `+ 1` or `- 1` too many or too few, `<` for `<=`, or a wrong rounding."
            if abs(offset) == 1
            else "A fixed term is missing, or is there once too often."
        )
        yield Relation(
            "off by one" if abs(offset) == 1 else "off by a constant",
            f"is too {'high' if offset > 0 else 'low'} by exactly {abs(offset):.6g}. {cause}",
            lambda m: m.equals(m.right + offset),
            needs=2,
            widespread=abs(offset) != 1,
        )
    if 0 < factor < np.inf and f"{factor:.6g}" != "1":
        times = float(f"{max(factor, 1 / factor):.6g}")
        cause = FACTORS.get(times, "Look for a fixed number that you multiply or divide by.")
        yield Relation(
            "off by a constant factor",
            f"is {times:g} times too {'large' if factor > 1 else 'small'}. {cause}",
            lambda m: m.equals(m.right * factor),
            needs=2,
            widespread=times not in FACTORS,
        )


def _formula(name: str, says: str, formula: Callable[[Floats], Any]) -> Relation:
    return Relation(name, says, lambda miss: miss.equals(formula(miss.right)))


def _is_rounded_to_digits(miss: Miss) -> bool:
    is_near = np.all(np.abs(miss.got - miss.right) < 0.5)
    return bool(is_near) and any(miss.equals(miss.right.round(n)) for n in range(1, 10))


FORMULAS = [
    _formula(
        "a division upside down",
        "is 1 over the right one. Swap the two sides of a division, or the sign of a power.",
        lambda right: 1 / right,
    ),
    _formula("a square root missing", "is the square of the right one. Take the root.", np.square),
    _formula("a square root too many", "is the square root of the right one.", np.sqrt),
    _formula(
        "the exponent for the power of two",
        "is the exponent k, where the task asks for the number `2.0**k`.",
        np.log2,
    ),
    _formula(
        "the power of two for its exponent",
        "is the number `2**k`, where the task asks for the exponent k.",
        np.exp2,
    ),
    _formula(
        "the fraction cut off",
        "is the right one cut down to a whole number. `//`, `int` and storing into an integer "
        "array all do that. `/` keeps the fraction.",
        np.trunc,
    ),
    _formula(
        "rounded to a whole number",
        "is the right one rounded to a whole number. Leave it unrounded.",
        np.rint,
    ),
    Relation(
        "too few digits",
        "is the right one rounded to a few decimal places. Return all its digits.",
        _is_rounded_to_digits,
    ),
    *(
        Relation(
            "not rounded to a whole number",
            f"has a fraction, and the task asks for a whole number. It needs rounding {way}.",
            lambda m, whole=whole: (m.got % 1 != 0) & (whole(m.got) == m.right),  # type: ignore[misc]
        )
        for way, whole in (("to nearest", np.rint), ("down", np.floor), ("up", np.ceil))
    ),
]


def _quantities(miss: Miss) -> dict[str, float]:
    """The numbers of a call that a formula might leave out, by the names that a learner uses."""
    found: dict[str, Any] = {}
    for name, value in miss.arguments.items():
        if isinstance(value, FloatFormat):
            fields = ("bias", "fraction_bits", "exponent_bits", "max")
            found |= {f"{name}.{field}": getattr(value, field) for field in fields}
        elif isinstance(value, dict):
            found |= {f'{name}["{key}"]': item for key, item in value.items()}
        elif isinstance(value, list | np.ndarray | bytes):
            found |= {f"len({name})": len(value)}
        else:
            found[name] = value
    small = {name: n for name, n in found.items() if type(n) is int and abs(n) < 1000}
    return {name: float(n) for name, n in found.items()} | {
        f"2**{name}": 2.0**n for name, n in small.items()
    }


def _by_quantity(name: str) -> Iterator[Relation]:
    def holds(operation: Callable[[Floats, float], Floats], miss: Miss) -> bool:
        return miss.equals(operation(miss.right, _quantities(miss).get(name, np.nan)))

    for says, operation in (
        ("too high by exactly", np.add),
        ("too low by exactly", np.subtract),
        ("too large by a factor of exactly", np.multiply),
        ("too small by a factor of exactly", np.divide),
    ):
        text = f"is {says} `{name}`. Check where that comes into your formula, and how often."
        yield Relation(f"off by {name}", text, partial(holds, operation))


def _is_unrounded(miss: Miss) -> bool:
    assert miss.fmt
    return bool(np.all(round_to(miss.got, miss.fmt) == miss.right))


def _is_a_neighbour(miss: Miss) -> bool:
    assert miss.fmt
    if not np.isfinite([miss.got, miss.right]).all():
        return False
    got, right = (encode(values, miss.fmt).astype(np.int64) for values in (miss.got, miss.right))
    return bool(np.all((abs(got - right) == 1) & (round_to(miss.got, miss.fmt) == miss.got)))


ROUNDINGS = [
    Relation(
        "not rounded to the format",
        "is not a value of the format, but would round to the right one. A rounding is missing, or "
        "its step is too fine.",
        _is_unrounded,
    ),
    Relation(
        "the neighbouring value",
        "is the format's next value, one step from the right one. Check which way you round, and "
        "where a tie goes.",
        _is_a_neighbour,
    ),
]

LAST_RESORTS = [
    Relation(
        "zero for a number",
        "is 0. Print each stage for this input, to find where the value is lost. A branch that "
        "gives 0 can do it, and so can `//`, `int`, a mask, a shift or an underflow.",
        lambda m: m.got == 0,
    ),
    Relation(
        "too little precision",
        "is right to two digits or more, but not to all of them. Look for a step that is done in a "
        "narrow type such as float16, a constant typed with few digits, or a small term left out.",
        lambda m: (np.abs(m.got / m.right - 1) < 2e-3) & (m.right % 1 != 0),
        widespread=True,
    ),
    Relation(
        "the wrong power of two",
        "is right but for a power of two, so the fault is in an exponent. Print the power that you "
        "use for this input, and work it out by hand as well.",
        lambda m: np.frexp(m.got)[0] == np.frexp(m.right)[0],
        widespread=True,
    ),
    Relation(
        "the right numbers in the wrong order",
        "holds the right numbers in the wrong places. Check the order in which you collect them.",
        lambda m: len(m.got) > 1 and np.array_equal(np.sort(m.got), np.sort(m.right)),
    ),
]
