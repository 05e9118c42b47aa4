"""Each bank is read back and judged by the rules in its site's source, on the solvers' answers."""

import re
import zipfile
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from xml.etree import ElementTree

import numpy as np
import pytest

from floatlab.checks.practice import bias
from floatlab.checks.practice.keys import ChoiceKey, NumberKey
from floatlab.checks.practice.problem import Problem, WrongAnswer
from floatlab.cli import main
from practice.solvers import number, solve
from quiz.quiz_kit import EVERYTHING, KINDS, markdown


@dataclass
class Imported:
    """`right` has the accepted texts, or else a number and its margin."""

    type: str
    text: str
    working: str
    right: list


def import_canvas(folder):
    with zipfile.ZipFile(folder / "canvas.zip") as archive:
        manifest = ElementTree.fromstring(archive.read("imsmanifest.xml"))
        paths = [file.get("href") for file in manifest.iterfind(".//{*}file")]
        quiz, settings = (ElementTree.fromstring(archive.read(path)) for path in paths)
    assert settings.findtext("{*}hide_results") == "always"
    idents = [item.get("ident") for item in quiz.iterfind(".//{*}item")]
    assert len(idents) == len(set(idents))
    groups = quiz.findall(".//{*}section/{*}section")
    assert {group.findtext(".//{*}selection_number") for group in groups} == {"1"}
    return [[canvas_item(item) for item in group.iterfind("{*}item")] for group in groups]


def canvas_item(item):
    kind = item.findtext(".//{*}fieldentry").split("_")[0]
    right = [node.text for node in item.iterfind(".//{*}varequal")]
    if kind == "numerical":  # The importer keeps the answer and the upper margin, as floats.
        margin = Decimal(item.findtext(".//{*}varlte")) - Decimal(right[0])
        assert Decimal(item.findtext(".//{*}vargte")) == Decimal(right[0]) - margin
        right = [Fraction(repr(float(each))) for each in (right[0], margin)]
    elif kind == "multiple":
        labels = {label.get("ident"): label for label in item.iterfind(".//{*}response_label")}
        right = [markdown(labels[ident].findtext(".//{*}mattext")) for ident in right]
    text = item.findtext("{*}presentation/{*}material/{*}mattext")
    return Imported(kind, markdown(text), item.findtext("{*}itemfeedback//{*}mattext"), right)


def canvas_accepts(question, typed):
    """The page rounds to four decimals, and the server compares decimals exactly."""
    answer, margin = question.right
    return abs(Fraction(f"{float(typed):.4f}") - answer) <= margin


def import_moodle(folder):
    groups = []
    for node in ElementTree.parse(folder / "moodle.xml").getroot():
        if node.get("type") == "category":
            assert re.fullmatch(r"\$course\$/top/mid/[^/]+", node.findtext("category/text"))
            groups.append([])
            continue
        answers = node.findall("answer[@fraction='100']")
        right = [markdown(answer.findtext("text")) for answer in answers]
        assert node.findtext("name/text") and "*" not in "".join(right)  # Moodle's wildcard
        if node.get("type") == "numerical":
            right = [float(right[0]), float(answers[0].findtext("tolerance"))]
        kind = {"shortanswer": "short", "multichoice": "multiple"}.get(node.get("type"))
        text, working = node.findtext("questiontext/text"), node.findtext("generalfeedback/text")
        groups[-1].append(Imported(kind or node.get("type"), markdown(text), working, right))
    return groups


def moodle_accepts(question, typed):
    answer, tolerance = question.right
    return abs(float(typed) - answer) <= tolerance + 1e-14 * max(1, abs(answer))


SITES = {"canvas": (import_canvas, canvas_accepts), "moodle": (import_moodle, moodle_accepts)}


def bank(root, site, *options):
    assert main(["quiz", "mid", "--course", str(root), "--bank", site, *options]) == 0
    return SITES[site][0](root / "quizzes" / "mid")


def as_asked(text, value):
    """What someone who has the right value types, and the nearest wrong answers that they could."""
    if "2ⁿ" in text:
        value = np.log2(float(value))
    elif unit := re.search(r"is N × (\d+[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]*)\.", text):
        value = Fraction(value) / number(unit[1])
    if digits := re.search(r"at least (\d) significant", text):
        typed = Decimal(f"{float(value):.{int(digits[1]) - 1}e}")
        step = 2 * Decimal(1).scaleb(typed.as_tuple().exponent)
    else:
        typed, step = Decimal(f"{float(value):.13g}"), Decimal("0.0001")
    return typed, [typed - step, typed + step]


@pytest.mark.slow
@pytest.mark.parametrize("site", SITES)
def test_the_site_passes_the_right_answer_and_not_its_neighbours(bare_course, site):
    groups = bank(bare_course(), site, *EVERYTHING, "--variants", "10")
    accepts = SITES[site][1]
    for name, group in zip(KINDS, groups, strict=True):
        assert len({question.text for question in group}) == 10, name
        assert len({(each.type, "2ⁿ" in each.text, "N ×" in each.text) for each in group}) == 1
        for question in group:
            assert question.working.startswith("<ol><li>")
            with np.errstate(all="ignore"):
                expected = solve(name, question.text)
            if question.type == "numerical":
                typed, neighbours = as_asked(question.text, expected)
                assert accepts(question, typed), question
                assert not any(accepts(question, each) for each in neighbours), question
            elif question.type == "multiple":
                assert question.right == [expected]
            else:
                count, base = re.search(
                    r"(\d+) (bits, without|hexadecimal d)", question.text
                ).groups()
                assert (
                    format(expected, f"0{count}{'b' if 'bits' in base else 'X'}") in question.right
                )


def use_generators(monkeypatch, *answers):
    """Lesson 2 gets a kind for each function from a whole number to a key and a mistake."""

    def generator(answer):
        def pose(draw):
            n = draw.integer(0, 9)
            key, mistake = answer(n)
            text = f"{answer.__name__} {n}: `a < b & $c$` and 2 * 3 * 4 -- \\_x_"
            mistakes = [WrongAnswer("slip", mistake, "")]
            return Problem(text=text, answer=key, mistakes=mistakes, working=["So."])

        pose.__name__ = answer.__name__
        return pose

    monkeypatch.setattr(bias, "GENERATORS", list(map(generator, answers)))


@pytest.mark.parametrize("site", SITES)
def test_awkward_answers_are_reshaped_or_left_out(bare_course, site, monkeypatch, capsys):
    values = {
        "tiny": lambda n: Fraction(n, 2**140),
        "huge": lambda n: Fraction((n + 3) * 2**100),
        "small": lambda n: Fraction(n + 1, 7 * 10**9),
        "thirds": lambda n: Fraction(3 * n + 1, 3),
    }

    def tiny(n):
        return NumberKey(values["tiny"](n)), Fraction(1, 2**141)

    def huge(n):
        return NumberKey(values["huge"](n)), None

    def small(n):
        return NumberKey(values["small"](n), digits=3), None

    def thirds(n):
        return NumberKey(values["thirds"](n)), None

    def too_close(n):
        return NumberKey(n + 10, digits=2), n + 11

    use_generators(monkeypatch, tiny, huge, small, thirds, too_close)
    groups = bank(bare_course(), site, "--lessons", "2")
    assert re.search("Left out.*too close", capsys.readouterr().out)
    assert [len(group) for group in groups] == [10] * 4
    for question in (question for group in groups for question in group):
        name, n = re.match(r"(\w+) (\d)", question.text).groups()
        typed, neighbours = as_asked(question.text, values[name](int(n)))
        assert [SITES[site][1](question, x) for x in (typed, *neighbours)] == [True, False, False]


@pytest.mark.parametrize("site", SITES)
def test_text_arrives_as_it_was_written(bare_course, site, monkeypatch):
    def signs(n):
        return ChoiceKey("<1", ("<1", "-inf", "1. a")), None

    use_generators(monkeypatch, signs)
    [[question]] = bank(bare_course(), site, "--lessons", "2", "--variants", "1")
    assert question.text.endswith("`a < b & $c$` and 2 * 3 * 4 -- \\_x_")
    assert question.right == ["<1"]
