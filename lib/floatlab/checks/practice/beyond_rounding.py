"""Practice for lesson 15: passing an error on, judging a model, and what today's methods store."""

from fractions import Fraction

from floatlab.checks.personal import Draw
from floatlab.checks.practice.keys import NumberKey
from floatlab.checks.practice.paper import listed, num, term, two
from floatlab.checks.practice.problem import Problem, WrongAnswer


def share_of_error(draw: Draw) -> Problem:
    x1 = [draw.choice([-3, -2, 1, 2, 3, 4, 5, 6]) for _ in range(3)]
    x2 = draw.choice([(1, 2, 0), (2, 0, -1), (1, 0, 3), (3, -1, 0), (0, 2, 2), (2, 4, 0)])
    products = sum(a * b for a, b in zip(x1, x2, strict=True))
    squares = sum(b * b for b in x2)
    share = Fraction(products, squares)
    return Problem(
        text=f"Over three tokens, one input is **{listed(x1)}** and the next is **{listed(x2)}**. "
        "GPTQ rounds the first one's weight. With no damping, what share of that error does it "
        "add to the second weight?",
        answer=NumberKey(share),
        mistakes=[
            WrongAnswer(
                "divided by the first input's squares",
                Fraction(products, sum(a * a for a in x1)),
                "The second input stands in for the first, so divide by the second's squares.",
            ),
            WrongAnswer(
                "not divided", products, "Divide that by the sum of the second input's squares."
            ),
        ],
        working=[
            "Multiply the inputs token by token, and add: "
            + " + ".join(f"{term(a)} × {term(b)}" for a, b in zip(x1, x2, strict=True))
            + f" = {num(products)}.",
            f"The second's squares add up to {' + '.join(str(b * b) for b in x2)} = {squares}.",
            f"The share is {num(products)} / {squares} = {num(share)}.",
        ],
    )


def error_passed_on(draw: Draw) -> Problem:
    error = Fraction(draw.choice([-4, -3, -2, 2, 3, 4]), 100)
    rounded, second = Fraction(draw.integer(1, 9), 10), Fraction(draw.integer(21, 79), 100)
    share = Fraction(draw.choice([-4, -2, -1, 1, 3, 4]), 2)
    moved = second + error * share
    return Problem(
        text=f"A row's two weights are **{num(rounded + error)}** and **{num(second)}**. GPTQ "
        f"rounds the first to the nearest tenth, and the share is **{num(share)}**. What does the "
        "second weight become, before it is rounded itself?",
        answer=NumberKey(moved),
        mistakes=[
            WrongAnswer(
                "moved the wrong way",
                second - error * share,
                "The error is the weight minus its rounded value. Add its share.",
            ),
            WrongAnswer("the share left out", second + error, "Multiply the error by the share."),
        ],
        working=[
            f"The first is stored as {num(rounded)}, so its error is {num(rounded + error)} − "
            f"{num(rounded)} = {num(error)}.",
            f"The second gains {num(error)} × {term(share)} = {num(error * share)}.",
            f"It becomes {num(second)} + {term(error * share)} = {num(moved)}.",
        ],
    )


def _halvings(draw: Draw) -> list[int]:
    """Powers n whose four probabilities 2^-n add up to 1, in a random order."""
    left = list(draw.choice([(1, 2, 3, 3), (1, 2, 3, 3), (1, 2, 3, 3), (2, 2, 2, 2)]))
    return [left.pop(draw.integer(0, len(left) - 1)) for _ in range(4)]


def divergence_in_bits(draw: Draw) -> Problem:
    p, q = _halvings(draw), _halvings(draw)
    while q == p:
        q = _halvings(draw)
    logs = [b - a for a, b in zip(p, q, strict=True)]
    terms = [two(-a) * log for a, log in zip(p, logs, strict=True)]
    original, changed = (", ".join(f"1/{2**n}" for n in each) for each in (p, q))
    return Problem(
        text=f"A model gives four tokens the probabilities **{original}**. After quantizing, it "
        f"gives them **{changed}**. What is the KL divergence from the original? Use logarithms in "
        "base 2, so that it can be done on paper.",
        answer=NumberKey(sum(terms)),
        mistakes=[
            WrongAnswer(
                "the two models swapped",
                -sum(two(-b) * log for b, log in zip(q, logs, strict=True)),
                "Weight each logarithm by the original's probability, and put that on top.",
            ),
            WrongAnswer(
                "the ratio upside down",
                -sum(terms),
                "A divergence is never negative. Take the logarithm of original over quantized.",
            ),
            WrongAnswer(
                "signs dropped",
                sum(map(abs, terms)),
                "A token that became likelier has a negative term. Keep its sign.",
            ),
        ],
        working=[
            f"Original over quantized, the ratios are {listed(two(log) for log in logs)}.",
            f"Their logarithms in base 2 are {listed(logs)}.",
            "Multiply each by the original's probability, and add: "
            f"{' + '.join(map(term, terms))} = {num(sum(terms))}.",
        ],
    )


def interval_end(draw: Draw) -> Problem:
    root, error = draw.choice([10, 20, 30, 40, 50]), Fraction(draw.integer(2, 15), 1000)
    mean, deviation = Fraction(draw.integer(1, 6), 100), error * root
    low = mean - 2 * error
    return Problem(
        text=f"On **{root * root}** tokens, one format's KL divergence is above another's by "
        f"**{num(mean)}** on average. The differences have a standard deviation of "
        f"**{num(deviation)}**. What is the lower end of the interval, two standard errors below?",
        answer=NumberKey(low),
        mistakes=[
            WrongAnswer("one standard error", mean - error, "Go down by two standard errors."),
            WrongAnswer(
                "the deviation of one token",
                mean - 2 * deviation,
                "A mean is steadier than one token. Divide by the square root of their number.",
            ),
            WrongAnswer(
                "no square root",
                mean - 2 * error / root,
                "Divide by the square root of the number of tokens.",
            ),
        ],
        working=[
            f"The square root of {root * root} is {root}, so the standard error is "
            f"{num(deviation)} / {root} = {num(error)}.",
            f"The lower end is {num(mean)} − 2 × {num(error)} = {num(low)}. "
            + ("So the gap is probably real." if low > 0 else "So this text cannot tell."),
        ],
    )


def straight_through_update(draw: Draw) -> Problem:
    stored, target = draw.integer(1, 6), draw.integer(1, 5)
    target += target >= stored
    master = stored + Fraction(draw.choice([-4, -3, -2, 2, 3, 4]), 10)
    rate, gradient = Fraction(draw.choice([1, 2, 5, 10]), 100), 2 * (stored - target)
    after = master - rate * gradient
    return Problem(
        text=f"A master weight of **{num(master)}** is stored as the nearest whole number. The "
        f"loss is the square of (stored − **{target}**), so its gradient is twice that bracket. "
        f"With the straight-through estimator and a learning rate of **{num(rate)}**, what is the "
        "master weight after one update?",
        answer=NumberKey(after),
        mistakes=[
            WrongAnswer(
                "no rounding on the way forward",
                master - rate * 2 * (master - target),
                "Put the stored weight in the gradient, and not the master.",
            ),
            WrongAnswer(
                "the stored weight updated",
                stored - rate * gradient,
                "Apply the update to the master weight, where it can pile up.",
            ),
            WrongAnswer(
                "the true gradient", master, "Pretend that the rounding has a slope of 1, not 0."
            ),
        ],
        working=[
            f"The stored weight is {stored}, so the gradient is 2 × ({stored} − {target}) = "
            f"{num(gradient)}.",
            f"It goes straight to the master: {num(master)} − {num(rate)} × {term(gradient)} = "
            f"{num(after)}.",
        ],
    )


def adapter_size(draw: Draw) -> Problem:
    rows, columns = (draw.choice([500, 1000, 2000, 3000, 4000, 8000]) for _ in range(2))
    rank = draw.choice([4, 8, 16, 32, 64])
    count = rank * (rows + columns)
    return Problem(
        text=f"QLoRA freezes a matrix of **{rows}** rows and **{columns}** columns, and gives it "
        f"an adapter of rank **{rank}**. How many numbers are trained?",
        answer=NumberKey(count, whole=True),
        mistakes=[
            WrongAnswer("one thin matrix", rank * rows, "An adapter has two. Add the other one."),
            WrongAnswer(
                "the frozen weights counted",
                rows * columns + count,
                "The large matrix is never updated. Count only the adapter.",
            ),
        ],
        working=[
            f"One thin matrix has {rows} × {rank} = {rows * rank} numbers.",
            f"The other has {rank} × {columns} = {rank * columns}.",
            f"Together that is {rows * rank} + {rank * columns} = {count}.",
        ],
    )


def two_level_bits(draw: Draw) -> Problem:
    bits, group, small = draw.integer(2, 6), draw.choice([16, 32, 64]), draw.choice([4, 5, 6, 8])
    block = draw.choice([128, 256, 512])
    of_groups, of_block = Fraction(2 * small, group), Fraction(32, block)
    total = bits + of_groups + of_block
    return Problem(
        text=f"A format in the style of Q4_K has codes of **{bits}** bits. Each group of "
        f"**{group}** weights has a scale and an offset, of **{small}** bits each. Each block of "
        f"**{block}** weights also has two FP16 numbers. How many bits is that for each weight?",
        answer=NumberKey(total),
        mistakes=[
            WrongAnswer(
                "no offsets", total - of_groups / 2, "Count two small numbers for each group."
            ),
            WrongAnswer(
                "the block's numbers left out",
                total - of_block,
                "Add the block's 32 bits, shared among all its weights.",
            ),
        ],
        working=[
            f"A group's two cost each weight 2 × {small} / {group} = {num(of_groups)} bits.",
            f"A block's two cost each weight 2 × 16 / {block} = {num(of_block)} bits.",
            f"With the code, that is {bits} + {num(of_groups)} + {num(of_block)} = {num(total)}.",
        ],
    )


GENERATORS = [
    share_of_error,
    error_passed_on,
    divergence_in_bits,
    interval_end,
    straight_through_update,
    adapter_size,
    two_level_bits,
]
