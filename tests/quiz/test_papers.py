"""Papers and their key, from the command line."""

import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from browser_kit import browser_page
from floatlab.checks.practice.catalogue import generators
from floatlab.checks.practice.keys import NumberKey
from floatlab.checks.practice.problem import pose
from floatlab.classroom.course import Course
from floatlab.classroom.quiz.pages import paginate
from floatlab.classroom.quiz.questions import as_taught, plan_quiz, read_lessons
from floatlab.classroom.roster import Student
from floatlab.cli import main
from floatlab.storage import digest
from practice.solvers import solve
from quiz.quiz_kit import EVERYTHING, KINDS, markdown

CLASS = [("101", "Ada King"), ("102", "Ed Poe"), ("103", "Zoë Li")]


def run(root, *options, people=CLASS, name="mid"):
    with (root / "roster.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "name"), *people])
    command = ["quiz", name, "--course", str(root), "--roster", str(root / "roster.csv")]
    return main([*command, "--lessons", "1-6", *options])


def read(root, file, name="mid"):
    return (root / "quizzes" / name / file).read_text(encoding="utf-8")


def key(root, file="key.csv", name="mid"):
    header, *rows = csv.reader(read(root, file, name).splitlines())
    assert header == ["student", "question", "answer"]
    return {(student, int(number)): answer for student, number, answer in rows}


def papers(root, file="papers.html"):
    return re.findall("(?s)<article.*?</article>", read(root, file))


def questions(paper):
    return [markdown(text) for text in re.findall(r'(?s)"number">\d+\.</b> (.*?) <i>', paper)]


def files(root):
    found = (root / "quizzes").rglob("*")
    return {path.relative_to(root): path.read_bytes() for path in found if path.is_file()}


def test_the_key_answers_what_is_printed_for_every_kind(bare_course):
    root = bare_course()
    assert run(root, *EVERYTHING) == 0
    answers = key(root)
    assert len(answers) == len(CLASS) * len(KINDS)
    kinds = as_taught(plan_quiz(Course.open(root), "mid", EVERYTHING[1]).kinds_in_turn())
    for (student, name), paper in zip(CLASS, papers(root), strict=True):
        assert name in paper
        for number, (kind, text) in enumerate(zip(kinds, questions(paper), strict=True), 1):
            with np.errstate(all="ignore"):
                expected = solve(kind.generator.__name__, text)
            answer, form = answers[student, number], pose(kind.generator, 0).answer
            if isinstance(form, NumberKey):
                close = 10.0 ** (1 - form.digits) if form.digits else 1e-7
                assert float(answer) == pytest.approx(float(expected), rel=close, abs=0), text
            elif isinstance(expected, str):
                assert answer.lstrip("'") == expected
            else:
                bits = answer.replace(" ", "")
                assert int(bits, 16 if bits.startswith("0x") else 2) == expected
                with pytest.raises(ValueError):  # A spreadsheet leaves it as it is.
                    float(answer)


def test_each_key_has_its_papers_code_questions_and_working(bare_course):
    root = bare_course()
    run(root)
    for paper, worked in zip(papers(root), papers(root, "key.html"), strict=True):
        code = re.search(r"paper <code>(\w+)", paper)[1]
        assert code in worked and code in read(root, "answers.html")
        assert all(text in markdown(worked) for text in questions(paper))
        steps = re.findall("<ol><li>(.*?)</li>", worked)
        assert len(steps) == 8 and not any(step in paper for step in steps)


def test_papers_differ_in_their_numbers_but_not_in_their_kinds_or_steps(bare_course):
    quiz = plan_quiz(Course.open(bare_course()), "mid", "5,6,7", 18)
    kinds = quiz.kinds_in_turn()
    drawn = [quiz.paper(kinds, Student(f"s{n}", "")) for n in range(60)]
    assert len({paper.digest for paper in drawn}) == 60
    assert len({tuple(len(each.working) for each in paper.problems) for paper in drawn}) == 1


def test_no_kind_has_one_answer_for_most_of_a_class(bare_course):
    for kind in plan_quiz(Course.open(bare_course()), "mid", EVERYTHING[1]).kinds_in_turn():
        answers = [next(kind.problems("seed", f"s{n}")).answer.value for n in range(30)]
        assert max(map(answers.count, answers)) < 25, kind.title


@pytest.mark.parametrize("seed", "abc")
def test_the_lessons_take_turns(bare_course, seed):
    quiz = plan_quiz(Course.open(bare_course()), "mid", "1-12", seed=seed)
    chosen = quiz.kinds_in_turn()[: quiz.questions]
    assert sorted(kind.lesson for kind in chosen) == list(range(1, 13))


def test_the_seed_decides_and_stays_secret(bare_course, capsys):
    one, twin, other = bare_course("a"), bare_course("b"), bare_course("c", "another")
    for root in (one, twin, other):
        run(root, "--bank", "moodle")
        run(root, "--seed", "open sesame", name="seeded")
    run(twin, name="final")
    assert files(one).items() <= files(twin).items()
    assert key(one) != key(other) and key(twin) != key(twin, name="final")
    assert key(one, name="seeded") == key(other, name="seeded") != key(one)
    output = capsys.readouterr().out.encode() + b"".join(files(one).values())
    course = Course.open(one)
    for secret in (course.secret_seed, plan_quiz(course, "mid", "1").seed, "open sesame"):
        assert secret.encode() not in output


def test_a_paper_does_not_depend_on_the_rest_of_the_class(bare_course):
    small, large = bare_course("a"), bare_course("b")
    run(small)
    run(large, "--spares", "2", people=[("100", "Al New"), *reversed(CLASS)])
    assert set(papers(small)) < set(papers(large)) and len(set(papers(large))) == 6


def test_a_rerun_adds_to_the_key_and_takes_nothing_from_it(bare_course):
    root = bare_course()
    run(root, "--spares", "1")
    before, first = key(root), files(root)
    assert run(root, "--spares", "1") == 0 and files(root) == first
    assert run(root, people=[*CLASS[1:], ("104", "Al New")]) == 0
    assert before.items() < key(root).items() and "Ada King" in read(root, "key.html")
    assert "Ada King" not in read(root, "papers.html")
    assert papers(root, "added.html") == papers(root)[-1:]


@pytest.mark.parametrize("change", [["--seed", "2"], ["--questions", "5"], ["--lessons", "7"]])
def test_other_papers_replace_a_key_only_on_request_and_keep_it(bare_course, change, capsys):
    root = bare_course()
    run(root)
    before, first = key(root), files(root)
    assert run(root, *change, people=[("104", "Al New")]) == 1 and files(root) == first
    assert "--replace" in capsys.readouterr().err
    assert run(root, *change, "--replace") == 0
    assert key(root, "earlier-1/key.csv") == before != key(root)
    assert run(root, "--replace") == 0
    assert key(root) == key(root, "earlier-1/key.csv") != key(root, "earlier-2/key.csv")


@pytest.mark.parametrize("record", [None, "", "[]", '{"options": "", "papers": {"101": 3}}'])
def test_a_key_whose_record_is_lost_is_left_alone(bare_course, record):
    root = bare_course()
    run(root)
    path = root / "quizzes/mid/quiz.json"
    path.unlink() if record is None else path.write_text(record)
    first = files(root)
    assert run(root, "--seed", "2") == 1 and files(root) == first


def test_ids_that_change_hands_are_refused_and_a_corrected_name_is_not(bare_course):
    root = bare_course()
    run(root)
    before = key(root)
    assert run(root, people=[("101", "Ed Poe"), ("102", "Ada King")]) == 1
    assert run(root, people=[("101", "Ada Lovelace King")]) == 0
    assert key(root) == before and "Lovelace" in read(root, "answers.html")


def test_a_second_paper_and_a_shared_paper_are_pointed_out(bare_course, capsys):
    root = bare_course()
    run(root)
    run(root, people=[("aking", "Ada King")])
    assert "Ada King (aking)" in capsys.readouterr().out
    run(root, "--questions", "1", "--spares", "150", name="short")
    assert "--questions" in capsys.readouterr().out


def test_marks_typed_into_the_key_are_kept(bare_course):
    root = bare_course()
    run(root)
    marked = read(root, "key.csv").replace("answer", "answer,mark")
    (root / "quizzes/mid/key.csv").write_text(marked)
    assert run(root) == 0 and read(root, "earlier-1/key.csv") == marked


def test_names_stay_text(bare_course):
    root = bare_course()
    run(root, people=[("=1+1", "<b>A</b> & {{ 7 * 7 }}"), ("<i>", "**B**")])
    for page in ("papers.html", "answers.html", "key.html"):
        assert "&lt;b&gt;A&lt;/b&gt; &amp; {{ 7 * 7 }}" in read(root, page)
        assert ">**B**<" in read(root, page)
    assert not any(student.startswith("=") for student, _ in key(root))


@pytest.mark.parametrize("lessons", ["1-3,6", "1 – 3, 06", "6 3-1", "1..3 bf16", "1 to 3; 6, 2"])
def test_lessons_as_people_type_them(lessons):
    assert read_lessons(lessons) == [1, 2, 3, 6]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, []) for name in ("../out", "a/b", "..", "", "mid.", "a\nb", "x" * 61)),
        *(("mid", ["--lessons", lessons]) for lessons in ("0-3", "1-99999999999", ",", "b")),
        *(("mid", ["--questions", count]) for count in ("0", "500")),
        *(("mid", [option, "1000000"]) for option in ("--spares", "--variants")),
        ("mid", ["--roster", "no such file"]),
    ],
)
def test_a_mistake_writes_nothing(bare_course, name, options):
    root = bare_course()
    assert run(root, *options, name=name) == 1
    assert not (root / "quizzes").exists() and not (root / "out").exists()


def test_the_draws_are_pinned(bare_course):
    """Teachers' keys depend on them: after a change, no one can be added to an existing quiz."""
    pinned = json.loads(Path(__file__).with_name("draws.json").read_text())
    assert drawn(Course.open(bare_course())) == pinned


def drawn(course):
    pins = {}
    for lesson in range(1, 13):
        for name, generator in generators(lesson).items():
            problems = [pose(generator, seed) for seed in range(30)]
            facts = [(each.text, str(each.answer.value), len(each.working)) for each in problems]
            pins[name] = digest(repr(facts).encode())[:10]
    quiz = plan_quiz(course, "mid", "1-12")
    pins["a whole paper"] = quiz.paper(quiz.kinds_in_turn(), Student("101", "")).digest[:10]
    return pins


def test_every_paper_has_whole_sheets():
    for count in range(1, 100):
        pages = paginate(count)
        assert [index for page in pages for index in page] == list(range(count))
        assert len(pages) % 2 == 0 and max(map(len, pages)) <= 4


@pytest.mark.slow
def test_printed_papers_have_the_pages_that_they_say(bare_course):
    root = bare_course()
    run(root, *EVERYTHING, people=[("101", "Very Long " * 60), CLASS[1]])
    with browser_page() as page:
        page.goto((root / "quizzes/mid/papers.html").as_uri())
        for size in ("A4", "Letter"):
            printed = len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=size)))
            assert printed == 2 * len(paginate(len(KINDS)))


@pytest.mark.slow
def test_it_needs_neither_torch_nor_unix_modules(bare_course):
    code = (
        "import sys, psutil\n"  # psutil picks the modules for its own system.
        "sys.modules.update(dict.fromkeys(['torch', 'resource', 'pwd', 'grp']))\n"
        "from floatlab.cli import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", code, "quiz", "mid", "--spares", "1", *EVERYTHING]
    subprocess.run([*command, "--bank", "canvas", "--variants", "1"], cwd=bare_course(), check=True)
