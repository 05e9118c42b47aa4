"""An explorer in a notebook: a widget that carries frames from the kernel, over a still picture.

A widget lasts only as long as its kernel, so the picture that is saved with the notebook is a
second, ordinary output. The widget hides that still for as long as it is on the page itself.
"""

import time
from collections.abc import Callable, Mapping
from typing import Any

import traitlets
from anywidget import AnyWidget
from IPython.display import display
from markupsafe import Markup

from floatlab.explorers import assets

# The page asks for frames that it may never need, so a reply is cut short after this many
# seconds. A cell that the learner runs then waits no longer than that for the kernel.
REPLY_TIME = 0.05

# Where a widget has outlived its kernel, JupyterLab writes an error as bare text in the output
# after the still. The still has already said what to do.
_HIDE_DEAD_WIDGET = Markup(
    "<style>.jp-OutputArea-child:has(.fl-still) + .jp-OutputArea-child"
    " > .jp-OutputArea-output:not(:has(> *)) { display: none }</style>"
)


class ExplorerWidget(AnyWidget):
    """Answers `widget.js`. `frame` gives the frame for a state and a width."""

    _esm = f"{assets.script()}\n{assets.read('widget.js')}"
    _css = assets.stylesheet()

    spec: Any = traitlets.Dict().tag(sync=True)
    state: Any = traitlets.List().tag(sync=True)
    still_class = traitlets.Unicode().tag(sync=True)

    def __init__(self, frame: Callable[[Any, int], Mapping[str, object]], **traits: Any) -> None:
        super().__init__(**traits)
        self.still_class = f"fl-still-{self.model_id}"
        self._frame = frame
        self.on_msg(self._reply)

    def show_over(self, still: Markup, text: str) -> None:
        page = Markup('<div class="fl-still {}">{}</div>').format(self.still_class, still)
        display({"text/html": str(_HIDE_DEAD_WIDGET + page), "text/plain": text}, raw=True)
        bundle, metadata = self._repr_mimebundle_() or ({}, {})
        # Where widgets cannot run, the still says it all, so this output is to show nothing.
        nothing = {"text/html": "<span></span>", "text/plain": ""}
        display(bundle | nothing, metadata=metadata, raw=True)

    def _reply(self, _widget: object, request: dict[str, Any], _buffers: object) -> None:
        deadline, frames = time.monotonic() + REPLY_TIME, []
        for state in request["states"]:
            frames.append(self._frame_or_error(state, request["width"]))
            if time.monotonic() > deadline:
                break
        self.send({"id": request["id"], "frames": frames})

    def _frame_or_error(self, state: Any, width: int) -> Mapping[str, object]:
        """No cell is running to show a view's bug, so it is shown in the explorer."""
        try:
            return self._frame(state, width)
        except Exception as error:
            return {"chart": "", "words": "", "problem": f"{type(error).__name__}: {error}"}
