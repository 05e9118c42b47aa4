"""The two small pages that list the notebooks: a class's front page, and Colab's downloads."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import jinja2

from floatlab.study.files import FIRST_NOTEBOOK
from floatlab.web.addresses import colab_address, colab_name, lite_address, only_notebooks, topic_of


@dataclass
class NotebookRow:
    """One topic. `paths` has its notebooks by their top folder: notebooks, exercises, solutions."""

    title: str
    paths: dict[str, str] = field(default_factory=dict)


def notebook_rows(notebooks: Mapping[str, bytes]) -> list[NotebookRow]:
    """A row takes its title from its lesson, if it has one."""
    rows: dict[str, NotebookRow] = {}
    for path in sorted(
        only_notebooks(notebooks), key=lambda path: not path.startswith("notebooks/")
    ):
        topic = topic_of(path)
        if topic not in rows:
            rows[topic] = NotebookRow(_heading(notebooks[path]) or topic)
        rows[topic].paths[path.partition("/")[0]] = path
    first = topic_of(FIRST_NOTEBOOK)  # The primer's name would sort before it.
    return [rows[topic] for topic in sorted(rows, key=lambda topic: (topic != first, topic))]


def _heading(notebook: bytes) -> str:
    """Up to any colon: "12. A real model: what survives four bits?" gives "12. A real model"."""
    texts = ["".join(cell["source"]) for cell in json.loads(notebook)["cells"][:1]]
    found = re.match(r"# ([^:\n]+)", "".join(texts))
    return found[1] if found else ""


def render_page(template: str, **values: object) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("floatlab.web"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    functions = {f.__name__: f for f in (colab_address, colab_name, lite_address)}
    return environment.get_template(template).render(**functions, **values)
