"""The primer's placement check, and its explorers of bits and of NumPy's shapes."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from floatlab.errors import InputError
from floatlab.explorers.controls import Choice, Slider, Toggle
from floatlab.explorers.explorer import Explorer
from floatlab.views import html

Shape = tuple[int, ...]

UNANSWERED, UNSURE = "(choose)", "I don't know"
GRID = np.array([[1, 2, 3], [4, 5, 6]])


class PlacementQuestion(NamedTuple):
    text: str
    options: tuple[str, ...]
    right: str
    reason: str


PLACEMENT = {
    "Binary": (
        PlacementQuestion(
            "Binary 1101 in decimal",
            ("7", "11", "13", "26"),
            "13",
            "The places that hold a 1 are worth 8, 4 and 1.",
        ),
        PlacementQuestion(
            "22 in binary",
            ("01101", "10110", "11010", "10011"),
            "10110",
            "22 is 16 + 4 + 2.",
        ),
        PlacementQuestion(
            "The largest whole number in 5 bits",
            ("16", "25", "32", "31"),
            "31",
            "Five ones are worth 16 + 8 + 4 + 2 + 1.",
        ),
    ),
    "Hexadecimal": (
        PlacementQuestion(
            "0x2A in decimal",
            ("12", "42", "30", "210"),
            "42",
            "A is ten, so this is 2 × 16 + 10.",
        ),
        PlacementQuestion(
            "0xC3 in binary",
            ("1100 0011", "1011 0011", "0011 1100", "1101 0011"),
            "1100 0011",
            "C is twelve, or `1100`, and 3 is `0011`.",
        ),
        PlacementQuestion(
            "Binary 0111 1111 in hexadecimal",
            ("0x7E", "0xF7", "0x7F", "0x715"),
            "0x7F",
            "Each four bits make one digit: seven, and then fifteen.",
        ),
    ),
    "Shifts and masks": (
        PlacementQuestion(
            "0b110100 >> 2",
            ("0b1101", "0b0100", "0b11010", "0b11010000"),
            "0b1101",
            "The two bits on the right drop off.",
        ),
        PlacementQuestion(
            "0b1101 & 0b0110",
            ("0b1111", "0b1011", "0b0110", "0b0100"),
            "0b0100",
            "Only one place has a 1 on both sides.",
        ),
        PlacementQuestion(
            "(0b11 << 2) | 0b01",
            ("0b0111", "0b1101", "0b0000", "0b1111"),
            "0b1101",
            "The shift gives `0b1100`, and `|` fills in the last bit.",
        ),
    ),
    "Axes and keepdims": (
        PlacementQuestion(
            "x.sum(axis=0)",
            ("[6, 15]", "21", "[5, 7, 9]", "6"),
            "[5, 7, 9]",
            "Axis 0 is the one that goes, which leaves a sum for each column.",
        ),
        PlacementQuestion(
            "The shape of x.max(axis=1, keepdims=True)",
            ("(2,)", "(2, 1)", "(1, 3)", "(2, 3)"),
            "(2, 1)",
            "Each row gives one number, and axis 1 stays, with a length of 1.",
        ),
        PlacementQuestion(
            "x.reshape(-1, 2)[1]",
            ("[3, 4]", "[2, 5]", "[4, 5, 6]", "[1, 2]"),
            "[3, 4]",
            "The numbers keep their order, and are dealt into rows of two.",
        ),
    ),
    "Broadcasting": (
        PlacementQuestion(
            "(x + [10, 20, 30])[1]",
            ("[24, 25, 26]", "[14, 25, 36]", "[22, 25]", "an error"),
            "[14, 25, 36]",
            "The three numbers are added to every row.",
        ),
        PlacementQuestion(
            "(x * [1, 10])[1]",
            ("[40, 50, 60]", "[4, 50, 6]", "[20, 50]", "an error"),
            "an error",
            "Shapes line up from the right, where 3 meets 2.",
        ),
        PlacementQuestion(
            "The shape of np.ones((3, 1)) + np.ones(4)",
            ("(3, 1)", "(4, 3)", "(3, 4)", "an error"),
            "(3, 4)",
            "The column is repeated across, and the row is repeated down.",
        ),
    ),
    "Conditions and where": (
        PlacementQuestion(
            "np.mean(x > 3)",
            ("5", "3", "0.5", "True"),
            "0.5",
            "True counts as 1 and False as 0, and three of the six are True.",
        ),
        PlacementQuestion(
            "x[(x > 1) & (x < 4)]",
            ("[2, 3]", "[0, 2, 3]", "[1, 2]", "an error"),
            "[2, 3]",
            "It picks out the elements for which both conditions hold.",
        ),
        PlacementQuestion(
            "np.where(x > 4, 0, x)[1]",
            ("[0, 5, 6]", "[5, 6]", "[0, 0, 0]", "[4, 0, 0]"),
            "[4, 0, 0]",
            "It takes 0 where the condition holds, and the element of `x` elsewhere.",
        ),
    ),
}


def placement_check(part: int) -> Explorer:
    """Three questions on one part of the primer. Parts count from 1."""
    if part not in range(1, len(PLACEMENT) + 1):
        raise InputError(f"the primer has parts 1 to {len(PLACEMENT)}, and no part {part!r}")
    title, questions = list(PLACEMENT.items())[part - 1]
    menus = {
        name: Choice(each.text, {text: text for text in (UNANSWERED, *each.options, UNSURE)})
        for name, each in zip(("first", "second", "third"), questions, strict=True)
    }
    view = partial(mark_answers, part, questions)
    return Explorer(f"Check {part}: {title.lower()}", view, **menus)


def mark_answers(part: int, questions: tuple[PlacementQuestion, ...], **answers: str) -> Markup:
    """Nothing is marked until all are answered, so that one cannot try each option in turn."""
    given = list(answers.values())
    if UNANSWERED in given:
        answered = len(given) - given.count(UNANSWERED)
        return html.paragraph(
            f"{answered} of {len(given)} answered. The marks come after the last."
        )
    missed = [each for each, answer in zip(questions, given, strict=True) if answer != each.right]
    advice = f"Read part {part}." if missed else f"You can skip part {part}."
    verdict = html.strong(f"{len(given) - len(missed)} of {len(given)} right. {advice}")
    mended = (html.with_code(f"✗ {each.text} is `{each.right}`. {each.reason}") for each in missed)
    return html.join(map(html.paragraph, [verdict, *mended]))


def counting() -> Explorer:
    return Explorer("Count in binary", draw_places, n=Slider("Number", range(256), start=13))


def draw_places(n: int) -> Markup:
    """A byte under the worth of each place, and the sum that it stands for."""
    places = [2**k for k in reversed(range(8))]
    bits = [html.strong("1") if n & place else "0" for place in places]
    terms = " + ".join(str(place) for place in places if n & place) or "no places at all"
    return html.table(["Place", *map(str, places)], [["Bit", *bits]]) + _large(f"{n} = {terms}")


def hex_digits() -> Explorer:
    digit = "{:X}".format
    return Explorer(
        "Two digits make a byte",
        draw_hex_digits,
        left=Slider("Left digit", range(16), start=11, text=digit),
        right=Slider("Right digit", range(16), start=6, text=digit),
    )


def draw_hex_digits(left: int, right: int) -> Markup:
    rows = [
        ["Hexadecimal", _typed(f"{left:X}"), _typed(f"{right:X}")],
        ["Bits", _typed(f"{left:04b}"), _typed(f"{right:04b}")],
        ["Decimal", str(left), str(right)],
    ]
    total = f"0x{left:X}{right:X} = {left} × 16 + {right} = {16 * left + right}"
    return html.table(["Written in", "Left", "Right"], rows) + _large(total)


def shift_and_mask() -> Explorer:
    return Explorer(
        "Cut some bits out of a byte",
        partial(draw_shift_and_mask, 0b1101_0110),
        shift=Slider("Shift right by", range(9), start=0),
        width=Slider("Ones in the mask", range(9), start=4),
    )


def draw_shift_and_mask(byte: int, shift: int, width: int) -> Markup:
    """Each stage of cutting `width` bits out of `byte`, with those bits picked out."""
    mask = 2**width - 1
    stages = [
        ("byte", byte, mask << shift),
        (f"byte >> {shift}", byte >> shift, mask),
        ("mask", mask, mask),
        (f"(byte >> {shift}) & mask", (byte >> shift) & mask, mask),
    ]
    rows = [[name, _picked_out(value, kept), str(value)] for name, value, kept in stages]
    return html.table(["Stage", "Bits", "Decimal"], rows)


def _picked_out(byte: int, kept: int) -> Markup:
    bits = [(str(byte >> k & 1), kept >> k & 1) for k in reversed(range(8))]
    marked = Markup('<span class="fl-fraction">{}</span>')
    strip = html.join(marked.format(bit) if is_kept else bit for bit, is_kept in bits)
    return Markup('<span class="fl-field fl-strip">{}</span>').format(strip)


def along_an_axis() -> Explorer:
    return Explorer(
        "Which axis goes?",
        draw_along_an_axis,
        method=Choice("Method", {name: name for name in ("sum", "max", "mean")}),
        axis=Choice("axis", {"0": 0, "1": 1, "None": None}),
        keepdims=Toggle("keepdims=True"),
    )


def draw_along_an_axis(method: str, axis: int | None, keepdims: bool) -> Markup:
    result = getattr(GRID, method)(axis=axis, keepdims=keepdims)
    each = {0: "each column", 1: "each row", None: "the whole array"}[axis]
    call = f"x.{method}(axis={axis}{', keepdims=True' * keepdims})"
    words = html.with_code(f"`{call}` gives one number for {each}.")
    return _arrays([("x", GRID), ("result", result)]) + html.paragraph(words)


def broadcasting() -> Explorer:
    shapes: list[Shape] = [(), (3,), (1, 3), (2,), (2, 1), (3, 1)]
    return Explorer(
        "Add b to x",
        draw_broadcasting,
        shape=Choice("Shape of b", {str(shape): shape for shape in shapes}, start="(3,)"),
    )


def draw_broadcasting(shape: Shape) -> Markup:
    """How an array of this shape is stretched to meet the grid, or why it cannot be."""
    b = 10 * np.arange(1, np.prod(shape, dtype=int) + 1).reshape(shape)
    lined_up = (1,) * (GRID.ndim - b.ndim) + shape
    pairs = enumerate(zip(GRID.shape, lined_up, strict=True))
    verdicts = [html.paragraph(_axis_verdict(axis, *lengths)) for axis, lengths in pairs]
    verdicts.insert(0, html.paragraph(f"Lined up from the right, b counts as {lined_up}."))
    arrays = [("x", GRID), ("b", b)]
    try:
        arrays += [("b, stretched", np.broadcast_to(b, GRID.shape)), ("x + b", GRID + b)]
    except ValueError:
        verdicts.append(html.paragraph(html.strong("NumPy raises a ValueError.")))
    return _arrays(arrays) + html.join(verdicts)


def _axis_verdict(axis: int, in_x: int, in_b: int) -> str:
    outcome = "a match" if in_b == in_x else "b is repeated" if in_b == 1 else "a clash"
    return f"Axis {axis}: x has {in_x} and b has {in_b}, so {outcome}."


def _arrays(named: Iterable[tuple[str, NDArray[Any]]]) -> Markup:
    """A table of arrays as NumPy prints them."""
    lines = Markup('<span class="fl-field" style="display: block; white-space: pre">{}</span>')
    rows = [[name, str(array.shape), lines.format(str(array))] for name, array in named]
    return html.table(["Array", "Shape", "Values"], rows)


def _typed(text: str) -> Markup:
    return Markup('<span class="fl-field">{}</span>').format(text)


def _large(text: str) -> Markup:
    return Markup('<p class="fl-large">{}</p>').format(html.strong(text))
