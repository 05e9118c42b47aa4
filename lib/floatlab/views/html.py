"""Small pieces of HTML. Plain strings are escaped, so whatever a user typed stays text."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import resources

from markupsafe import Markup

from floatlab.formats import FloatFormat
from floatlab.views.text import field_bits, text_table

FIELDS = ("sign", "exponent", "fraction")


@cache
def css() -> str:
    text = resources.files(__package__).joinpath("style.css").read_text(encoding="utf-8")
    return " ".join(text.split())


def stylesheet() -> Markup:
    return Markup(f"<style>{css()}</style>")


class Shown:
    """A result that is HTML in a notebook and plain text anywhere else."""

    def __init__(self, html: Markup, text: str) -> None:
        self.html = html
        self.text = text

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return str(styled(self.html))


def styled(body: Markup) -> Markup:
    return stylesheet() + Markup('<div class="floatlab">{}</div>').format(body)


def join(parts: Iterable[str]) -> Markup:
    return Markup().join(parts)


def paragraph(*parts: str) -> Markup:
    return Markup("<p>{}</p>").format(join(parts))


def strong(text: str) -> Markup:
    return Markup("<strong>{}</strong>").format(text)


def with_code(text: str) -> Markup:
    """Text in which `backticks` mark code."""
    pieces = text.split("`")
    return join(Markup("<code>{}</code>").format(p) if i % 2 else p for i, p in enumerate(pieces))


def in_field(field: str, text: str) -> Markup:
    """Text marked as belonging to the sign, exponent or fraction."""
    return Markup('<span class="fl-field fl-{0}" title="{0}">{1}</span>').format(field, text)


def bit_strip(code: int, fmt: FloatFormat) -> Markup:
    """A code as three boxes. Their order and borders tell them apart without colour."""
    boxes = [
        in_field(f, bits) for f, bits in zip(FIELDS, field_bits(code, fmt), strict=True) if bits
    ]
    return Markup('<span class="fl-strip">{}</span>').format(Markup(" ").join(boxes))


def _cell(text: str) -> Markup:
    """A browser would break 3e-06 after its minus sign."""
    is_number = re.fullmatch(r"\S*\de-\d\S*", str(text))
    return Markup('<td style="white-space:nowrap">{}</td>' if is_number else "<td>{}</td>").format(
        text
    )


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    """A table whose first column names the rows. If wrapping is not enough, it scrolls sideways."""
    head = join(Markup('<th scope="col">{}</th>').format(cell) for cell in header)
    body = join(
        Markup('<tr><th scope="row">{}</th>{}</tr>').format(name, join(map(_cell, cells)))
        for name, *cells in rows
    )
    return Markup(
        '<div class="fl-scroll" tabindex="0"><table><thead><tr>{}</tr></thead>'
        "<tbody>{}</tbody></table></div>"
    ).format(head, body)


def shown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Shown:
    """A table to end a cell with. Its cells may be HTML."""
    plain = [[c.striptags() if isinstance(c, Markup) else c for c in row] for row in rows]
    return Shown(table(header, rows), text_table(header, plain))
