"""The notebooks as JupyterLite shows them: with what a browser keeps, and what it cannot run."""

from collections.abc import Mapping
from pathlib import Path

import nbformat
from nbformat.v4 import new_markdown_cell

from floatlab.study.files import FIRST_NOTEBOOK
from floatlab.web.addresses import only_notebooks

GUIDE = "your-work.md"
WHERE_WORK_IS_KEPT = (
    "**Your work is saved in this browser only.** To keep a copy or hand it in, choose **File**, "
    "then **Download**. [Your work]({guide}) says more."
)
NO_TORCH = (
    "**This notebook needs PyTorch, which cannot run in a browser.** You can read it here. To run "
    "it, open its Colab copy from the course's site, or install the course on your own computer. "
    "No other lesson depends on it."
)
NO_MATPLOTLIB = "The browser version has no matplotlib. This code runs in Colab, or once installed:"


def lite_contents(files: Mapping[str, bytes]) -> dict[str, bytes]:
    contents = {GUIDE: (Path(__file__).with_name("templates") / GUIDE).read_bytes(), **files}
    return contents | {path: _for_a_browser(path, contents[path]) for path in only_notebooks(files)}


def needs_torch(notebook: nbformat.NotebookNode) -> bool:
    return any('require("torch")' in c.source for c in notebook.cells if c.cell_type == "code")


def _for_a_browser(path: str, content: bytes) -> bytes:
    notebook = nbformat.reads(content.decode(), 4)
    for place, cell in enumerate(notebook.cells):
        if cell.cell_type == "code" and "matplotlib" in cell.metadata.get("tags", []):
            text = f"{NO_MATPLOTLIB}\n\n```python\n{cell.source}\n```"
            notebook.cells[place] = new_markdown_cell(text, id=cell.get("id", f"plot_{place}"))
    # A note goes under the title.
    if needs_torch(notebook):
        notebook.cells.insert(1, new_markdown_cell(NO_TORCH, id="needs_torch"))
    elif path == FIRST_NOTEBOOK or path.startswith("exercises/"):
        note = WHERE_WORK_IS_KEPT.format(guide="../" * path.count("/") + GUIDE)
        notebook.cells.insert(1, new_markdown_cell(note, id="where_work_is_kept"))
    return str(nbformat.writes(notebook)).encode()
