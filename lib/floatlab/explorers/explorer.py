"""An explorer is a view function and its controls. Python draws every picture that it shows.

A page needs three things of it, all of which JSON can hold:

- `spec()`: the controls, and the first picture. `mount` in `explorer.js` draws it.
- `frame(state, width)`: what to show in one *state*, which is a list with the setting of each
  control, at one of `views.layout.WIDTHS`.
- `states()`: every state, if they are few, so that all the frames can be made beforehand.

Nothing here knows how frames reach the page. In a notebook, `widget.py` carries them.
`assets.py` has the script and the stylesheet.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypedDict

import numpy as np
from markupsafe import Markup

from floatlab.explorers.controls import Control, Setting
from floatlab.views import html
from floatlab.views.chart import Chart
from floatlab.views.layout import WIDTHS

Picture = Markup | Chart | tuple[Chart, Markup]
State = Sequence[Setting]

FEW_STATES = 1024
HOW_TO_WAKE = "To wake it, run the notebook's cells from the top down to this one."


class Frame(TypedDict):
    """`chart` is SVG and `words` is HTML. `problem` is plain text, and comes in their place."""

    chart: str
    words: str
    problem: str


class Explorer:
    """`view` takes one keyword argument for each control. It returns HTML, a chart, or both.

    It must depend on its arguments alone, since it is also called for states that the learner
    has yet to reach.
    """

    def __init__(self, title: str, view: Callable[..., Picture], **controls: Control) -> None:
        self.title = title
        self.view = view
        self.controls = controls
        self.state: State = [control.start for control in controls.values()]
        self._widgets: list[Any] = []

    def set(self, **values: Any) -> "Explorer":
        """Move controls from code, as a learner would by hand."""
        settings = dict(zip(self.controls, self.state, strict=True))
        settings |= {name: self.controls[name].setting_for(value) for name, value in values.items()}
        self._move_to(list(settings.values()))
        return self

    @property
    def chart(self) -> Chart | None:
        """The chart for the controls as they stand."""
        return self.picture(self.state)[0]

    @property
    def words(self) -> Markup:
        """The HTML for the controls as they stand."""
        return self.picture(self.state)[1]

    def arguments(self, state: State) -> dict[str, Any]:
        pairs = zip(self.controls.items(), state, strict=True)
        return {name: control.read(setting) for (name, control), setting in pairs}

    def picture(self, state: State) -> tuple[Chart | None, Markup]:
        with np.errstate(all="ignore"):  # overflow is what many views are there to show
            shown = self.view(**self.arguments(state))
        if isinstance(shown, Chart):
            return shown, Markup()
        chart, words = shown if isinstance(shown, tuple) else (None, shown)
        return chart, Markup.escape(words)

    def frame(self, state: State, width: int = WIDTHS[-1]) -> Frame:
        """A ValueError, from a control or the view, becomes the frame's `problem`."""
        return self.frames(state, [width])[0]

    def frames(self, state: State, widths: Sequence[int] = WIDTHS) -> list[Frame]:
        """One state's frame at each width, for one call of the view."""
        try:
            chart, words = self.picture(state)
        except ValueError as error:
            return [Frame(chart="", words="", problem=str(error)) for _ in widths]
        svgs = [chart.svg(width) if chart else "" for width in widths]
        return [Frame(chart=svg, words=str(words), problem="") for svg in svgs]

    def states(self, most: int = FEW_STATES) -> list[State] | None:
        """Every state, with the last control changing fastest. None if there are over `most`."""
        each = [control.settings or () for control in self.controls.values()]
        if not 0 < math.prod(map(len, each)) <= most:
            return None
        return [list(state) for state in itertools.product(*each)]

    def spec(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "controls": [control.spec() for control in self.controls.values()],
            "state": list(self.state),
            "widths": list(WIDTHS),
            "frames": self.frames(self.state),
        }

    def still(self, note: str = HOW_TO_WAKE) -> Markup:
        """The explorer as it stands, with no script. `note` says how to get one that moves."""
        try:
            chart, words = self.picture(self.state)
        except ValueError as error:
            chart, words = None, html.paragraph(str(error))
        pairs = zip(self.controls.values(), self.state, strict=True)
        settings = "; ".join(f"{control.label}: {control.describe(at)}" for control, at in pairs)
        parts = [
            html.paragraph(html.strong(self.title)),
            html.paragraph(settings),
            chart.__html__() if chart else "",
            words,
            html.paragraph(Markup("<em>This is a still picture. {}</em>").format(note)),
        ]
        return html.styled(html.join(parts))

    def _move_to(self, state: State) -> None:
        self.state = state
        for widget in self._widgets:
            widget.state = state

    def _ipython_display_(self) -> None:
        from floatlab.explorers.widget import ExplorerWidget  # a site's pages need no ipywidgets

        widget = ExplorerWidget(self.frame, spec=self.spec(), state=list(self.state))
        widget.observe(lambda change: self._move_to(change["new"]), "state")
        self._widgets.append(widget)
        widget.show_over(self.still(), repr(self))

    def __repr__(self) -> str:
        return f"[Explorer: {self.title}]"
