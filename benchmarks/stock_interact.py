"""The peer of an explorer: `interact`, drawing the same view as a new figure on each move."""

import re

import ipywidgets
import matplotlib.pyplot as plt
from markupsafe import Markup

from floatlab.explorers.controls import Slider

DPI = 86  # makes a figure 720 pixels wide, about as wide as an explorer's chart


def draw_table(page: Markup) -> None:
    """An HTML view has no chart, so its peer draws the same words as a matplotlib table."""
    rows = [re.findall(r"<t[hd]\b.*?</t[hd]>", row) for row in re.findall(r"<tr.*?</tr>", page)]
    cells = [[Markup(cell).striptags() for cell in row] for row in rows if len(row) == len(rows[0])]
    _, axes = plt.subplots(figsize=(7.2, 3))
    axes.set_title(Markup("".join(re.findall(r"<p.*?</p>", page))).striptags()[:80])
    axes.set_axis_off()
    if cells:
        axes.table(cells, loc="center")


def stock(explorer) -> None:
    """Its slider stands for the explorer's first. With none, each move redraws the same state."""
    controls, state = list(explorer.controls.values()), list(explorer.state)
    index = next((i for i, control in enumerate(controls) if isinstance(control, Slider)), None)

    def show(place):
        if index is not None:
            state[index] = place
        chart, words = explorer.picture(state)
        if chart:
            chart.figure(figure=plt.figure(dpi=DPI))
        else:
            draw_table(words)
        plt.show()

    start, places = (0, 100) if index is None else (state[index], len(controls[index].values))
    ipywidgets.interact(show, place=ipywidgets.IntSlider(start, 0, places - 1))
