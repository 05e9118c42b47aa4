"""Gather the site's sources in the repository's own layout, so that relative links hold."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

import nbformat

from floatlab.explorers.bit_layout import ruler
from floatlab.study.files import FIRST_NOTEBOOK
from floatlab.web import colab_address, lite_address
from floatlab.web.contents import needs_torch
from sitegen import api, card, live

DOCS = Path(__file__).resolve().parents[1]
ROOT = DOCS.parent

# Pages of docs/ by section. One that is not named here goes under "Reference".
SECTIONS = {
    "Studying": ["browser", "practice", "symptoms", "glossary", "checking"],
    "Teaching": [
        "teaching",
        "own-assignments",
        "grading",
        "marking",
        "quizzes",
        "course-sites",
        "containers",
    ],
    "Reference": ["library", "quantization", "arithmetic-and-training", "models", "survey"],
    "The project": ["performance", "architecture", "authoring", "site", "CHANGELOG"],
}
EXERCISES = "# Exercises\n\nEach has a button that opens it to be answered and checked.\n"
CORE = (
    "Lessons 1 to 9 are the core, and are a whole course by themselves. The rest are for those who "
    "want more. Lesson 13 needs PyTorch, so it runs in Colab or on your own computer."
)
LINK = re.compile(r"(!?)\[([^][]*)\]\((?![a-z]+:|#)([^)#\s]+)(#[^)\s]*)?\)")


def stage(target: Path, lessons: tuple[str, ...], frames: Path, repository: str | None) -> None:
    """Fill `target` with the pages, the lessons that start with one of `lessons`, and an index.

    The explorers' pictures go in `frames`, as the lessons run.
    """
    lessons += ("01",)  # The front page leads to it.
    notebooks = _in_reading_order(_starting(ROOT.glob("notebooks/[0-9]*.ipynb"), lessons))
    exercises = _starting(ROOT.glob("exercises/[0-9]*/[0-9]*.ipynb"), lessons)
    pages = sorted({*DOCS.glob("*.md"), *ROOT.glob("CHANGELOG.md")} - {DOCS / "index.md"})
    shown = {*notebooks, *exercises, *pages}
    titles = {}
    for path in shown:
        copy = target / path.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".md":
            _write(copy, _linked(path.read_text(encoding="utf-8"), path, shown, lessons, target))
            continue
        notebook = nbformat.read(path, as_version=4)
        prose = [cell for cell in notebook.cells if cell.cell_type == "markdown"]
        for cell in prose:
            cell.source = _linked(cell.source, path, shown, lessons, target)
        for cell in notebook.cells:
            if "matplotlib" in cell.metadata.get("tags", []):  # Else its file's name is read out.
                cell.metadata["mystnb"] = {"image": {"alt": "The plot that the code above draws."}}
        titles[path] = prose[0].source.partition("\n")[0].strip("# ")
        title, _, rest = prose[0].source.partition("\n")
        buttons = _buttons(_names([path])[0], repository, in_browser=not needs_torch(notebook))
        prose[0].source = f"{title}\n\n{buttons}\n{rest}"
        if path in notebooks:
            notebook.cells.insert(0, _hidden_setup(frames))
        nbformat.write(notebook, copy)
    _write(target / "formats.md", card.page())
    _write(target / "api.rst", api.page())
    _write(target / "exercises.md", EXERCISES + _toctree(_names(exercises)))
    index = _front_page(frames, repository)
    _write(target / "index.md", index + _lesson_table(titles) + _contents(notebooks, pages))


def _front_page(frames: Path, repository: str | None) -> str:
    """docs/index.md moves to the top of the site, so its links must too."""

    def from_top(link: re.Match[str]) -> str:
        return f"[{link[2]}]({(DOCS / link[3]).resolve().relative_to(ROOT).as_posix()})"

    page = LINK.sub(from_top, (DOCS / "index.md").read_text(encoding="utf-8"))
    page = page.replace("<!-- first explorer -->", _raw(live.embed(ruler(), frames)))
    return page.replace("<!-- buttons -->", _buttons(FIRST_NOTEBOOK, repository, depth=0))


def _raw(html: str) -> str:
    return f"```{{raw}} html\n{html}\n```\n"


def _buttons(
    notebook: str, repository: str | None, depth: int | None = None, in_browser: bool = True
) -> str:
    """Links that open a notebook, from its own page or from one that is `depth` folders down."""
    up = "../" * (notebook.count("/") if depth is None else depth)
    colab = colab_address(notebook, repository)
    lite = f'<a href="{up}{lite_address(notebook)}">Open in your browser</a> ' if in_browser else ""
    return _raw(
        f'<p class="open-in">{lite}'
        f'<a href="{colab if repository else up + colab}">Open in Colab</a></p>'
    )


def _hidden_setup(frames: Path) -> nbformat.NotebookNode:
    code = (
        f"__import__('sys').path.append({str(DOCS)!r})\n"
        f"__import__('sitegen.live').live.show_explorers_live({str(frames)!r}, In)"
    )
    return nbformat.v4.new_code_cell(code, id="site-setup", metadata={"tags": ["remove-cell"]})


def _starting(paths: Iterable[Path], prefixes: tuple[str, ...]) -> list[Path]:
    return sorted(path for path in paths if path.name.startswith(prefixes))


def _in_reading_order(lessons: Iterable[Path]) -> list[Path]:
    """By name, except that "Start here" comes before the primer."""
    return sorted(lessons, key=lambda path: (path != ROOT / FIRST_NOTEBOOK, path))


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8")


def _names(paths: Iterable[Path]) -> list[str]:
    return [path.relative_to(ROOT).as_posix() for path in paths]


def _linked(text: str, page: Path, shown: set[Path], lessons: tuple[str, ...], target: Path) -> str:
    """Bring a page's pictures along, and unlink what the repository has but the site has not.

    A link to nothing at all is left for Sphinx to report.
    """

    def mend(link: re.Match[str]) -> str:
        path = (page.parent / link[3]).resolve()
        if path.suffix == ".ipynb" and not path.name.startswith(lessons):
            return link[2]
        if path in shown or not path.exists() or not path.is_relative_to(ROOT):
            return link[0]
        if path in (ROOT / "README.md", DOCS / "index.md"):
            return f"[{link[2]}](/index.md)"
        if not link[1]:
            return link[2]
        copy = target / path.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
        return link[0]

    return LINK.sub(mend, text)


def _lesson_table(titles: dict[Path, str]) -> str:
    rows = [f"\n## Lessons\n\n{CORE}\n\n| Lesson | Practice |\n|---|---|"]
    for path in _in_reading_order(path for path in titles if path.parent.name == "notebooks"):
        exercises = f"exercises/{path.stem}/{path.name}"
        practice = f"[Exercises&nbsp;{path.name[:2].lstrip('0')}]({exercises})"
        lesson = f"[{titles[path]}](notebooks/{path.name})"
        rows.append(f"| {lesson} | {practice if ROOT / exercises in titles else ''} |")
    return "\n".join(rows) + "\n\nThe [reference card](formats.md) has every format on one page.\n"


def _contents(notebooks: list[Path], pages: list[Path]) -> str:
    unplaced = {page.stem: page for page in pages}
    sections = {"Lessons": _names(notebooks)} | {
        caption: _names(unplaced.pop(stem) for stem in stems if stem in unplaced)
        for caption, stems in SECTIONS.items()
    }
    sections["Studying"][:0] = ["exercises.md", "formats.md"]
    sections["Reference"] += [*_names(unplaced.values()), "api.rst"]
    return "".join(
        _toctree(entries, f":caption: {caption}", ":hidden:")
        for caption, entries in sections.items()
        if entries
    )


def _toctree(entries: list[str], *options: str) -> str:
    return "\n".join(["\n```{toctree}", ":maxdepth: 1", *options, "", *entries, "```\n"])
