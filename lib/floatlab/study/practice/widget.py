"""Practice in a notebook: the explorers' widget, with a different script to draw it."""

from typing import Any

import traitlets

from floatlab.explorers.assets import read
from floatlab.explorers.widget import ExplorerWidget
from floatlab.study.practice import assets
from floatlab.views import html


class PracticeWidget(ExplorerWidget):
    """Its `state` is the frame on show, so that a page that is drawn again carries on from it."""

    _esm = f"{assets.script()}\n{read('widget.js')}"
    _css = f"{html.css()}\n{assets.stylesheet()}"

    state: Any = traitlets.Dict().tag(sync=True)
