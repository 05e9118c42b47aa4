"""Explorers and practice on a page that has no kernel. `live.js` is the page's half.

An explorer with few states has all its frames made now, as one file for each width. Any other
carries the code that makes it, which Pyodide runs in the reader's browser when it is first touched.
Practice is of that second kind, and its first question is in the page.
"""

import ast
import gzip
import json
from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup

from floatlab.explorers import assets
from floatlab.explorers.explorer import Explorer
from floatlab.grading.code import read_code
from floatlab.storage import digest, write_whole
from floatlab.study.practice import Practice
from floatlab.study.practice import assets as practice_assets
from floatlab.views.layout import WIDTHS

EAGER_BYTES = 30_000  # A larger file is fetched only when its explorer is touched.


def embed(explorer: Explorer, frames: Path, cells: Sequence[str] = ()) -> Markup:
    """The explorer's HTML. `cells` is the code that has run so far, and ends with the explorer."""
    states = explorer.states()
    source = _write_frames(explorer, states, frames) if states else {"code": _recipe(cells)}
    return _element("fl-live", f"The explorer “{explorer.title}”", spec=explorer.spec(), **source)


def embed_practice(practice: Practice) -> Markup:
    code = f"import floatlab\nfloatlab.practice(*{practice.lessons})"
    spec = Practice(practice.lessons, seed=0).spec()  # so that every build gives the same page
    return _element("fl-live-practice", "Practice", spec=spec, code=code)


def _element(css_class: str, name: str, **content: object) -> Markup:
    data = json.dumps(content, ensure_ascii=False)
    return Markup(
        '<div class="{}"><script type="application/json">{}</script>'
        "<noscript>{} needs JavaScript.</noscript></div>"
    ).format(css_class, Markup(data.replace("</", "<\\/").replace("<!--", "<\\u0021--")), name)


def _write_frames(explorer: Explorer, states: Sequence[object], folder: Path) -> dict[str, object]:
    rows = [explorer.frames(state) for state in states]  # type: ignore[arg-type]
    files, largest = {}, 0
    for width, frames in zip(WIDTHS, zip(*rows, strict=True), strict=True):
        packed = gzip.compress(json.dumps([*zip(states, frames, strict=True)]).encode(), mtime=0)
        # Not ".gz", which some servers would unpack on the way.
        files[width] = f"{digest(packed)[:16]}.frames"
        write_whole(folder / files[width], packed)
        largest = max(largest, len(packed))
    return {"files": files, "eager": largest < EAGER_BYTES}


def _recipe(cells: Sequence[str]) -> str:
    """The last statement, after only those that it depends on."""
    *earlier, last = (ast.unparse(node) for cell in cells for node in ast.parse(cell).body)
    kept, needed = [last], read_code(last).reads
    for statement in reversed(earlier):
        if (code := read_code(statement)).sets & needed:
            kept.insert(0, statement)
            needed = (needed - code.sets) | code.reads
    return "\n".join(kept)


def show_explorers_live(frames: str, cells: Sequence[str]) -> None:
    """Each lesson's kernel runs this first. `cells` is IPython's own growing list."""
    from IPython.display import display_html

    def show(explorer: Explorer) -> None:
        display_html(str(embed(explorer, Path(frames), cells)), raw=True)

    def show_practice(practice: Practice) -> None:
        display_html(str(embed_practice(practice)), raw=True)

    Explorer._ipython_display_ = show  # type: ignore[method-assign, assignment]
    Practice._ipython_display_ = show_practice  # type: ignore[method-assign, assignment]


def write_assets(folder: Path) -> None:
    here = Path(__file__).parent
    write_whole(folder / "live.js", f"{assets.script()}\n{(here / 'live.js').read_text('utf-8')}")
    write_whole(folder / "live-worker.js", (here / "live-worker.js").read_bytes())
    write_whole(folder / "practice.js", practice_assets.script())
    write_whole(folder / "live.css", f"{assets.stylesheet()}\n{practice_assets.stylesheet()}")
