"""Practice for lesson 12: perplexity, and where to spend the bits."""

from fractions import Fraction

from floatlab.checks.personal import Draw
from floatlab.checks.practice.keys import NumberKey
from floatlab.checks.practice.paper import listed, num, term, two
from floatlab.checks.practice.problem import Problem, WrongAnswer
from floatlab.views.text import power


def perplexity(draw: Draw) -> Problem:
    mean, tokens = draw.integer(3, 8), draw.integer(3, 4)
    below, near = draw.integer(1, 2), draw.integer(-1, 1)
    powers = [mean - below, mean + below + near + 1, mean - near - 1, mean][:tokens]
    odds = [2**each for each in powers]
    return Problem(
        text="A model gave the tokens that really came next these probabilities: "
        f"**{', '.join(f'1/{n}' for n in odds)}**. What is its perplexity on them?",
        answer=NumberKey(2**mean),
        mistakes=[
            WrongAnswer(
                "the ordinary mean",
                Fraction(sum(odds), tokens),
                "Use the geometric mean: average the logarithms, and then undo the logarithm.",
            ),
            WrongAnswer(
                "the mean logarithm", mean, "That is the mean power. Give 2 to that power."
            ),
            WrongAnswer(
                "a probability",
                two(-mean),
                "Perplexity is the N of a typical 1 in N. Turn it over.",
            ),
        ],
        working=[
            f"As 1 in N, the Ns are {', '.join(map(power, powers))}. Those powers are their "
            "logarithms, in base 2.",
            f"Their mean is ({' + '.join(map(str, powers))}) / {tokens} = {mean}.",
            f"The perplexity is {power(mean)} = {2**mean}.",
        ],
    )


def perplexity_after(draw: Draw) -> Problem:
    before, every, doublings = draw.integer(11, 30), draw.integer(2, 4), draw.integer(1, 2)
    factor = 2 ** (every * doublings)
    return Problem(
        text=f"A model's perplexity is **{before}**. After quantizing, one token in every "
        f"**{every}** gets a probability **{factor}** times smaller, and the rest are unchanged. "
        "What is the perplexity now?",
        answer=NumberKey(before * 2**doublings),
        mistakes=[
            WrongAnswer(
                "every token hit",
                before * factor,
                f"Share the harm among {every} tokens, by dividing its logarithm by {every}.",
            ),
            WrongAnswer(
                "the ordinary mean",
                before * Fraction(factor + every - 1, every),
                "Average the logarithms of the factors, not the factors themselves.",
            ),
            WrongAnswer(
                "the wrong way",
                before * two(-doublings),
                "Smaller probabilities make a larger 1 in N. Multiply.",
            ),
        ],
        working=[
            f"For a token that is hit, the N of 1 in N grows {factor} times, which is "
            f"{every * doublings} doublings.",
            f"Perplexity averages logarithms, so the doublings are shared out: "
            f"{every * doublings} / {every} = {doublings} for each token.",
            f"It becomes {before} × {2**doublings} = {before * 2**doublings}.",
        ],
    )


def quantized_size(draw: Draw) -> Problem:
    table, matrices = 10 * draw.integer(2, 6), 80 * draw.integer(1, 5)
    size = draw.choice([16, 32, 64])
    bits = 4 + Fraction(16, size)
    packed = matrices * bits / 8
    return Problem(
        text=f"A model has **{matrices}** million weights in its matrices, and **{table}** million "
        f"in its embedding. The matrices go to int4, with an FP16 scale for each **{size}**. The "
        "embedding stays in BF16. How large is the model?",
        answer=NumberKey(packed + 2 * table, "MB", digits=3),
        mistakes=[
            WrongAnswer(
                "embedding quantized too",
                (matrices + table) * bits / 8,
                "The embedding stays at 2 bytes a weight. Count it separately.",
            ),
            WrongAnswer("embedding left out", packed, "Add the embedding, at 2 bytes a weight."),
            WrongAnswer(
                "scales not counted",
                matrices // 2 + 2 * table,
                f"Add each weight's share of a scale: 16 bits among {size}.",
            ),
        ],
        working=[
            f"A weight in a matrix costs 4 + 16 / {size} = {num(bits)} bits.",
            f"A million bytes is a MB, so the matrices take {matrices} × {num(bits)} / 8 = "
            f"{num(packed)} MB.",
            f"With the embedding, {num(packed)} + {table} × 2 = {num(packed + 2 * table)} MB.",
        ],
    )


def protect_matrix(draw: Draw) -> Problem:
    rows, columns = 200 * draw.integer(2, 5), 1000 * draw.integer(2, 6)
    name, bits = draw.choice([("int8", 8), ("int6", 6), ("int5", 5)])
    millions = Fraction(rows * columns, 10**6)
    extra = millions * (bits - 4) / 8
    return Problem(
        text=f"One sensitive matrix, of **{rows}** × **{columns}** weights, is kept in **{name}** "
        "instead of int4, with the same scales. How much does the file grow?",
        answer=NumberKey(extra, "MB", digits=3),
        mistakes=[
            WrongAnswer(
                "its whole size",
                millions * bits / 8,
                "It took 4 bits a weight already. Count only the extra bits.",
            ),
            WrongAnswer("bits, not bytes", 8 * extra, "Divide by 8 to turn bits into bytes."),
        ],
        working=[
            f"It has {rows} × {columns} = {rows * columns} weights, or {num(millions)} million.",
            f"The extra bits for each are {bits} − 4 = {bits - 4}, and a million bytes is a MB.",
            f"So the file grows by {num(millions)} × {bits - 4} / 8 = {num(extra)} MB.",
        ],
    )


def output_error(draw: Draw) -> Problem:
    loud, quiet = 10 * draw.integer(3, 20), draw.integer(1, 4)
    errors = [Fraction(draw.choice(sizes), 100) for sizes in ([-2, -1, 1, 2], [-4, -3, 3, 4])]
    rounded = [Fraction(draw.integer(2, 9), 10) for _ in errors]
    weights = [level - error for level, error in zip(rounded, errors, strict=True)]
    change = loud * errors[0] + quiet * errors[1]
    return Problem(
        text=f"An output has the weights [**{listed(weights)}**] and the inputs "
        f"[**{loud}, {quiet}**]. The weights are rounded to a step of 0.1. By how much does the "
        "output change? Give a fall as a negative number.",
        answer=NumberKey(change),
        mistakes=[
            WrongAnswer(
                "inputs ignored",
                sum(errors),
                "Multiply each weight's error by its own input before you add them.",
            ),
            WrongAnswer("wrong sign", -change, "Take each error as rounded minus original."),
            WrongAnswer(
                "the new output",
                loud * rounded[0] + quiet * rounded[1],
                "That is the new output. Subtract the old one.",
            ),
        ],
        working=[
            f"The weights round to {listed(rounded)}, so they change by {listed(errors)}.",
            "Each error is multiplied by its input. The smaller error meets the loud one, and "
            "counts for more.",
            f"The change is {loud} × {term(errors[0])} + {quiet} × {term(errors[1])} = "
            f"{num(change)}.",
        ],
    )


def scaled_column(draw: Draw) -> Problem:
    weight = Fraction(10 * draw.integer(1, 4) + draw.choice([2, 3, 4, 6, 7, 8]), 100)
    s, loud = draw.choice([2, 4]), 40 * draw.integer(1, 5)
    rounded = round(weight * s, 1)
    return Problem(
        text=f"A weight of **{num(weight)}** meets a loud input of **{loud}**. Before it is "
        f"rounded to a step of 0.1, we protect it with s = **{s}**, as AWQ does. What is the "
        "product then?",
        answer=NumberKey(rounded * loud / s),
        mistakes=[
            WrongAnswer(
                "input not divided", rounded * loud, "Divide the input by s, to make up for it."
            ),
            WrongAnswer(
                "rounded before scaling",
                round(weight, 1) * loud,
                "Multiply the weight by s first, and only then round it.",
            ),
            WrongAnswer(
                "not rounded", weight * loud, "That is the true product. Round the scaled weight."
            ),
        ],
        working=[
            f"Multiply the weight by s: {num(weight)} × {s} = {num(weight * s)}. That rounds to "
            f"{num(rounded)}.",
            f"Divide the input by s: {loud} / {s} = {loud // s}.",
            f"The true product is {num(weight * loud)}, and ours is {num(rounded)} × {loud // s} = "
            f"{num(rounded * loud / s)}.",
        ],
    )


GENERATORS = [
    perplexity,
    perplexity_after,
    quantized_size,
    protect_matrix,
    output_error,
    scaled_column,
]
