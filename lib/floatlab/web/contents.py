"""The notebooks as JupyterLite shows them: each says where a learner's work is kept."""

from collections.abc import Mapping
from pathlib import Path

import nbformat

from floatlab.study.files import FIRST_NOTEBOOK

GUIDE = "your-work.md"
NOTE = (
    "**Your work is saved in this browser only.** To keep a copy or hand it in, choose **File**, "
    "then **Download**. [Your work]({guide}) says more."
)


def lite_contents(notebooks: Mapping[str, bytes]) -> dict[str, bytes]:
    contents = {GUIDE: (Path(__file__).with_name("templates") / GUIDE).read_bytes()}
    for path, content in notebooks.items():
        is_noted = path == FIRST_NOTEBOOK or path.startswith("exercises/")
        contents[path] = _with_note(content, "../" * path.count("/")) if is_noted else content
    return contents


def _with_note(content: bytes, way_up: str) -> bytes:
    notebook = nbformat.reads(content.decode(), 4)
    note = nbformat.v4.new_markdown_cell(NOTE.format(guide=way_up + GUIDE), id="where_work_is_kept")
    notebook.cells.insert(1, note)  # under the title
    return str(nbformat.writes(notebook)).encode()
