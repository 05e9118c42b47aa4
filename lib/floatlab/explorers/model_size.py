"""Lesson 9's explorers: the weights alone, a whole budget, and the limit on speed."""

from functools import lru_cache

import numpy as np
from markupsafe import Markup

from floatlab.explorers.controls import Choice, Slider
from floatlab.explorers.explorer import Explorer
from floatlab.formats import BF16, E4M3, FP16, FloatFormat
from floatlab.memory import DEVICES, GB, MODELS, PRECISIONS, Device, GiB, Model, Setup, budget
from floatlab.memory.costs import Precision, Storage, part_sizes
from floatlab.quantization import fp8_scheme, int_scheme
from floatlab.views import html
from floatlab.views.chart import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    Axis,
    Bars,
    Chart,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
    Text,
)
from floatlab.views.sizes import in_bytes, three_digits

BATCHES = tuple(2**n for n in range(12))
H100 = DEVICES["H100"]
# Each way to store the weights, with the H100's peak operations a second when they are used.
# int4 weights are widened before they are multiplied, so they run at BF16's rate.
ON_AN_H100: dict[str, tuple[Precision, float]] = {
    "BF16": (BF16, 990e12),
    "FP8": (fp8_scheme(), 1980e12),
    "int4": (int_scheme(4, 128), 990e12),
}
_NO_AXIS = Axis("", 0, 1, ticks=())
CONTEXTS = [2**n for n in range(7, 18)]


def weights_alone() -> Explorer:
    billions = (0.135, 0.5, 1, 3, 7, 8, 13, 20, 34, 45, 70, 120, 160, 405)
    return Explorer(
        "The weights alone",
        draw_weights_alone,
        billions=Slider("Parameters", billions, 7, "{:g} billion".format),
        bits=Slider("Bits for each", (2, 3, 4, 4.25, 4.5, 6, 8, 16, 32), 16),
    )


def draw_weights_alone(billions: float, bits: float) -> tuple[Chart, Markup]:
    size = billions * 10**9 * bits / 8
    marks: list[Mark] = [Bars(0.01, size / GB, 0.25, 0.75, label="weights")]
    for name, style in (("T4", GREEN), ("RTX 4090", ORANGE), ("H100", RED)):
        memory = DEVICES[name].memory
        marks.append(Rule(memory / GB, label=f"{name}, {memory / GiB:.3g} GiB", style=style))
    ticks = tuple((at, f"{at:,g}") for at in (0.1, 1, 10, 100, 1000))
    axis = Axis("Gigabytes (each tick is ten times the last)", 0.02, 2000, 10, ticks)
    alt = f"A bar of {in_bytes(size)} of weights, against the memory of three GPUs."
    working = f"{billions:g} billion × {bits:g} bits ÷ 8 = "
    words = html.paragraph(working, html.strong(in_bytes(size)))
    return Chart(Panel(axis, _NO_AXIS, marks), alt=alt, height=150), words


def does_it_fit() -> Explorer:
    return Explorer(
        "Does it fit?",
        draw_does_it_fit,
        model=Choice("Model", MODELS, "Llama-3-8B"),
        precision=Choice("Weights in", {each.name: each for each in PRECISIONS}, "BF16"),
        cache=Choice("Cache in", {each.name: each for each in (FP16, E4M3)}),
        device=Choice("Device", DEVICES, "RTX 4090"),
        context=_context(4096),
        batch=Slider("Batch", (*range(1, 33), 48, 64, 128, 256), 1),
        headroom=Slider("Headroom", range(0, 31, 5), 10, "{}%".format),
    )


def draw_does_it_fit(
    model: Model,
    precision: Storage,
    cache: FloatFormat,
    context: int,
    batch: int,
    device: Device,
    headroom: int,
) -> tuple[Chart, Markup]:
    setup = Setup(device, context, batch, device.memory * headroom // 100, cache)
    plan = budget(model, precision, setup)
    by_part = zip(model.parts, part_sizes(model, precision), strict=True)
    linear = sum(size for part, size in by_part if part.role == "linear")
    pieces = {
        "layers' matrices": (linear, BLUE),
        "embeddings, norms": (plan.weights - linear, GREEN),
        "KV cache": (plan.kv_cache or 0, ORANGE),
        "headroom": (plan.setup.reserved, GREY),
    }
    edge, start = 2 * device.memory / GB, 0.0
    marks: list[Mark] = []
    for label, (size, style) in pieces.items():
        end = min(start + size / GB, edge)
        marks.append(Bars(start, end, 0.25, 0.75, label=label, style=style))
        start = end
    marks.append(Rule(device.memory / GB, label="capacity", style=BLACK))

    verdict = f"It fits, with {in_bytes(plan.spare)} to spare."
    if plan.spare < 0:
        verdict = f"It does not fit: it is {in_bytes(-plan.spare)} over."
    notes = f" It needs {in_bytes(plan.total)}, and the device has {in_bytes(device.memory)}."
    if plan.total > edge * GB:
        notes += " The bar runs off the chart."
    notes += _context_notes(model, context)
    sizes = "; ".join(f"{label} {in_bytes(size)}" for label, (size, _) in pieces.items())
    words = html.paragraph(html.strong(verdict), notes) + html.paragraph(f"In the bar: {sizes}.")
    alt = f"A stacked bar of {sizes}. {verdict}"
    return Chart(Panel(Axis("Gigabytes", 0, edge), _NO_AXIS, marks), alt=alt, height=150), words


def _context_notes(model: Model, context: int) -> str:
    attention, notes = model.attention, ""
    if attention and attention.windowed_layers and context > attention.window:
        notes += f" Its sliding window keeps only the last {attention.window:,} tokens."
    if attention and context > attention.max_context:
        notes += f" This model is only meant for {attention.max_context:,} tokens."
    return notes


def speed() -> Explorer:
    return Explorer(
        "The speed limit on one H100",
        draw_speed,
        model=Choice("Model", {n: MODELS[n] for n in ("Llama-3-8B", "Llama-2-7B", "Llama-3-70B")}),
        context=_context(128),
        batch=Slider("Batch", BATCHES, 1, "{:,}".format),
    )


def draw_speed(model: Model, context: int, batch: int) -> tuple[Chart, Markup]:
    marks: list[Mark] = [Rule(batch, style=GREY)]
    rows = []
    for style, name in enumerate(ON_AN_H100):
        rates = [step_limit(model, name, context, each)[0] for each in BATCHES]
        rate, limit = step_limit(model, name, context, batch)
        marks += [Line(BATCHES, rates, label=name, style=style), Points(batch, rate, style=style)]
        numbers = ["-", "-"] if np.isnan(rate) else map(three_digits, (rate, rate / batch))
        rows.append([name, *numbers, limit])
    if all(np.isnan(step_limit(model, name, context, 1)[0]) for name in ON_AN_H100):
        marks.append(Text(45, 2500, "Not even one sequence fits"))
    batches = tuple((each, f"{each:,}") for each in BATCHES)
    x = Axis("Sequences in the batch (a line ends where memory runs out)", 0.8, 2600, 2, batches)
    y = Axis(
        "Tokens a second, in all", 20, 3e5, 10, tuple((10**n, f"{10**n:,}") for n in range(2, 6))
    )
    alt = (
        f"The most tokens a second of {model.name} against batch size, for BF16, FP8 and int4 "
        "weights. Each line climbs, then flattens or runs out of memory."
    )
    table = html.table(["Weights", "Tokens a second", "For each sequence", "Limited by"], rows)
    return Chart(Panel(x, y, marks), alt=alt), table


@lru_cache(maxsize=4096)
def step_limit(model: Model, name: str, context: int, batch: int) -> tuple[float, str]:
    """The most tokens a second on an H100, and what sets that limit. NaN if it does not fit."""
    precision, operations_per_second = ON_AN_H100[name]
    plan = budget(model, precision, Setup(H100, context, batch))
    if plan.spare < 0 or plan.tokens_per_second is None:
        return np.nan, "does not fit"
    by_arithmetic = operations_per_second / (2 * sum(p.parameters * p.used for p in model.parts))
    if by_arithmetic < plan.tokens_per_second:
        return by_arithmetic, "arithmetic"
    mostly_cache = 2 * (plan.kv_cache or 0) > (plan.read_per_step or 0)
    return plan.tokens_per_second, f"reading, mostly the {'cache' if mostly_cache else 'weights'}"


def _context(start: int) -> Slider:
    return Slider("Context", CONTEXTS, start, "{:,} tokens".format)
