import io
import json
import os
import re
import tracemalloc
import zipfile
from datetime import datetime
from glob import has_magic
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from floatlab.classroom.download import Download, read_download
from floatlab.classroom.names import safe_id
from floatlab.errors import InputError
from floatlab.grading.assignment import Inspection


def notebook(answer="", assignment="ours", typed_id=""):
    return json.dumps({"assignment": assignment, "answer": answer, "id": typed_id}).encode()


def inspect(content):
    try:
        data = json.loads(content)
        problem = None if data["assignment"] == "ours" else "another assignment"
    except (ValueError, KeyError):
        return Inspection("not a notebook")
    return Inspection(problem, is_answered=bool(data["answer"]), typed_id=data["id"])


def collect(path, inspect=inspect, site=None):
    for attempt, file in read_download(Download(path, site), inspect):
        yield SimpleNamespace(**vars(attempt), content=file.content, filename=file.name)


def zipped(files, day=None):
    """`day` gives some files a date; the rest share one."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            info = zipfile.ZipInfo(name, (2026, 3, (day or {}).get(name, 1), 0, 0, 0))
            archive.writestr(info, content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return data.getvalue()


def from_zip(tmp_path, files, day=None, site=None):
    (tmp_path / "download.zip").write_bytes(zipped(files, day))
    return {s.student: s for s in collect(tmp_path / "download.zip", site=site)}


def from_folder(tmp_path, files, day=None, site=None):
    for name, content in files.items():
        path = tmp_path / "download" / name
        (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
        if not name.endswith("/"):
            path.write_bytes(content)
            os.utime(path, (0, 86400 * (day or {}).get(name, 1)))
    return {s.student: s for s in collect(tmp_path / "download", site=site)}


@pytest.fixture(params=[from_zip, from_folder])
def gather(request, tmp_path):
    return lambda files, day=None, site=None: request.param(tmp_path, files, day, site)


def answers(found):
    return {key: s.problem or json.loads(s.content)["answer"] for key, s in found.items()}


@pytest.mark.parametrize("wrapper", ["", "week 3/", "a/b/"])
def test_canvas(gather, wrapper):
    files = {
        "kingada_101_9001_hw (1).ipynb": notebook("ada"),
        "kingada_LATE_102_9002_hw.ipynb": notebook("namesake"),
        "núñezjosé_103_999_b.ipynb": notebook("first"),
        "núñezjosé_103_1000_a.ipynb": notebook("second"),
        "núñezjosé_103_1001_notes.pdf": b"%PDF",
        "lee_104_9003_kingada_101_9999_hw.ipynb": notebook("lee"),
        "wu_105_text.html": b"<p>sorry</p>",
        "LATE_anon_aB3x9_9004_hw.ipynb": notebook("hidden"),
        "by email.ipynb": notebook("added"),
    }
    found = gather({wrapper + name: content for name, content in files.items()})
    assert answers(found) == {
        "101": "ada",
        "102": "namesake",
        "103": "second",
        "104": "lee",
        "105": "text.html: not a notebook",
        "anon_aB3x9": "hidden",
        "by email": "added",
    }
    assert {key for key, s in found.items() if s.late} == {"102", "anon_aB3x9"}
    assert (found["101"].name, found["101"].filename) == ("kingada", "hw (1).ipynb")
    assert found["103"].note == "graded a.ipynb, not b.ipynb, notes.pdf"


@pytest.mark.parametrize("joint", ["/", "_", "_/"])
def test_moodle(gather, joint):
    found = gather(
        {
            f"Ada King_7_assignsubmission_file{joint}my_hw.ipynb": notebook("ada"),
            f"Ada King_7_assignsubmission_onlinetext{joint}onlinetext.html": b"<p>hello</p>",
            f"Ada King_8_assignsubmission_file{joint}a_1_2_b.ipynb": notebook("namesake"),
            f"李 明_9_assignsubmission_file{joint}hw.ipynb": notebook(assignment="other"),
        }
    )
    assert answers(found) == {"7": "ada", "8": "namesake", "9": "hw.ipynb: another assignment"}
    assert (found["7"].filename, found["9"].name) == ("my_hw.ipynb", "李 明")


@pytest.mark.parametrize("word", ["attempt", "poging", "Versuch", "försök", "尝试"])
def test_blackboard_in_any_language(gather, word):
    def attempt(user, day):
        return f"01_bit_layout_{user}_{word}_2026-03-{day:02}-10-00-00"

    found = gather(
        {
            attempt("a_king", 9) + ".txt": b"Name: Ada King (a_king)\r\nAssignment: 01_bit_layout",
            attempt("a_king", 9) + "_z.ipynb": notebook("old"),
            attempt("a_king", 10) + "_a.ipynb": notebook("new"),
            attempt("b_lee", 1) + "_hw.ipynb": notebook("fine"),
            attempt("b_lee", 2) + "_hw.pdf": b"%PDF",
            attempt("wu", 3) + ".txt": b"Name: Wen Wu (wu)\n",
        }
    )
    assert answers(found) == {
        "a_king": "new",
        "b_lee": "hw.pdf: not a notebook",
        "wu": "no file was handed in",
    }
    assert found["a_king"].name == "Ada King"
    assert found["a_king"].submitted == datetime(2026, 3, 10, 10)


@pytest.mark.parametrize("wrapper", ["", "week 3/", "week 3/week 3/"])
def test_plain_folder(gather, wrapper):
    files = {
        "ada.king.ipynb": notebook("ada", typed_id="1"),
        "bo/deep/down/Untitled.txt": notebook("bo", typed_id="2"),
        "bo/.ipynb_checkpoints/hw-checkpoint.ipynb": notebook("stale"),
        "cy.pdf": b"%PDF",
        "di/": b"",
        "ed.ipynb": b"",
        "__MACOSX/._ada.king.ipynb": b"\0",
        ".DS_Store": b"\0",
    }
    assert answers(gather({wrapper + name: content for name, content in files.items()})) == {
        "ada.king": "ada",
        "bo": "bo",
        "cy": "cy.pdf: not a notebook",
        "di": "no file was handed in",
        "ed": "ed.ipynb: not a notebook",
    }


@pytest.mark.parametrize(
    ("names", "students"),
    [
        (["ada/hw.ipynb"], {"ada"}),
        (["ada/hw.ipynb", "ada/hw (1).ipynb", "ada/hw-Copy1.ipynb"], {"ada"}),
        (["ada/01_bit_layout/01_bit_layout.ipynb"], {"ada"}),
        (["submissions/ada/hw.ipynb"], {"ada"}),
        (["hw/ada.ipynb", "hw/bo.ipynb", "list.csv"], {"ada", "bo", "list"}),
        (["ada/lab_1_2_x.ipynb", "bo/lab_1_2_x.ipynb"], {"ada", "bo"}),
        (["ada/lab_1_2_x.ipynb", "bo/hw.ipynb"], {"ada", "bo"}),
        (["ada/lab_1_2_x.ipynb", "bo/lab_2_2_x.ipynb", "cy/hw.ipynb"], {"ada", "bo", "cy"}),
        (["one/ada_1_5_x.ipynb", "two/bo_2_6_x.ipynb", "two/cy_3_7_x.ipynb"], {"1", "2", "3"}),
        (["ada/draft.ipynb", "ada/final.ipynb"], {"ada"}),
        (["s17/ada/draft.ipynb", "s17/ada/final.ipynb"], {"s17"}),
        (
            ["ada_cs_101_01_bit_layout.ipynb", "bo_cs_101_01_bit_layout.ipynb"],
            {"ada_cs_101_01_bit_layout", "bo_cs_101_01_bit_layout"},
        ),
        (["quill_2_101_9001_hw.ipynb", "renn_2_102_9002_hw.ipynb"], {"101", "102"}),
        (["quill_2_101_9001_hw.ipynb", "wu_103_9003_hw.ipynb"], {"101", "103"}),
        (
            ["quill_2_101_text.html", "renn_2_102_9002_hw.ipynb", "wu_103_9003_hw.ipynb"],
            {"101", "102", "103"},
        ),
        (["quill_2_LATE_101_9001_hw.ipynb"], {"101"}),
        (["ada_101_9001_10_arithmetic.ipynb", "bo_102_9002_10_arithmetic.ipynb"], {"101", "102"}),
        (["ada_101_9999_12345_hw.ipynb", "bo_102_10001_hw.ipynb"], {"101", "102"}),
        (["O'Neil.ipynb", "O_Neil.ipynb"], {safe_id("O'Neil"), "O_Neil"}),
    ],
)
def test_who_is_a_student(gather, names, students):
    files = {
        name: notebook("x", typed_id=re.search("ada|bo|cy|$", name)[0])
        if "ipynb" in name
        else b"id"
        for name in names
    }
    assert set(gather(files)) == students


@pytest.mark.parametrize(
    "names",
    [
        ["ada_cs_101_10_arithmetic.ipynb", "bo_cs_101_10_arithmetic.ipynb"],
        ["ada_2026_10_15_hw.ipynb", "bo_2026_11_15_hw.ipynb"],
        ["ada_2026_10_05.ipynb", "bo_2026_10_05.ipynb"],
        ["ada_2026_10_05.ipynb"],
    ],
)
def test_names_that_may_be_canvass_or_not_are_settled_by_the_site(gather, names):
    files = dict.fromkeys(names, notebook())
    with pytest.raises(InputError, match="--site plain") as refusal:
        gather(files)
    assert names[0] in str(refusal.value)
    assert set(gather(files, site="plain")) == {name.removesuffix(".ipynb") for name in names}


def test_the_stated_site_is_the_one_that_is_read(gather):
    files = {"ada_2026_10_05.ipynb": notebook()}
    assert set(gather(files, site="canvas")) == {"2026"}
    with pytest.raises(InputError, match="as Moodle names them"):
        gather(files, site="moodle")


def test_a_lone_folder_with_no_typed_ids_is_not_guessed_at(gather):
    with pytest.raises(InputError, match="--student"):
        gather({"ada/draft.ipynb": notebook("one"), "ada/final.ipynb": notebook("two")})


def test_the_newest_of_several_notebooks_counts(gather):
    files = {
        "ada/a.ipynb": notebook("new"),
        "ada/b.ipynb": notebook("old"),
        "bo/hw.ipynb": notebook("first"),
        "bo/hw (2).ipynb": notebook("third"),
        "bo/hw (1).ipynb": notebook("second"),
        "cy/a.ipynb": notebook(),
        "cy/b.ipynb": notebook("answered"),
    }
    found = gather(files, day={"ada/a.ipynb": 2, "cy/a.ipynb": 2})
    assert answers(found) == {"ada": "new", "bo": "third", "cy": "answered"}


def test_students_own_zips(gather):
    whole_folder = {
        "my-course/exercises/hw.ipynb": notebook("own"),
        "my-course/solutions/hw.ipynb": notebook("worked"),
        "my-course/figure.png": b"\x89PNG",
        "__MACOSX/my-course/._hw.ipynb": b"\0",
    }
    found = gather(
        {
            "ada.zip": zipped(whole_folder, day={"my-course/solutions/hw.ipynb": 9}),
            "bo.zip": zipped({"again.zip": zipped({"work\\hw.json": notebook("bo")})}),
            "cy.zip": zipped({"essay.txt": b"words"}),
            "di.zip": zipped({"hw.ipynb": notebook()})[:-30],
            "ed.zip": zipped({"hw.ipynb": notebook(assignment="other")}),
        }
    )
    assert answers(found) == {
        "ada": "own",
        "bo": "bo",
        "cy": "cy.zip: the zip holds no notebook of this assignment",
        "di": "di.zip: it is not a zip, or it is damaged or cut short",
        "ed": "ed.zip/hw.ipynb: another assignment",
    }


def claiming(size, files):
    """A zip whose directory says that each file expands to `size` bytes."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name in files:
            archive.writestr(name, notebook())
            archive.getinfo(name).file_size = size
    return data.getvalue()


def test_one_students_bad_zip_does_not_stop_the_class(gather):
    nested = notebook()
    for _ in range(5):
        nested = zipped({"a.zip": nested})
    found = gather(
        {
            "deep.zip": nested,
            "escape.zip": zipped({"../../hw.ipynb": notebook()}),
            "fine.ipynb": notebook("fine"),
            "huge.zip": claiming(10**9, ["hw.ipynb"]),
        }
    )
    assert "nested more than 3 deep" in found["deep"].problem
    assert "points outside its folder" in found["escape"].problem
    assert "larger than the limit of 100 MB" in found["huge"].problem
    assert found["fine"].problem is None


def test_a_students_files_share_one_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("floatlab.grading.choice.MAX_STUDENT_BYTES", 10_000)
    many = zipped({f"{n}.ipynb": notebook("x" * 1000) for n in range(20)})
    found = from_zip(tmp_path, {"ada.zip": many, "bo.ipynb": notebook()})
    assert "expand past the limit" in found["ada"].problem
    assert found["bo"].problem is None


@pytest.mark.parametrize("name", ["../a.ipynb", "/tmp/a.ipynb", "b\\..\\..\\a", "C:\\a.ipynb"])
def test_a_download_that_escapes_is_refused(tmp_path, name):
    with pytest.raises(InputError, match=r"download\.zip: .* points outside its folder"):
        from_zip(tmp_path, {"ada.ipynb": notebook(), name: notebook()})
    assert [path.name for path in tmp_path.iterdir()] == ["download.zip"]


def test_a_download_that_expands_too_far_is_refused_unread(tmp_path):
    (tmp_path / "a.zip").write_bytes(claiming(90_000_000, [f"{n}.ipynb" for n in range(20)]))
    with pytest.raises(InputError, match="1,800 MB, past the limit of 1,000 MB"):
        next(collect(tmp_path / "a.zip", pytest.fail))


def test_a_damaged_entry_costs_only_its_student(tmp_path):
    data = bytearray(zipped({"ada.ipynb": notebook("x" * 99), "bo.ipynb": notebook()}))
    data[45] ^= 0xFF
    (tmp_path / "a.zip").write_bytes(data)
    problems = [s.problem for s in collect(tmp_path / "a.zip")]
    assert problems == ["ada.ipynb: it is damaged inside the zip", None]


@pytest.mark.skipif(os.name == "nt", reason="needs links and named pipes")
def test_links_do_not_lead_outside(tmp_path):
    (tmp_path / "solution.ipynb").write_bytes(notebook("worked"))
    folder = tmp_path / "download"
    folder.mkdir()
    (folder / "ada.ipynb").symlink_to(tmp_path / "solution.ipynb")
    (folder / "bo").symlink_to(tmp_path)
    (folder / "cy.ipynb").symlink_to(folder / "cy.ipynb")
    os.mkfifo(folder / "di.ipynb")
    found = list(collect(folder))
    assert [s.student for s in found] == ["ada", "bo", "cy", "di"]
    assert all(s.problem and not s.content for s in found)


def test_other_kinds_of_source(tmp_path):
    (tmp_path / "saved").mkdir()
    with pytest.raises(InputError, match="holds no submissions"):
        next(collect(tmp_path / "saved"))
    with pytest.raises(InputError, match="no such file or folder"):
        next(collect(tmp_path / "absent.zip"))
    files = {"ada_1_5_hw.ipynb": notebook(), "bo_2_6_hw.ipynb": notebook()}
    (tmp_path / "saved/submissions.zip").write_bytes(zipped(files))
    assert [s.student for s in collect(tmp_path / "saved")] == ["1", "2"]
    (tmp_path / "ada.ipynb").write_bytes(notebook())
    assert [s.student for s in collect(tmp_path / "ada.ipynb")] == ["ada"]


def test_utf8_names_without_the_flag(tmp_path):
    data = zipped({"jos??.ipynb": notebook()}).replace(b"jos??", "josé".encode())
    (tmp_path / "a.zip").write_bytes(data)
    assert [s.student for s in collect(tmp_path / "a.zip")] == ["josé"]


def test_a_large_class_is_read_one_student_at_a_time(tmp_path):
    content = notebook("x" * 50_000)
    (tmp_path / "a.zip").write_bytes(zipped({f"s_{n}_1_hw.ipynb": content for n in range(1, 1001)}))
    tracemalloc.start()
    total = sum(len(s.content) for s in collect(tmp_path / "a.zip"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 1000 * len(content)
    assert peak < total / 10


@settings(max_examples=200, derandomize=True)
@given(st.text(st.characters(codec="utf-8") | st.sampled_from("./\\*[]=, "), max_size=80))
def test_ids_are_safe_and_settle(text):
    safe = safe_id(text)
    assert 0 < len(safe.encode()) <= 255
    assert not has_magic(safe) and not set(safe) & set('/\\,<>"\0\n')
    assert safe[0] not in ".=+-@" and safe == safe.strip()
    assert safe_id(safe) == safe
