"""The term's totals, and the next term's course."""

import pytest

from class_kit import (
    NAME,
    add_negate,
    answered,
    blank,
    edit_source,
    floatlab,
    grade,
    rows,
    snapshot,
    with_limits,
    with_settings,
    zipped,
)
from floatlab.classroom.course import Course
from floatlab.classroom.results import read_results
from floatlab.cli import main


@pytest.fixture
def course(course):
    assert floatlab(course, "compose", "hw2", "binary_number=8") == 0
    return course


def totals(course, *names):
    assert floatlab(course, "totals", *names) == 0
    return rows(course.root / "grades" / "totals.csv")


def test_missing_work_adds_nothing_and_unreadable_work_leaves_no_total(course, tmp_path):
    first = {f"{s}_10{n}_90{n}_a.ipynb": answered(course, s) for n, s in enumerate(["a", "b", "c"])}
    grade(course, zipped(tmp_path / "1.zip", first))
    second = {"renamed_100_910_a.ipynb": answered(course, "a", "hw2"), "c_102_912_a.pdf": b"%PDF"}
    second["b_177_917_a.ipynb"] = answered(course, "namesake", "hw2")
    grade(course, zipped(tmp_path / "2.zip", second), "hw2")
    table = {
        r["student"]: (r["hw2"], r["so_far"], r["total"], r["percent"]) for r in totals(course)
    }
    assert table == {
        "100": ("8", "30", "30", "100"),
        "101": ("", "22", "22", "73.33"),
        "102": ("", "22", "", ""),
        "177": ("8", "8", "8", "26.67"),
    }
    assert {row["max_total"] for row in totals(course, "hw2")} == {"8"}


def test_moodles_numbers_change_with_each_assignment(course, tmp_path):
    def hand_in(name, people, with_worksheet):
        files = {
            f"{who}_{number}_assignsubmission_file/a.ipynb": make(course, name)
            for number, (who, _, make) in people.items()
        }
        lines = [
            f"Participant {n},{who},{to}@example.edu,,100,Yes" for n, (who, to, _) in people.items()
        ]
        header = "Identifier,Full name,Email address,Grade,Maximum grade,Grade can be changed"
        (sheet := tmp_path / f"{name}.csv").write_text("\n".join([header, *lines]))
        grade(
            course,
            zipped(tmp_path / "d.zip", files),
            name,
            roster=sheet if with_worksheet else None,
        )

    def right(course, name):
        return answered(course, "x", name)

    ada, al, other_al = ("Ada King", "ada", right), ("Al Li", "al1", right), ("Al Li", "al2", blank)
    classes = {NAME: {7: ada, 8: al, 9: other_al}, "hw2": {7: other_al, 8: ada, 9: al}}
    for name, people in classes.items():
        hand_in(name, people, with_worksheet=False)
    table = totals(course)
    assert [row["total"] for row in table if not row["notes"]] == ["30"] and len(table) == 5
    for name, people in classes.items():
        hand_in(name, people, with_worksheet=True)
    table = {row["student"].partition("@")[0]: row["total"] for row in totals(course)}
    assert table == {"ada": "30", "al1": "30", "al2": "0"}


def test_next_term_has_the_edits_a_new_seed_and_no_trace_of_a_student(course, tmp_path):
    edit_source(course, add_negate)
    (course.root / "notebooks" / "02_bias.ipynb").unlink()
    (course.source / "hw2" / "data.csv").write_text("1,2")
    with_limits(course, cell_seconds=20)
    extensions = '01 = {"Zebedee Q" = 2}'
    course = with_settings(
        course,
        late="percent = 10",
        due="01 = 2020-01-10",
        extensions=extensions,
        files="hw2 = ['data.csv']",
    )
    with (course.root / "floatlab.toml").open("a") as settings:
        settings.write("# Zebedee was ill\n")
    grade(course, {"Zebedee Q": answered(course, "Zebedee")})
    answered(course, "Zebedee").save(course.root / "emailed.ipynb")
    before = snapshot(course.root)

    assert main(["init", str(tmp_path / "next"), "--from", str(course.root)]) == 0
    new = Course.open(tmp_path / "next")
    assert snapshot(course.root) == before
    for path, content in snapshot(new.root).items():
        for old in (b"Zebedee", course.secret_seed.encode(), b'"spring\\"'):
            assert old not in str(path).encode() + (content or b""), path
    assert new.assignments == course.assignments and not read_results(new, NAME)
    assert (new.limits, new.files) == (course.limits, course.files)
    assert (new.deadlines.policy, new.deadlines.due) == (course.deadlines.policy, {})
    assert not (new.root / "notebooks" / "02_bias.ipynb").exists()
    assert grade(new, {"ada": answered(new)})["ada"].score == 24


def test_next_term_never_shares_a_gradebook_with_the_last(course, tmp_path):
    with (course.root / "nbgrader_config.py").open("a") as config:
        config.write(f"c.CourseDirectory.db_url = 'sqlite:///{course.gradebook_path}'\n")
    before = snapshot(course.root)
    assert main(["init", str(tmp_path / "next"), "--from", str(course.root)]) == 1
    assert snapshot(course.root) == before and not list((tmp_path / "next").iterdir())
