import itertools
import re

import numpy as np
import pytest

from floatlab.errors import InputError
from floatlab.explorers import primer as explore
from floatlab.views.text import power
from lesson_kit import Runs
from shell_kit import fresh_shell, run_quietly

QUESTIONS = [question for part in explore.PLACEMENT.values() for question in part]
IN_WORDS = {
    "Binary 1101 in decimal": str(0b1101),
    "22 in binary": f"{22:b}",
    "The largest whole number in 5 bits": str(0b11111),
    "0x2A in decimal": str(0x2A),
    "0xC3 in binary": f"{0xC3:_b}".replace("_", " "),
    "Binary 0111 1111 in hexadecimal": f"0x{0b0111_1111:X}",
}


def evaluated(text):
    """What Python makes of a question or an option."""
    source = re.sub(r"The shape of (.*)", r"(\1).shape", text)
    try:
        return np.asarray(eval(source, {"np": np, "x": np.array([[1, 2, 3], [4, 5, 6]])})).tolist()
    except (ValueError, SyntaxError):
        return "an error"


def marked(part, *answers):
    settings = dict(zip(("first", "second", "third"), answers, strict=True))
    return explore.placement_check(part).set(**settings).words.striptags()


@pytest.mark.parametrize("question", QUESTIONS, ids=lambda question: question.text)
def test_python_agrees_with_one_option_and_it_is_the_one_marked_right(question):
    if question.text in IN_WORDS:
        agreeing = [each for each in question.options if each == IN_WORDS[question.text]]
    else:
        agreeing = [
            each for each in question.options if evaluated(each) == evaluated(question.text)
        ]
    assert agreeing == [question.right]


@pytest.mark.parametrize(("part", "questions"), list(enumerate(explore.PLACEMENT.values(), 1)))
def test_only_three_right_answers_let_you_skip_a_part(part, questions):
    every = itertools.product(*[(*each.options, explore.UNSURE) for each in questions])
    advice = {answers: marked(part, *answers) for answers in every}
    assert f"skip part {part}." in advice.pop(tuple(each.right for each in questions))
    assert all(f"Read part {part}." in words for words in advice.values())


def test_marks_wait_for_the_last_answer_and_explain_only_what_was_missed():
    assert "right" not in marked(1, "13", "10110", explore.UNANSWERED)
    words = marked(1, "13", "11010", "31")
    assert words == "2 of 3 right. Read part 1.✗ 22 in binary is 10110. 22 is 16 + 4 + 2."


@pytest.mark.parametrize("part", [0, 7, "1"])
def test_there_is_no_check_for_a_part_that_does_not_exist(part):
    with pytest.raises(InputError, match="parts 1 to 6"):
        explore.placement_check(part)


class TestPrimer(Runs):
    name = "00_primer"

    def test_each_check_has_its_part(self, lesson):
        for part, title in enumerate(explore.PLACEMENT, 1):
            lesson.says(f"## Part {part}. {title}")
            assert lesson.explorers[part - 1].title == f"Check {part}: {title.lower()}"

    def test_each_part_runs_without_the_others(self, lesson):
        starts = [i for i, cell in enumerate(lesson.cells) if cell.source.startswith("## Part")]
        assert len(starts) == len(explore.PLACEMENT)
        for start, end in itertools.pairwise([*starts, None]):
            shell, cells = fresh_shell(), [lesson.cells[1], *lesson.cells[start:end]]
            sources = [cell.source for cell in cells if cell.cell_type == "code"]
            assert not any(run_quietly(shell, source) for source in sources)

    def test_binary(self, lesson):
        lesson.says(f"gives `{22:b}`", f"or `{44:b}`", f"`{50:b}` is 32 + 16 + 2 = 50")
        lesson.says(", ".join(f"`{n:b}`" for n in (5, 10, 20, 40)), f"is 63, or `{63:b}`")
        lesson.says(*(f"{power(k)} is {2**k}" for k in (8, 10)))
        assert explore.draw_places(22).striptags().endswith("Bit0001011022 = 16 + 4 + 2")

    def test_hexadecimal(self, lesson):
        lesson.says(*(f"| {digit:X} is `{digit:04b}` |" for digit in range(16)))
        lesson.says(*(f"`0x{byte:X}` ({byte})" for byte in (255, 128, 127)), f"0x{0b1010_0101:X}")
        lesson.says(*(f"`{n:019_b}`".replace("_", " ") for n in (0x3555, 0x3C00)))
        assert f"0xB6 = 11 × 16 + 6 = {0xB6}" in explore.draw_hex_digits(11, 6)

    def test_masks(self, lesson):
        explorer = lesson.explorers[8]
        for shift, width, cut in ((4, 4, 0b1101), (3, 2, 0b10)):
            assert (
                explorer.set(shift=shift, width=width).words.striptags().endswith(f"{cut:b}{cut}")
            )
            lesson.says(f"by {shift} and keep {width} ones, to get `{cut:b}`, or {cut}")
        lesson.says(f"It gives {(lesson['colour'] >> 8) & 0xFF}, which is `0x{lesson['green']:X}`")

    def test_axes(self, lesson):
        for axis in (0, 1):
            totals = lesson["weeks"].sum(axis=axis)
            lesson.says(f"(axis={axis})` is `{totals.tolist()}`, with shape {totals.shape}")
        shown = explore.draw_along_an_axis("sum", 1, keepdims=True).striptags()
        assert (
            "(2, 1)[[ 6] [15]]x.sum(axis=1, keepdims=True) gives one number for each row" in shown
        )

    def test_broadcasting(self, lesson):
        marks = lesson["marks"]
        lesson.says(f"becomes `{(marks - marks.mean(axis=1))[1].astype(int).tolist()}`")
        assert "[[11 12 13] [24 25 26]]" in explore.draw_broadcasting((2, 1)).striptags()
        shown = {
            s: explore.draw_broadcasting(s) for s in lesson.explorers[10].controls["shape"].values
        }
        for sign in ("clash", "ValueError"):
            assert [shape for shape, words in shown.items() if sign in words] == [(2,), (3, 1)]

    def test_conditions(self, lesson):
        degrees = lesson["degrees"]
        lesson.says(f"`{np.where(lesson['frost'], 99, degrees).astype(int).tolist()}`")
        lesson.says(f"holds only {degrees[(degrees > 0) & (degrees < 20)].item():g}")
        with pytest.warns(RuntimeWarning, match="divide by zero"):
            assert np.array_equal(np.where(degrees != 0, 1 / degrees, 0), lesson["result"])
