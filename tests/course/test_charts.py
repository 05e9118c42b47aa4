"""A chart as SVG and in matplotlib: the marks land where their values say, in both."""

import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from floatlab.errors import InputError
from floatlab.views.chart import RED, Axis, Band, Bars, Chart, Line, Panel, Points, Rule, Text
from floatlab.views.layout import WIDTHS
from floatlab.views.pen import STYLES
from floatlab.views.svg_paths import MARKERS
from lesson_kit import assert_labels_apart

ACROSS, UP = Axis("across", 0, 10), Axis("up", 1, 1000, log=10)


def chart_of(*marks, x=ACROSS, y=UP):
    return Chart(Panel(x, y, marks), alt="A chart.")


def red_path(mark):
    """The path that the SVG has for one red mark, or None."""
    paths = ElementTree.fromstring(chart_of(mark).svg()).findall("{*}path")
    return next((path.get("d") for path in paths if path.get("stroke") == STYLES[RED].colour), None)


def shares(path):
    """The points of a path, from (0, 0) at the plot's bottom left to (1, 1) at its top right."""
    box = chart_of().layout().plots[0].box
    x, y = np.array(re.findall(r"-?[\d.]+", path), float).reshape(-1, 2).T
    return np.round([(x - box.left) / box.width, (box.bottom - y) / box.height], 2).T.tolist()


def test_a_line_goes_through_its_values_and_breaks_at_nan():
    path = red_path(Line([0, 5, 6, 8, 10], [1, 10, np.nan, 100, 1000], style=RED))
    assert [shares(piece) for piece in path.split("M")[1:]] == [
        [[0, 0], [0.5, 0.33]],
        [[0.8, 0.67], [1, 1]],
    ]


def test_a_step_holds_each_value_until_the_next():
    path = red_path(Line([0, 2, 5, 10], [1, 1, 1000, 1000], steps=True, style=RED))
    corners = [point for point in shares(path) if point[0] in (0, 0.5, 1)]
    assert list(dict.fromkeys(map(tuple, corners))) == [(0, 0), (0.5, 0), (0.5, 1), (1, 1)]


def test_a_line_that_doubles_back_keeps_its_turning_point():
    assert [1, 0] in shares(red_path(Line([0, 10, 5], 1, style=RED)))


def test_points_off_the_plot_are_left_out():
    path = red_path(Points([5, 10, 11, 5, np.nan], [10, 1000, 10, 0, 10], style=RED))
    assert shares(" ".join(re.findall(r"M([^m]*)", path))) == [[0.5, 0.33], [1, 1]]


def test_a_bar_is_cut_at_the_edge_of_the_plot():
    left, bottom, right, top, _ = re.findall(r"[\d.]+", red_path(Bars(5, 99, 0, 10, style=RED)))
    assert shares(f"{left} {bottom} {right} {top}") == [[0.5, 0], [1, 0.33]]
    assert red_path(Bars(11, 12, 1, 10, style=RED)) is None


@pytest.mark.parametrize("values", [[], [np.nan], [np.inf, -np.inf, 0, -1, 1e300]])
def test_any_values_give_svg_that_holds_only_numbers(values):
    chart = chart_of(Line(values, values), Points(values, values), Bars(0, values, 0, values))
    paths = ElementTree.fromstring(chart.svg()).findall("{*}path")
    assert not any(re.search("nan|inf", path.get("d")) for path in paths)


def test_text_stays_text():
    words = '<b onclick="x">&{0}%s$a$'
    panel = Panel(
        Axis(words, 0, 1, ticks=((0, words),)), UP, [Text(0, 1, words, label=words)], words
    )
    chart = Chart(panel, alt=words)
    svg = ElementTree.fromstring(chart.svg())
    assert svg.get("aria-label") == words
    assert [text.text for text in svg.findall("{*}text")].count(words) == 5
    assert "<b " not in chart._repr_html_()


def test_two_pictures_on_a_page_never_give_one_id_to_different_things():
    charts = [chart_of(Band(0, 1, style=style), Line(1, 1)) for style in (1, 2)]
    trees = [ElementTree.fromstring(chart.svg(width)) for chart in charts for width in WIDTHS]
    found = {(e.get("id"), ElementTree.tostring(e)) for t in trees for e in t.find("{*}defs")}
    assert len(found) == len(dict(found)) > len(WIDTHS)


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e9), st.booleans())
def test_any_axis_gets_ticks_that_are_on_it_and_apart(low, span, log):
    axis = (
        Axis("value", abs(low) + 1, abs(low) + 1 + span, 10) if log else Axis("v", low, low + span)
    )
    chart = chart_of(x=axis, y=axis)
    assert_labels_apart(chart)
    plot = chart.layout().plots[0]
    assert plot.x_ticks and plot.y_ticks
    for tick in plot.x_ticks:
        assert plot.box.left - 0.1 <= plot.across(tick.value) <= plot.box.right + 0.1


@pytest.mark.parametrize("width", WIDTHS)
def test_a_chart_to_scale_has_one_unit_on_both_axes(width):
    chart = Chart(Panel(Axis("x", -3, 7), Axis("y", 0, 6), []), alt="A grid.", to_scale=True)
    [plot] = chart.layout(width).plots
    assert plot.across(5) - plot.across(0) == pytest.approx(plot.down(0) - plot.down(5), abs=0.5)


def test_panels_stand_side_by_side_only_where_there_is_room():
    chart = Chart(Panel(ACROSS, UP, []), Panel(ACROSS, UP, []), alt="Two.", side_by_side=True)
    first, second = (plot.box for plot in chart.layout(WIDTHS[-1]).plots)
    assert first.right < second.left
    first, second = (plot.box for plot in chart.layout(WIDTHS[0]).plots)
    assert first.bottom < second.top


@pytest.mark.parametrize(
    "make",
    [
        lambda: Axis("x", 1, 1),
        lambda: Axis("x", 0, np.nan),
        lambda: Axis("x", 0, 1, log=2),
        lambda: Points(0, 0, marker="?"),
    ],
)
def test_what_cannot_be_drawn_is_refused_at_once(make):
    with pytest.raises(InputError):
        make()


def test_the_figure_has_the_same_ticks_and_text_in_the_same_places():
    chart = chart_of(
        Line([0, 9], [1, 500], label="line"),
        *(Points(3, 30, marker, label=marker) for marker in MARKERS),
        Bars(1, 2, 0, 10, label="bars", style=RED),
        Band(4, 5, label="band"),
        Rule(7, label="rule"),
    )
    figure, layout = chart.figure(), chart.layout()
    (axes,), (plot,) = figure.axes, layout.plots
    assert list(axes.get_yticks()) == [tick.value for tick in plot.y_ticks] == [1, 10, 100, 1000]
    x, y = (axes.transData - figure.transFigure).transform((3, 30))
    place = (x * layout.width, (1 - y) * layout.height)
    assert place == pytest.approx((plot.across(3), plot.down(30)))
    in_svg = [text.text for text in ElementTree.fromstring(chart.svg()).findall("{*}text")]
    assert [text.get_text() for text in figure.texts] == in_svg
    figure.savefig(file := io.BytesIO(), format="pdf")
    assert file.getvalue().startswith(b"%PDF")
