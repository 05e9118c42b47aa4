"""Markdown as HTML that fetches nothing and runs nothing."""

import html
import re
from functools import lru_cache
from typing import Any

import mistune
from math_core import LatexError, LatexToMathML

from floatlab.grading.notebook import Cell

MAX_MARKDOWN = 20_000  # Longer text is shown as it was typed, since parsing can take long.


class _Renderer(mistune.HTMLRenderer):
    def __init__(self, escape: bool, attachments: dict[str, Any]) -> None:
        super().__init__(escape=escape)
        self.attachments = attachments

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        return f"<p><strong>{text}</strong></p>\n"  # The page has an outline of its own.

    def link(self, text: str, url: str, title: str | None = None) -> str:
        return f"{text} ({html.escape(url)})" if url.startswith("http") and url != text else text

    def image(self, text: str, url: str, title: str | None = None) -> str:
        label = re.sub("<[^>]*>", "", text).replace('"', "&quot;") or "picture"
        # Taken out once used, so that one picture cannot be repeated into a huge page.
        bundle = self.attachments.pop(url.removeprefix("attachment:").replace("%20", " "), None)
        for kind in ("image/png", "image/jpeg"):
            if isinstance(bundle, dict) and kind in bundle:
                data = re.sub(r"[^A-Za-z0-9+/=]", "", str(bundle[kind]).replace("\\n", ""))
                return f'<img alt="{label}" src="data:{kind};base64,{data}">'
        return f"[{label}]"

    def block_code(self, code: str, info: str | None = None) -> str:
        return f"<pre>{html.escape(code)}</pre>\n"

    def inline_math(self, text: str) -> str:
        return f"<code>{html.escape(text)}</code>"

    def block_math(self, text: str) -> str:
        return self.block_code(text)


class _InstructorsRenderer(_Renderer):
    """Formulas become MathML, which a browser draws with no script."""

    def inline_math(self, text: str) -> str:
        return _mathml(text, is_block=False) or super().inline_math(text)

    def block_math(self, text: str) -> str:
        return _mathml(text, is_block=True) or super().block_math(text)


def _mathml(latex: str, is_block: bool) -> str:
    try:
        return LatexToMathML().convert_with_local_state(latex, displaystyle=is_block)
    except LatexError:
        return ""


def _render(text: str, renderer: _Renderer, hard_wrap: bool = False) -> str:
    plugins = ["table", "math"]
    return str(
        mistune.create_markdown(renderer=renderer, plugins=plugins, hard_wrap=hard_wrap)(text)
    )


def student_html(cell: Cell) -> str:
    """One line of HTML, which Formgrader's own Markdown and MathJax then leave as it is."""
    body = f"<pre>{html.escape(cell.source)}</pre>"
    if len(cell.source) <= MAX_MARKDOWN:
        body = _render(cell.source, _Renderer(True, dict(cell.attachments)))
    body = body.strip().replace("\r", "").replace("\n", "&#10;")
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


@lru_cache(maxsize=256)
def prose_html(text: str) -> str:
    return _render(text, _InstructorsRenderer(False, {}))


def comment_html(text: str) -> str:
    """A comment may quote the student's own text, so HTML in it stays text."""
    return _render(text, _InstructorsRenderer(True, {}), hard_wrap=True)
