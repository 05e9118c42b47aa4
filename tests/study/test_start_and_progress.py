import contextlib
import json
import re
import shutil

import nbformat
import pytest

import floatlab as fl
from assignment_kit import ASSIGNMENTS, notebook
from class_kit import snapshot
from floatlab.cli import main
from floatlab.sandbox.launcher import Launcher
from floatlab.sandbox.limits import Limits
from floatlab.study.standings import standings
from floatlab.study.update import MEMORY

FIRST = "01_bit_layout"


@pytest.fixture
def course(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["start", "--copy-only"]) == 0
    capsys.readouterr()
    return tmp_path / "my-course"


def answered(course, scratch=(), **answers):
    """Save the worked solution as the learner's own, with some answers changed."""
    book = nbformat.read(notebook("solutions", FIRST), 4)
    for cell in book.cells:
        cell.source = answers.get(cell.id, re.sub("###.*SOLUTION", "", cell.source))
    book.cells[2:2] = map(nbformat.v4.new_code_cell, scratch)
    nbformat.write(book, course / "exercises" / FIRST / f"{FIRST}.ipynb")


def progress(capsys, *arguments):
    assert main(["progress", *arguments]) == 0
    return capsys.readouterr().out


def test_starting_again_keeps_work_and_restores_what_is_missing(course, capsys):
    answered(course, binary_number="binary_number = 'mine'")
    (course / "notes.txt").write_text("mine")
    before = snapshot(course)
    (course / "notebooks" / f"{FIRST}.ipynb").unlink()
    assert main(["start", "--copy-only"]) == 0
    assert "Files added: 1." in capsys.readouterr().out
    assert snapshot(course) == before
    assert (course / "solutions" / FIRST / f"{FIRST}.ipynb").exists()


def test_both_commands_find_the_copy_that_one_is_in(course, monkeypatch, capsys):
    monkeypatch.chdir(course / "notebooks")
    assert main(["start", "--copy-only"]) == 0
    assert not list(course.rglob("my-course"))
    assert progress(capsys).count("not started") == len(ASSIGNMENTS)


def test_a_new_learner_is_sent_to_the_first_lesson(course, capsys):
    assert f"00_start_here.ipynb, and then {FIRST}" in progress(capsys)


def test_mistakes_blanks_and_the_next_step(course, capsys):
    answered(
        course,
        scratch=["!touch ran", "input()", "raise SystemExit", "this is not Python"],
        round_half_even="round_half_even = lambda x: int(x)",
        my_code="my_code = ...",
        bits_for_digits="def bits_for_digits(digits)",
        check_split_code="",
    )
    out = progress(capsys)
    assert "16 of 22" in out
    assert "bits_for_digits: SyntaxError" in out
    assert 'round_half_even (ties): matches the mistake "truncation"' in out
    assert "to do: my_code" in out
    assert "Next: round_half_even (nearest)" in out
    assert not list(course.rglob("ran"))


def test_a_loop_or_a_crash_costs_only_its_exercise(course, capsys, monkeypatch):
    monkeypatch.setattr(Limits, "from_settings", lambda _: Limits(cell_seconds=1))
    answered(
        course,
        bits_for_digits="def bits_for_digits(digits):\n    while True: pass",
        decode_normal="import os\ndef decode_normal(code, fmt): os._exit(1)",
    )
    out = progress(capsys)
    assert "18 of 22" in out
    assert "bits_for_digits: Your code was stopped: it ran past the limit" in out
    assert "decode_normal: Your code was stopped: Python ended" in out


@pytest.mark.parametrize("system", ["Linux", "Linux without Landlock", "another", "a browser"])
def test_progress_changes_none_of_the_learners_files(course, capsys, monkeypatch, system):
    if system == "another":
        monkeypatch.setattr("floatlab.sandbox.launcher.CAN_FORK", False)
    elif system == "a browser":
        monkeypatch.setattr("floatlab.study.standings.IN_A_BROWSER", True)
    elif system != "Linux":
        monkeypatch.setattr("floatlab.sandbox.launcher.working_launcher", unconfined)
    folder = course / "exercises" / FIRST
    (folder / "notes.txt").write_text("mine")
    attempts = [
        "%%bash\nrm {}",
        "%%writefile {}\ngone",
        "x = !rm {}",
        "os.remove('{}')",
        "os.system('rm {}')",
        "subprocess.run(['rm', '{}'])",
        "os.replace('{}', 'moved')",
        "pathlib.Path('{}').write_text('gone')",
        "shutil.copyfile(os.__file__, '{}')",
        "np.savetxt('{}', [1])",
        "shutil.rmtree(os.path.dirname('{}'))",
        "os.mkdir('{}.d')",
    ]
    cells = [each.format(path) for each in attempts for path in ("notes.txt", folder / "notes.txt")]
    last = f"os.chdir({str(folder)!r}); os.remove('notes.txt')"
    answered(course, scratch=["import os, pathlib, shutil, subprocess", *cells, last])
    before = snapshot(course.parent)
    assert "22 of 22" in progress(capsys)
    assert snapshot(course.parent) == before


def unconfined(_, limits):
    return Launcher("none", limits)


@pytest.mark.slow
@pytest.mark.parametrize(
    "place", [f"{FIRST}/mine.ipynb", f"{FIRST}/mine", f"{FIRST} (2).IPYNB", f"week1/{FIRST}.ipynb"]
)
def test_a_renamed_or_moved_notebook_is_found(course, capsys, place):
    answered(course)
    moved = course / "exercises" / place
    moved.parent.mkdir(exist_ok=True)
    (course / "exercises" / FIRST / f"{FIRST}.ipynb").rename(moved)
    assert "22 of 22" in progress(capsys)
    assert main(["start", "--copy-only"]) == 0  # which puts a blank one in its place
    first, *rest = standings(course)
    assert (first.name, first.notebook, first.points) == (FIRST, moved, 22)
    assert len(rest) == len(ASSIGNMENTS) - 1


def test_a_learners_own_files_are_not_assignments(course, capsys):
    before = progress(capsys)
    for folder in ("scratch", "__pycache__", f"{FIRST}/folder.ipynb"):
        (course / "exercises" / folder).mkdir()
    nbformat.write(nbformat.v4.new_notebook(), course / "exercises" / "scratch" / "try.ipynb")
    (course / "exercises" / FIRST / "link.ipynb").symlink_to("gone")
    assert progress(capsys) == before
    assert main(["start", "--copy-only"]) == 0


@pytest.mark.parametrize("damage", ['{"a', "[" * 10**5, '{"a": 1}'], ids=["cut", "deep", "other"])
def test_start_mends_its_own_damaged_record(course, damage):
    answered(course, binary_number="binary_number = 'mine'")
    (course / MEMORY).write_text(damage)
    assert main(["start", "--copy-only"]) == 0
    assert "'mine'" in (course / "exercises" / FIRST / f"{FIRST}.ipynb").read_text()
    assert f"notebooks/{FIRST}.ipynb" in json.loads((course / MEMORY).read_text())


@pytest.mark.slow
@pytest.mark.parametrize("depth", [940, 10**5])
def test_a_deeply_nested_notebook_stops_neither_command(course, capsys, depth):
    answered(course, binary_number="binary_number = 'mine'")
    path, deep = course / "exercises" / FIRST / f"{FIRST}.ipynb", "[" * depth + "]" * depth
    path.write_text(path.read_text().replace('"outputs": []', f'"outputs": {deep}'))
    (course / MEMORY).unlink()  # so that `start` has a correction to merge
    assert progress(capsys).count("not started") == len(ASSIGNMENTS) - 1
    assert main(["start", "--copy-only"]) == 0
    assert "'mine'" in path.read_text()


def test_a_finished_course(course, capsys):
    pytest.importorskip("torch")
    shutil.copytree(course / "solutions", course / "exercises", dirs_exist_ok=True)
    assert "Every exercise passes" in progress(capsys, str(course))


def test_problems_name_their_cause(course, capsys):
    (course / "exercises" / FIRST / f"{FIRST}.ipynb").write_text("{")
    assert "not valid JSON" in progress(capsys)
    assert main(["progress", "elsewhere"]) == 1
    assert main(["start", str(course / "notebooks" / f"{FIRST}.ipynb")]) == 1
    errors = capsys.readouterr().err
    assert "elsewhere has no exercises folder" in errors
    assert "is a file" in errors


def test_progress_without_a_course_folder_lists_the_checks_that_have_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("floatlab.checks.api.latest_verdicts", {})
    for name, answer in [("binary_number", 1), ("binary_number", 5.375), ("split_code", None)]:
        with contextlib.suppress(AssertionError):
            fl.check(name, answer)
    shown = repr(fl.progress())
    assert "✓ binary_number" in shown and "✗ split_code" in shown and "1 of the 2" in shown


def test_a_notebook_shows_the_next_step_above_the_long_list(course):
    shown = fl.progress(course)._repr_html_()
    assert shown.index("Next:") < shown.index("<progress")


@pytest.mark.parametrize("port", ["99999", "-1", "http"])
def test_an_impossible_port_is_refused_before_anything_is_copied(tmp_path, capsys, port):
    with pytest.raises(SystemExit):
        main(["start", str(tmp_path / "course"), "--port", port])
    assert "65535" in capsys.readouterr().err
    assert not (tmp_path / "course").exists()
