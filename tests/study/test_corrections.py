"""`floatlab start` brings corrections to a learner's folder, and loses nothing of theirs."""

import itertools
import os
import shutil
from pathlib import Path

import nbformat
import pytest

from assignment_kit import ROOT
from class_kit import NAME, Notebook, add_negate, killed_at, snapshot
from floatlab.study.copies import learners_files
from floatlab.study.standings import standings
from floatlab.study.update import update_course

EXERCISES, LESSON = f"exercises/{NAME}/{NAME}.ipynb", f"notebooks/{NAME}.ipynb"
ANSWER = "def bits_for_digits(digits):\n    return helper(digits)"
HELPER = "def helper(d):\n    return math.ceil(d / math.log10(2)) - 1"


def edit(path, change):
    change(Notebook(path)).save(path)


def sources(path):
    return [cell["source"] for cell in Notebook(path).cells]


def reword(old, new):
    def change(notebook):
        assert any(old in cell["source"] for cell in notebook.cells)
        for cell in notebook.cells:
            cell["source"] = cell["source"].replace(old, new)
        return notebook

    return change


def work(notebook):
    notebook.set("bits_for_digits", ANSWER).set("explain_digits", "My words.")
    notebook["bits_for_digits"].update(execution_count=3)
    return notebook.add(HELPER, "bits_for_digits").add("My notes.", None, "markdown")


@pytest.fixture
def source(tmp_path):
    for name in (EXERCISES, LESSON, f"solutions/{NAME}/{NAME}.ipynb"):
        Notebook(ROOT / name).save(tmp_path / "source" / name)
    return tmp_path / "source"


@pytest.fixture
def mine(source, tmp_path):
    update_course(source, tmp_path / "mine")
    return tmp_path / "mine"


def old_copies(folder):
    return [path.read_bytes() for path in folder.glob("earlier-versions/**/*.ipynb")]


def test_an_untouched_notebook_is_replaced(source, mine):
    edit(source / LESSON, reword("Summary", "In short"))
    assert update_course(source, mine).replaced == [LESSON]
    assert (mine / LESSON).read_bytes() == (source / LESSON).read_bytes()
    assert old_copies(mine) == []


@pytest.mark.parametrize("editor", [lambda notebook: notebook, Notebook.strip])
def test_answers_and_own_cells_are_carried_into_a_corrected_notebook(source, mine, editor):
    edit(mine / EXERCISES, lambda notebook: editor(work(notebook)))
    before = (mine / EXERCISES).read_bytes()
    for correction in (
        reword("Bits to order", "Bits for digits"),
        reword("The fewest fraction bits", "The least fraction bits"),  # In the answered stub.
        reword("The code that has", "The one code that has"),  # In a stub that is still blank.
        lambda notebook: notebook.delete("binary_number", "check_binary_number"),
        add_negate,
    ):
        edit(source / EXERCISES, correction)
    [remark] = update_course(source, mine).remarks
    assert EXERCISES in remark
    expected = work(Notebook(source / EXERCISES))
    expected.cells.insert(expected.index("explain_digits") + 1, expected.cells.pop())
    if editor is Notebook.strip:  # Nothing says which text was the written answer, so both stay.
        stub = Notebook(source / EXERCISES)["explain_digits"]["source"]
        assert [text for text in sources(mine / EXERCISES) if text != stub] == [
            c["source"] for c in expected.cells
        ]
    else:
        assert sources(mine / EXERCISES) == [cell["source"] for cell in expected.cells]
    assert Notebook(mine / EXERCISES)["bits_for_digits"]["execution_count"] == 3
    nbformat.validate(nbformat.read(mine / EXERCISES, 4))
    assert old_copies(mine) == [before]

    after = snapshot(mine)
    assert update_course(source, mine).remarks == []
    assert snapshot(mine) == after


def test_a_cell_that_both_changed_is_kept_twice_and_one_that_only_they_changed_once(source, mine):
    first, second = [
        c["source"] for c in Notebook(mine / LESSON).cells if c["cell_type"] == "code"
    ][:2]
    edit(mine / LESSON, reword(first, f"{first}\n# mine"))
    edit(mine / LESSON, reword(second, f"{second}\n# mine too"))
    edit(source / LESSON, reword(first, f"{first}\n# corrected"))
    update_course(source, mine)
    found = [
        text.rpartition("# ")[2]
        for text in sources(mine / LESSON)
        if text.startswith((first, second))
    ]
    assert found[:3] == ["mine", "corrected", "mine too"]


def test_a_classs_zip_after_the_public_course_brings_its_term_and_keeps_it(source, mine, tmp_path):
    public = shutil.copytree(source, tmp_path / "public")
    edit(mine / EXERCISES, lambda nb: work(nb).set("setup", nb["setup"]["source"] + "\nimport os"))
    edit(source / EXERCISES, reword("self-study", "spring"))
    assert "spring" in update_course(source, mine).remarks[-1]
    for _ in range(2):
        text = "\n".join(sources(mine / EXERCISES))
        assert "self-study" not in text and all(
            each in text for each in ("spring", "import os", ANSWER)
        )
        update_course(public, mine)


def test_an_old_tab_that_was_saved_over_an_update_is_mended_again(source, mine):
    edit(mine / EXERCISES, work)
    old_tab = (mine / EXERCISES).read_bytes()
    edit(source / EXERCISES, reword("Bits to order", "Bits for digits"))
    update_course(source, mine)
    updated = (mine / EXERCISES).read_bytes()
    (mine / EXERCISES).write_bytes(old_tab)
    update_course(source, mine)
    assert (mine / EXERCISES).read_bytes() == updated


def test_a_damaged_notebook_is_left_alone_and_named(source, mine):
    (mine / EXERCISES).write_text("{")
    [remark] = update_course(source, mine).remarks
    assert EXERCISES in remark and (mine / EXERCISES).read_text() == "{"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it kills a fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_killed_update_loses_nothing(source, mine, tmp_path):
    edit(mine / EXERCISES, work)
    before = (mine / EXERCISES).read_bytes()
    for name in (EXERCISES, LESSON):
        edit(source / name, reword("fraction", "mantissa"))
    whole = shutil.copytree(mine, tmp_path / "whole")
    update_course(source, whole)
    for step in itertools.count():
        copy = shutil.copytree(mine, tmp_path / str(step))
        finished = killed_at(step, lambda copy=copy: update_course(source, copy))
        assert ANSWER in sources(copy / EXERCISES)
        update_course(source, copy)
        assert learners_files(copy) == learners_files(whole) and old_copies(copy) == [before]
        if finished:
            break
    assert step >= 4


def test_a_folder_from_the_first_release_is_brought_up_to_date(tmp_path):
    shutil.unpack_archive(Path(ROOT, "tests/stored/version_1.tar.xz"), tmp_path, filter="data")
    folder = tmp_path / "learner"
    before = [standing.points for standing in standings(folder)]
    update_course(ROOT, folder)
    assert [standing.points for standing in standings(folder)][:12] == before
    for name, content in learners_files(ROOT).items():
        if name.startswith("exercises/"):
            ours, theirs = Notebook(ROOT / name).cells, Notebook(folder / name).cells
            own = [cell for cell in theirs if cell["id"].startswith("own-")]
            assert [c["source"] for c in own] == ["print('a cell of my own')"] * (NAME in name)
            assert [c["metadata"] for c in theirs if c not in own] == [c["metadata"] for c in ours]
        else:
            assert (folder / name).read_bytes() == content
