"""A bank as Moodle XML, with a category for each kind."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from floatlab.checks.practice.keys import ChoiceKey, CodeKey
from floatlab.checks.practice.problem import Problem
from floatlab.classroom.quiz.bank import Bank, spellings, text_html, working_html
from floatlab.classroom.quiz.decimals import decimal, stated

FILENAME = "moodle.xml"


def to_bytes(bank: Bank) -> bytes:
    root = Element("quiz")
    for number, group in enumerate(bank.groups, 1):
        path = f"$course$/top/{bank.name}/{number:02} {group.kind.title}"
        _add_text(SubElement(root, "question", type="category"), "category", path)
        for index, variant in enumerate(group.variants, 1):
            root.append(_question(f"{group.kind.title} {index:02}", variant))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))


def _question(name: str, problem: Problem) -> Element:
    question, key = Element("question"), problem.answer
    _add_text(question, "name", name)
    _add_text(question, "questiontext", text_html(problem.text), format="html")
    _add_text(question, "generalfeedback", working_html(problem), format="html")
    SubElement(question, "defaultgrade").text = "1"
    if isinstance(key, ChoiceKey):
        question.set("type", "multichoice")
        SubElement(question, "single").text = "true"
        for option in key.options:
            percent = "100" if option == key.value else "0"
            _add_text(question, "answer", text_html(option), fraction=percent, format="html")
    elif isinstance(key, CodeKey):
        question.set("type", "shortanswer")
        SubElement(question, "usecase").text = "0"
        for spelling in spellings(key):
            _add_text(question, "answer", spelling, fraction="100")
    else:
        question.set("type", "numerical")
        answer = _add_text(question, "answer", f"{stated(key):f}", fraction="100")
        SubElement(answer, "tolerance").text = f"{decimal(key.tolerance):f}"
    return question


def _add_text(parent: Element, tag: str, text: str, **attributes: str) -> Element:
    element = SubElement(parent, tag, attributes)
    SubElement(element, "text").text = str(text)  # `Markup` would be escaped a second time.
    return element
