"""A picture that fits its page with no script, even in a notebook that is not trusted.

It holds the picture at each of the layout's widths, and the stylesheet shows the one that fits.
JupyterLab strips SVG and stylesheets from a notebook that it does not trust, but keeps images
and inline styles. So the SVGs start hidden, and there is an image that only the stylesheet hides.
"""

import base64
from collections.abc import Mapping
from functools import cache

from markupsafe import Markup

from floatlab.views.layout import WIDTHS

_IMAGE_WIDTH = WIDTHS[1]
# An image cannot see the page's text colour, but it is told whether the page is light or dark.
_IMAGE_THEME = "<style>@media (prefers-color-scheme:dark){svg{color:#eee}}</style></svg>"


def still_picture(svgs: Mapping[int, str], alt: str) -> Markup:
    """`svgs` has the picture for each of `WIDTHS`."""
    hidden = '<div class="fl-at-{}" style="display:none">{}</div>'
    layers = "".join(hidden.format(width, svgs[width]) for width in WIDTHS)
    return Markup('{}<div class="fl-picture">{}{}</div>').format(
        _stylesheet(), Markup(layers), _image(svgs[_IMAGE_WIDTH], alt)
    )


def _image(svg: str, alt: str) -> Markup:
    data = base64.b64encode(svg.replace("</svg>", _IMAGE_THEME).encode()).decode()
    return Markup(
        '<div class="fl-image" style="overflow-x:auto"><img src="data:image/svg+xml;base64,{}" '
        'alt="{}" style="width:100%;min-width:{}px;max-width:480px"></div>'
    ).format(data, alt, _IMAGE_WIDTH)


@cache
def _stylesheet() -> Markup:
    rules = [
        ".fl-picture{container-type:inline-size;overflow-x:auto}",
        ".fl-picture>.fl-image{display:none}",
    ]
    for width, least, limit in zip(WIDTHS, (0, *WIDTHS[1:]), (*WIDTHS[1:], 10**6), strict=True):
        shown = f".fl-picture>.fl-at-{width}{{display:block!important}}"
        rules.append(f"@container ({least}px<=width<{limit}px){{{shown}}}")
    return Markup(f"<style>{''.join(rules)}</style>")
