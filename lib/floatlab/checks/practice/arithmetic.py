"""Practice for lesson 10: one rounding for each operation, and other ways to round."""

from fractions import Fraction
from itertools import accumulate

from floatlab.checks.personal import Draw
from floatlab.checks.practice import paper
from floatlab.checks.practice.keys import NumberKey
from floatlab.checks.practice.paper import HALF, Rational, listed, num, two
from floatlab.checks.practice.problem import Problem, WrongAnswer
from floatlab.formats import (
    BF16,
    E4M3,
)


def _added(a: Rational, b: Rational) -> str:
    """One addition in E4M3, in a line."""
    exact, result = a + b, paper.stored(a + b, E4M3)
    if exact == result:
        return f"{num(a)} + {num(b)} = {num(exact)}, which E4M3 holds."
    start, step = two(paper.power_of(exact)), paper.step_at(exact, E4M3)
    low = exact // step * step
    tie = f"It is a tie, so take the even count of steps above {num(start)}"
    return (
        f"{num(a)} + {num(b)} = {num(exact)}. From {num(start)} to {num(2 * start)} the step is "
        f"{num(step)}, so the neighbours are {num(low)} and {num(low + step)}. "
        f"{tie if exact - low == step / 2 else 'Take the nearer'}: {num(result)}."
    )


def one_product(draw: Draw) -> Problem:
    a = draw.choice([9, 11, 13, 15]) * draw.choice([1, 2])
    b = Fraction(draw.choice([3, 5, 7]), draw.choice([1, 2, 4]))
    return Problem(
        text=f"{paper.with_fraction_bits(E4M3)} holds both **{a}** and **{num(b)}**. What is their "
        "product in E4M3?",
        answer=NumberKey(paper.stored(a * b, E4M3)),
        mistakes=[
            WrongAnswer("not rounded", a * b, "That is the exact result. Now round it, once."),
            WrongAnswer(
                "the other neighbour",
                paper.other_neighbour(a * b, E4M3),
                "Round the count of steps to the nearest whole number, and a tie to the even one.",
            ),
        ],
        working=[
            f"First the exact result: {a} × {num(b)} = {num(a * b)}.",
            *paper.rounding(a * b, E4M3),
        ],
    )


def _large_and_small(draw: Draw) -> list[Fraction]:
    """A large term and three small ones, whose total depends on the order of the additions."""
    while True:
        quarter_step = two(draw.integer(0, 2))
        small = [draw.choice([1, 2, 3, 5]) * quarter_step for _ in range(3)]
        terms = [4 * draw.integer(8, 11) * quarter_step, *small]
        if _sequential(terms)[-1] != paper.stored(sum(_pairs(terms)), E4M3):
            return terms


def _pairs(terms: list[Fraction]) -> tuple[Fraction, Fraction]:
    return paper.stored(sum(terms[:2]), E4M3), paper.stored(sum(terms[2:]), E4M3)


def _sequential(terms: list[Fraction]) -> list[Fraction]:
    """Each running total."""
    return list(accumulate(terms, lambda total, next_term: paper.stored(total + next_term, E4M3)))


def sequential_sum(draw: Draw) -> Problem:
    terms = _large_and_small(draw)
    totals = _sequential(terms)
    return Problem(
        text=f"Add up **{listed(terms)}** from left to right, keeping the total in "
        f"{paper.with_fraction_bits(E4M3)}. What is the total?",
        answer=NumberKey(totals[-1]),
        mistakes=[
            WrongAnswer("never rounded", sum(terms), "Round the total after every addition."),
            WrongAnswer(
                "rounded only at the end",
                paper.stored(sum(terms), E4M3) if paper.other_neighbour(sum(terms), E4M3) else None,
                "That takes a wider accumulator. Round the total after every addition.",
            ),
        ],
        working=list(map(_added, totals, terms[1:])),
    )


def pairwise_sum(draw: Draw) -> Problem:
    terms = _large_and_small(draw)
    left, right = _pairs(terms)
    return Problem(
        text=f"Add up **{listed(terms)}** pairwise, in {paper.with_fraction_bits(E4M3)}. What is "
        "the total?",
        answer=NumberKey(paper.stored(left + right, E4M3)),
        mistakes=[
            WrongAnswer(
                "left to right",
                _sequential(terms)[-1],
                "Add the first two, then the last two, and then those two results.",
            ),
            WrongAnswer("never rounded", sum(terms), "Round the result of each of the three sums."),
        ],
        working=[
            f"The first pair: {_added(*terms[:2])}",
            f"The second pair: {_added(*terms[2:])}",
            f"Then the two results: {_added(left, right)}",
        ],
    )


def compensated_term(draw: Draw) -> Problem:
    total, first = 8 * draw.integer(8, 12), draw.choice([3, 5, 6, 7, 9, 10, 11, 13])
    second, moved = draw.integer(5, 12), paper.stored(total + first, E4M3) - total
    error = moved - first
    return Problem(
        text=f"A compensated sum in {paper.with_fraction_bits(E4M3)} stands at **{total}**, with "
        f"no error so far. It adds **{first}**. The next term is **{second}**. What does it add in "
        "place of that term?",
        answer=NumberKey(second - error),
        mistakes=[
            WrongAnswer(
                "correction the wrong way",
                second + error,
                "If the total is too high, add less next time. If it is too low, add more.",
            ),
            WrongAnswer(
                "no correction",
                second,
                f"Compare how far the total moved with the {first} that was asked for.",
            ),
        ],
        working=[
            _added(total, first),
            f"We asked for {first} and the total moved by {num(moved)}, so it is {num(abs(error))} "
            f"too {'high' if error > 0 else 'low'}.",
            f"The next term pays the debt: {second} {'−' if error > 0 else '+'} {num(abs(error))} "
            f"= {num(second - error)}.",
        ],
    )


def directed_rounding(draw: Draw) -> Problem:
    start, sign = two(draw.integer(5, 7)), draw.choice([-1, -1, 1])
    step = start / 8
    inner = start + draw.integer(0, 5) * step
    x = sign * (inner + step * draw.choice([1, 3]) / 4)
    low, high = sorted([sign * inner, sign * (inner + step)])
    mode = draw.choice(["toward zero", "toward +∞", "toward −∞"])
    result = {"toward zero": sign * inner, "toward +∞": high, "toward −∞": low}[mode]
    other = low + high - result
    return Problem(
        text=f"Round **{num(x)}** to {paper.with_fraction_bits(E4M3)}, **{mode}**.",
        answer=NumberKey(result),
        mistakes=[
            WrongAnswer(
                "rounded to nearest" if other == paper.stored(x, E4M3) else "the wrong direction",
                other,
                "Ignore which neighbour is nearer. Draw both on a number line, with 0 on it, and "
                f"move {mode}.",
            ),
            WrongAnswer("sign lost", -result, "Rounding never changes the sign. Put it back."),
        ],
        working=[
            paper.finding_step(x, E4M3),
            f"On the number line, its neighbours are {num(low)} on the left and {num(high)} on "
            "the right.",
            f"Going {mode} means going {'left' if result == low else 'right'}, to {num(result)}.",
        ],
    )


def chance_of_up(draw: Draw) -> Problem:
    start, share = two(draw.integer(9, 11)), Fraction(draw.choice([1, 2, 3, 5, 6, 7]), 8)
    step = start / 128
    low = start + draw.integer(0, 9) * step
    x = low + share * step
    return Problem(
        text=f"**{num(x)}** is rounded stochastically to {paper.with_fraction_bits(BF16)}. What is "
        "the probability, from 0 to 1, that it goes up?",
        answer=NumberKey(share),
        mistakes=[
            WrongAnswer(
                "the chance of going down",
                1 - share,
                "The nearer neighbour is the likelier. Measure from the lower one.",
            ),
            WrongAnswer(
                "a fair coin", HALF, "It depends on where the number lies. Find both neighbours."
            ),
            WrongAnswer("a percentage", 100 * share, "Divide by 100, or add a % sign."),
        ],
        working=[
            paper.finding_step(x, BF16),
            f"Its neighbours are {num(low)} and {num(low + step)}.",
            f"The chance is how far along it lies: ({num(x)} − {num(low)}) / {num(step)} = "
            f"{num(share)}.",
        ],
    )


GENERATORS = [
    one_product,
    sequential_sum,
    pairwise_sum,
    compensated_term,
    directed_rounding,
    chance_of_up,
]
