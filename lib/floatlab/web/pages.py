"""The two small pages that list the notebooks: a class's front page, and Colab's downloads."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import jinja2

from floatlab.web.addresses import colab_address, colab_name, lite_address


@dataclass
class NotebookRow:
    """One topic. `paths` has its notebooks by their top folder: notebooks, exercises, solutions."""

    title: str
    paths: dict[str, str] = field(default_factory=dict)


def notebook_rows(paths: Iterable[str]) -> list[NotebookRow]:
    rows: dict[str, NotebookRow] = {}
    for path in map(PurePosixPath, paths):
        row = rows.setdefault(path.stem, NotebookRow(path.stem.replace("_", " ")))
        row.paths[path.parts[0]] = str(path)
    return [rows[name] for name in sorted(rows)]


def render_page(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("floatlab.web"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    functions = {f.__name__: f for f in (colab_address, colab_name, lite_address)}
    return environment.get_template(template).render(**functions, **values)
