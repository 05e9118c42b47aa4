"""The zip of feedback, read by the rules of the site that takes it back."""

import html
import io
import re
import zipfile
from urllib.parse import unquote

import nbformat

from class_kit import NAME, answered, floatlab, give_points, grade, mark, zipped


def exported(course, tmp_path):
    assert floatlab(course, "export", "01", "--feedback", tmp_path / "feedback.zip") == 0
    with zipfile.ZipFile(tmp_path / "feedback.zip") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def as_canvas_reads(name):
    """The user and the attachment."""
    parts = name.split("_")
    return tuple(parts[1:3] if parts[0] == "anon" else [p for p in parts if p.isdigit()][:2])


def test_canvas_gets_a_file_of_the_kind_of_each_latest_upload(course, tmp_path, capsys):
    def work(name):
        return answered(course, name).add(f"secret_of_{name} = '$1 and $2'\n\n\n# `x`")

    own_zip = zipped(tmp_path / "own.zip", {"hw.ipynb": work("di")}).read_bytes()
    first = {"kingada_101_9001_hw.ipynb": work("old"), "eng_105_9005_hw.ipynb": work("ed")}
    second = {
        "kingada_LATE_101_9011_7_8.ipynb": work("ada"),
        "quill_2_102_9002_hw.ipynb": work("bo"),
        "anon_103_9003_hw.ipynb": b"{}",
        "di_104_9004_all.zip": own_zip,
        "eng_105_9015_hw.pdf": b"%PDF",
    }
    for number, files in enumerate([second, first]):
        grade(course, zipped(tmp_path / f"{number}.zip", files))
    grade(course, {"101": work("emailed"), "stranger": work("fay")})
    files = {as_canvas_reads(name): data for name, data in exported(course, tmp_path).items()}
    assert files.keys() == {("101", "9011"), ("102", "9002"), ("103", "9003"), ("104", "9004")}
    for key, name in {("101", "9011"): "emailed", ("102", "9002"): "bo"}.items():
        notebook = nbformat.reads(files[key].decode(), 4)
        nbformat.validate(notebook)
        [text] = [cell.source for cell in notebook.cells]
        assert not set("\n$`") & set(text)
        assert set(re.findall(r"secret_of_(\w+)", html.unescape(text))) == {name}
    assert b"secret_of_di" in zipfile.ZipFile(io.BytesIO(files["104", "9004"])).read(
        "feedback.html"
    )
    said = capsys.readouterr().out
    assert "eng (105)" in said and "stranger" in said


def test_moodle_gets_a_folder_for_each_with_marks_that_were_given_since(course, tmp_path):
    give_points(course)
    names = {"7": "Ada_5 King", "8": "Zoë O'Neil", "9": "Not Marked"}
    files = {
        f"{name}_{n}_assignsubmission_file/a.ipynb": answered(course, n)
        for n, name in names.items()
    }
    grade(course, zipped(tmp_path / "download.zip", files))
    for student in "78":
        mark(course, student, 2, f"For {student} alone.")
    pages = {}
    for path, page in exported(course, tmp_path).items():
        folder, name = path.split("/")
        _, participant, *plugin = folder.split("_")
        assert (plugin, name) == (["assignsubmission", "file"], "feedback.html")
        pages[participant] = re.findall(r"For (\d) alone", page.decode())
    assert pages == {"7": ["7"], "8": ["8"]}

    download = (tmp_path / "download.zip").read_bytes()
    assert floatlab(course, "export", "01", "--feedback", tmp_path / "download.zip") == 1
    assert (tmp_path / "download.zip").read_bytes() == download
    assert len(exported(course, tmp_path)) == 2


def test_elsewhere_pages_are_named_for_students_and_the_report_links_to_them(course, tmp_path):
    grade(course, {"Zoë #1": answered(course, "z"), "bo (b)": answered(course, "b")})
    assert len(exported(course, tmp_path)) == 2
    report = (course.root / "grades" / f"{NAME}.html").read_text("utf-8")
    links = {unquote(html.unescape(link)) for link in re.findall(r'href="([^#"]+)"', report)}
    pages = {(course.root / "grades" / link).resolve() for link in links}
    assert pages == set(course.root.glob("feedback/*/*/*.html")) and len(pages) == 2
