"""A Sphinx extension that keeps the pages free of the network and usable from a keyboard."""

import re
from itertools import cycle

from docutils import nodes  # type: ignore[import-untyped]
from math_core import LatexError, LatexToMathML
from sphinx.application import Sphinx
from sphinx.search.en import SearchEnglish
from sphinx.util import logging
from sphinx.writers.html5 import HTML5Translator

_CONVERTER = LatexToMathML()
# What Sphinx and the theme leave out for a keyboard or a screen reader, and how to add it.
_MENDS = {
    r'<(pre|div class="(?:table|math)-wrapper[^"]*")(?=[ >])': r'<\1 tabindex="0"',
    r'<p class="caption" role="heading"': r'\g<0> aria-level="2"',
    r'<aside class="sidebar-drawer"': r'\g<0> aria-label="Site contents"',
    r'<div id="search-results">': r"<h1>Search</h1>\g<0>",
    r'<th class="head[^"]*"><p></p></th>': "<td></td>",
    # A cell with a sentence in it, which site.css keeps from becoming a column of single words.
    r"<td(?=><p>(?:(?:<(?!/td)[^>]*>)*[^<]){40})": '<td class="long"',
}


class _SearchWithNumbers(SearchEnglish):
    """Sphinx leaves numbers out of its index, and here people search for 65504."""

    def word_filter(self, word: str) -> bool:
        return word.isdigit() or super().word_filter(word)


def _write_math(writer: HTML5Translator, node: nodes.Element) -> None:
    """MathML, which browsers draw themselves. Sphinx's default fetches MathJax."""
    block = isinstance(node, nodes.math_block)
    try:
        writer.body.append(_CONVERTER.convert_with_local_state(node.astext(), displaystyle=block))
    except LatexError as error:
        logging.getLogger(__name__).warning("cannot set this formula: %s", error, location=node)
    raise nodes.SkipNode


def _label_cells(found: re.Match[str]) -> str:
    """Two columns of sentences fill a phone. site.css stacks cells that name their column."""
    table = found[0]
    names = re.findall(r'<th class="head"><p>([^<"]+)</p>', table)
    cells = re.findall(r"<td\b[^>]*>", table)
    if len(names) < 3 or len(names) != table.count("</th>"):
        return table
    if len({n % len(names) for n, cell in enumerate(cells) if '"long"' in cell}) < 2:
        return table
    columns = cycle(names)
    return re.sub(r"<td\b(?! data-column)", lambda _: f'<td data-column="{next(columns)}"', table)


def _mend_pages(app: Sphinx, error: Exception | None) -> None:
    search = app.outdir / "_static" / "searchtools.js"
    # Its script leaves numbers out of each query too.
    search.write_text(
        search.read_text("utf-8").replace(r"queryTerm.match(/^\d+$/)", "false"), "utf-8"
    )
    for page in app.outdir.rglob("*.html"):
        if page.relative_to(app.outdir).parts[0] in ("lite", "colab"):  # Not Sphinx's.
            continue
        html = page.read_text(encoding="utf-8")
        for pattern, mended in _MENDS.items():
            html = re.sub(pattern, mended, html)
        html = re.sub(r'(?s)<table class="docutils.*?</table>', _label_cells, html)
        page.write_text(html, encoding="utf-8")


def setup(app: Sphinx) -> dict[str, bool]:
    app.add_html_math_renderer("mathml", (_write_math, None), (_write_math, None))
    app.add_search_language(_SearchWithNumbers)
    app.connect("build-finished", _mend_pages)
    return {"parallel_read_safe": True}
