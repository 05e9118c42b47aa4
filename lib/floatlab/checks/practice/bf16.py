"""Practice for lesson 6: BF16 as the top half of FP32, and what it is too coarse for."""

from fractions import Fraction

from floatlab.checks.personal import Draw
from floatlab.checks.practice import paper
from floatlab.checks.practice.keys import CodeKey, NumberKey
from floatlab.checks.practice.paper import num, two
from floatlab.checks.practice.problem import Problem, WrongAnswer
from floatlab.formats import BF16
from floatlab.views.text import power


def round_top_half(draw: Draw) -> Problem:
    top = draw.integer(0x3C00, 0x43FF) + draw.choice([0, 0x8000])
    low = draw.choice([draw.integer(1, 0x7FFF), draw.integer(0x8001, 0xFFFF), 0x8000])
    tie = low == 0x8000
    up = top % 2 if tie else int(low > 0x8000)
    if tie:
        reason = f"a tie. The top half ends in `{top % 16:X}`, which is {'odd' if up else 'even'}"
    else:
        reason = f"{'over' if up else 'under'} halfway"
    return Problem(
        text=f"Round the FP32 code `{top:04X}{low:04X}` to BF16. What is its code?",
        answer=CodeKey(top + up, (16,), hexadecimal=True),
        mistakes=[
            WrongAnswer(
                "truncated", top, "Look at the low half before you drop it. It can round up."
            ),
            WrongAnswer(
                "tie rounded up" if tie else "rounded up from under halfway",
                top + 1,
                "Go up only if the low half is over `8000`, or is `8000` with an odd top half.",
            ),
            WrongAnswer("low half kept", low, "BF16 is the top half: keep the first four digits."),
        ],
        working=[
            f"Cut it in two. The top half is `{top:04X}`, and the low half is `{low:04X}`.",
            f"Halfway is `8000`, and A to F stand for 10 to 15. So the low half is {reason}.",
            f"The code {'goes up by one, to' if up else 'stays'} `{top + up:04X}`.",
        ],
    )


def decode_hexadecimal(draw: Draw) -> Problem:
    sign, exponent, eighths = draw.integer(0, 1), draw.integer(-2, 5), draw.integer(1, 7)
    field, significand = exponent + 127, 1 + Fraction(eighths, 8)
    code = f"{sign << 15 | field << 7 | eighths << 4:04X}"
    scale = (-1) ** sign * two(exponent)
    nibbles = ", ".join(f"`{digit}` is `{int(digit, 16):04b}`" for digit in code)
    return Problem(
        text=f"In {paper.described(BF16)}, what is the value of the hexadecimal code `{code}`?",
        answer=NumberKey(significand * scale),
        mistakes=[
            WrongAnswer(
                "hidden bit forgotten",
                (significand - 1) * scale,
                "The 1 before the point is not stored. Add it to the fraction before you scale.",
            ),
            WrongAnswer(
                "bias of 128", significand * scale / 2, "Subtract 127 from the field, not 128."
            ),
            WrongAnswer(
                "wrong sign",
                -significand * scale,
                "Write out the first digit's four bits. The first of them is the sign.",
            ),
        ],
        working=[
            f"Each digit is four bits: {nibbles}.",
            f"Regroup them as 1, 8 and 7 bits: `{sign} {field:08b} {eighths:03b}0000`.",
            f"The exponent field {paper.from_binary(field, 8)}, so the power is {field} − 127 = "
            f"{num(exponent)}.",
            f"Zeros at the end of the fraction add nothing. `{eighths:03b}` is {eighths}/8, so "
            f"the significand is {num(significand)}.",
            f"With its sign, the value is {num((-1) ** sign * significand)} × {power(exponent)} = "
            f"{num(significand * scale)}.",
        ],
    )


def stored_position(draw: Draw) -> Problem:
    start = 2 ** draw.integer(8, 12)
    step = start // 128
    position = start + step * draw.integer(1, 40) + draw.integer(1, step - 1)
    return Problem(
        text=f"Token positions are kept in {paper.with_fraction_bits(BF16)}. What is position "
        f"**{position}** stored as?",
        answer=NumberKey(paper.stored(position, BF16)),
        mistakes=[
            WrongAnswer(
                "the other neighbour",
                paper.other_neighbour(position, BF16),
                "Round the count of steps to the nearest whole number, and a tie to the even one.",
            ),
            WrongAnswer(
                "not rounded",
                position,
                "Past 256, BF16 holds only some whole numbers. Find the step in this binade.",
            ),
        ],
        working=paper.rounding(position, BF16),
    )


def different_positions(draw: Draw) -> Problem:
    binades = draw.integer(0, 4)
    start = 256 << binades
    step, more = start // 128, 8 * draw.integer(1, 15)
    last, whole = start + more * step, 256 + 128 * binades
    counts = [256, 128 * binades, more]
    between = f"Each whole binade from there to {start} holds 128 values, and {binades} × 128 = "
    return Problem(
        text=f"The positions from 1 to **{last}** are stored in {paper.with_fraction_bits(BF16)}. "
        "How many different values are left?",
        answer=NumberKey(whole + more, "values", whole=True),
        mistakes=[
            WrongAnswer(
                "nothing past 256",
                256,
                "Past 256, BF16 still holds some whole numbers. Count them binade by binade.",
            ),
            WrongAnswer(
                "one step throughout",
                last // step,
                "The step is shorter in the lower binades. Count each binade separately.",
            ),
            WrongAnswer(
                "zero counted", whole + more + 1, "These positions start at 1, so leave out 0."
            ),
        ],
        working=[
            "Up to 256 the step is at most 1, so those 256 positions all survive.",
            *([f"{between}{128 * binades}."] if binades else []),
            f"Above {start} the step is {start} / 128 = {step}, which gives ({last} − {start}) / "
            f"{step} = {more} more.",
            f"In all, {' + '.join(str(n) for n in counts if n)} = {whole + more} values.",
        ],
    )


def repeated_update(draw: Draw) -> Problem:
    weight, times = two(draw.integer(4, 7)), draw.choice([10, 20, 40])
    step = weight / 128
    share = Fraction(draw.choice([2, 4, 6, 8, 12, 16]), 10)
    update, moved = share * step, round(share) * step
    return Problem(
        text=f"A weight of **{num(weight)}** is kept in {paper.with_fraction_bits(BF16)}, with no "
        f"master copy. An update of **{num(update)}** is added **{times}** times, and the weight "
        "is rounded each time. Where does it end?",
        answer=NumberKey(weight + times * moved),
        mistakes=[
            WrongAnswer(
                "never rounded",
                weight + times * update,
                "That needs a master copy. Work out what one update does, rounding included.",
            ),
            WrongAnswer(
                "small update always lost",
                weight,
                "An update is lost only when it is under half a step. Compare it with that.",
            ),
            WrongAnswer(
                "always a whole step",
                weight + times * step,
                "Round the update to the nearest whole number of steps, which need not be 1.",
            ),
        ],
        working=[
            paper.finding_step(weight, BF16),
            f"In steps, one update is {num(update)} / {num(step)} = {num(share)}. "
            f"{paper.nearest_whole(share)}",
            f"So each moves the weight by {num(moved)}, and it ends at {num(weight)} + {times} × "
            f"{num(moved)} = {num(weight + times * moved)}.",
        ],
    )


def stuck_mean(draw: Draw) -> Problem:
    loss, count = two(draw.integer(-2, 2)), draw.choice([400, 500, 800, 1000, 2000, 4000, 10000])
    total = 256 * loss
    return Problem(
        text=f"We add up **{count}** losses, all **{num(loss)}**, keeping the total in "
        f"{paper.with_fraction_bits(BF16)}. Then we divide by {count}, in FP32. "
        "What mean do we report?",
        answer=NumberKey(total / count, digits=3),
        mistakes=[
            WrongAnswer(
                "the true mean",
                loss,
                "The total gets stuck on the way. Find where one loss is only half a step.",
            ),
            WrongAnswer(
                "stuck a binade early",
                total / count / 2,
                "Where the step equals the loss, the sums are still exact. Go on one more binade.",
            ),
            WrongAnswer("the total instead", total, f"That is the total. Divide it by {count}."),
        ],
        working=[
            f"The total sticks where the step is 2 × {num(loss)} = {num(2 * loss)}. There each "
            "loss is a tie, which rounds back down.",
            f"A binade has 128 steps, so that one starts at 128 × {num(2 * loss)} = {num(total)}.",
            f"The mean is {num(total)} / {count} = {num(total / count)}.",
        ],
    )


GENERATORS = [
    round_top_half,
    decode_hexadecimal,
    stored_position,
    different_positions,
    repeated_update,
    stuck_mean,
]
