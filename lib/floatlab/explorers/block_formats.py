"""Lesson 11's explorers: where levels lie, one block, and every scheme at its true size."""

from functools import cache

import numpy as np
from markupsafe import Markup

from floatlab.casting import Floats
from floatlab.explorers.controls import Choice, Slider
from floatlab.explorers.explorer import Explorer
from floatlab.formats import E2M1, FP32
from floatlab.quantization import (
    MXFP4,
    NF4,
    NVFP4,
    Q4_0,
    Scheme,
    fp8_scheme,
    int_scheme,
    quantize,
    relative_error,
)
from floatlab.views import html
from floatlab.views.chart import (
    GREY,
    Axis,
    Bars,
    Chart,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
)
from floatlab.views.quantized import (
    cost_and_error,
    group_on_grid,
    plain_ticks,
    strokes,
    tensor_named,
)

BLOCK_LENGTHS = (4, 8, 16, 32, 64, 192, 576)
INT_GROUPS = (192, 128, 64, 32, 16)
NAMED = (MXFP4, NVFP4, NF4, Q4_0)


def levels() -> Explorer:
    return Explorer(
        "Where to put sixteen codes",
        levels_over_values,
        tensor=_tensor_choice(),
        element=Choice("Element", {name: name for name in ("int4", "E2M1", "NF4")}),
        block=Slider("Block length", BLOCK_LENGTHS, 32),
    )


def levels_over_values(tensor: str, element: str, block: int) -> tuple[Chart, Markup]:
    """An element's levels over a histogram of what they have to stand for."""
    scheme = exactly_scaled(element, block)
    shares, edges, error = _at_each_length(tensor, element)[block]
    levels = levels_of(scheme) / scheme.element.max
    marks: list[Mark] = [Bars(edges[:-1], edges[1:], 0, shares, label="values")]
    top = 14 if "weights" in tensor else 70
    x, y = strokes(levels, 0, levels, top)
    marks.append(Line(x, y, width=1.2, style=GREY, label="level"))
    panel = Panel(
        Axis("Value ÷ the amax of its block", -1.05, 1.05),
        Axis("Share of values (%)", 0, top),
        marks,
    )
    words = f"{element} has {levels.size} levels. Relative error with exact scales: {error:.2f}%."
    alt = f"A histogram of the {tensor}, crowded near zero, with a line at each level. {words}"
    return Chart(panel, alt=alt, height=280), html.paragraph(words)


def exactly_scaled(element: str, block: int) -> Scheme:
    if element == "NF4":
        return Scheme("NF4", NF4.rule, block)
    return fp8_scheme(E2M1, block) if element == "E2M1" else int_scheme(4, block, False, FP32)


@cache
def _at_each_length(tensor: str, element: str) -> dict[int, tuple[Floats, Floats, float]]:
    """The histogram and the error for every block length at once, to keep the slider quick."""
    return {
        block: (*_shares(tensor, block), cost_and_error(tensor, exactly_scaled(element, block))[1])
        for block in BLOCK_LENGTHS
    }


@cache
def _shares(tensor: str, block: int) -> tuple[Floats, Floats]:
    blocks = tensor_named(tensor).reshape(-1, block)
    scaled = blocks / np.abs(blocks).max(axis=1, keepdims=True)
    counts, edges = np.histogram(scaled, np.linspace(-1.025, 1.025, 42))
    return 100 * counts / scaled.size, edges


def levels_of(scheme: Scheme) -> Floats:
    """The distinct values that an element can stand for, lowest first."""
    element = scheme.element
    values = np.unique(element.decode(np.arange(2**element.bits, dtype=np.uint8)))
    return values if scheme == Q4_0 else values[values >= -element.max]  # only Q4_0 uses -8


def one_block() -> Explorer:
    return Explorer(
        "Inside one block",
        inside_a_block,
        scheme=Choice("Scheme", {scheme.name: scheme for scheme in (MXFP4, NVFP4, Q4_0)}),
        amax=Slider("Block amax", [n / 100 for n in range(40, 106)], 0.75, "{:.2f}".format),
    )


def inside_a_block(scheme: Scheme, amax: float) -> tuple[Chart, Markup]:
    """32 real weights, multiplied so that their largest magnitude is `amax`."""
    row = tensor_named("q_proj weights")[0, :32]
    block = (row / np.abs(row).max() * amax).astype(np.float32)
    # A tensor scale comes from the whole tensor, so put a fixed largest weight beside the block.
    q = quantize(np.stack([block, np.full_like(block, 2.21875)]), scheme)
    stored, scales = q.dequantize()[0], q.scales[0]
    levels = [levels_of(scheme) * scale * q.tensor_scale for scale in scales]
    largest = np.abs(block).argmax()
    shown = " and ".join(f"{scale:.4g}" for scale in scales)
    whole = f", times the tensor's {q.tensor_scale:.3g}" if scheme.rule.has_tensor_scale else ""
    words = (
        f"Scale: {shown}{whole}. The largest weight, {block[largest]:.3f}, is stored as "
        f"{stored[largest]:.3f}. Relative error: {relative_error(stored, block):.1%}."
    )
    panel = group_on_grid(block, stored, levels, Axis("Value", -1.1, 1.1))
    alt = f"32 weights, each joined to the nearest level of {scheme.name}. {words}"
    return Chart(panel, alt=alt, height=380), html.paragraph(words)


def frontier() -> Explorer:
    return Explorer(
        "Every 4-bit scheme at its true size",
        draw_frontier,
        tensor=_tensor_choice(),
        budget=Slider("Budget", [n / 100 for n in range(410, 526, 5)], 4.5, "{:.2f} bits".format),
    )


def draw_frontier(tensor: str, budget: float) -> tuple[Chart, Markup]:
    """Every 4-bit scheme at its true size, and the best of those within `budget` bits a value."""
    families = {
        "int4, groups of 192 to 16": [int_scheme(4, group) for group in INT_GROUPS],
        "the same with a zero point": [int_scheme(4, group, True) for group in INT_GROUPS],
    }
    marks: list[Mark] = [Rule(budget, style=GREY, label="budget")]
    for style, (label, schemes) in enumerate(families.items()):
        costs, errors = zip(*(cost_and_error(tensor, scheme) for scheme in schemes), strict=True)
        marks.append(Line(costs, errors, style=style, width=1.2))
        marks.append(Points(costs, errors, style=style, size=4, label=label))
    # On the weights, NVFP4 and NF4 all but coincide, so one is drawn inside the other.
    for style, size, scheme in zip((2, 3, 4, 6), (10, 7, 11, 7), NAMED, strict=True):
        point = cost_and_error(tensor, scheme)
        marks.append(Points(*point, style=style, size=size, hollow=size > 7, label=scheme.name))

    every = [*NAMED, *(scheme for schemes in families.values() for scheme in schemes)]
    results = sorted((cost_and_error(tensor, s)[::-1], s.name) for s in every)
    rows = [
        [name, f"{cost:.3f}", f"{error:.2f}%"]
        for (error, cost), name in results
        if cost <= budget + 0.001  # the one tensor scale should not tip NVFP4 over 4.5
    ][:4]
    low, high = (6, 15) if "weights" in tensor else (5, 37)
    panel = Panel(
        Axis("Bits a value, with scales", 4, 5.3, ticks=plain_ticks([4, 4.25, 4.5, 4.75, 5, 5.25])),
        Axis("Relative error (%)", low, high),
        marks,
    )
    alt = f"Error against size on the {tensor}. Within {budget:g} bits the best is {rows[0][0]}."
    table = html.table(["Best within the budget", "Bits a value", "Relative error"], rows)
    return Chart(panel, alt=alt, height=380), table


def _tensor_choice() -> Choice:
    return Choice("Tensor", {name: name for name in ("q_proj weights", "q_proj activations")})
