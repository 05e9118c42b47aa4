"""Lesson 7's explorers: every FP8 code, a tensor under a scale, and delayed scaling."""

import math
from functools import cache

import numpy as np
from markupsafe import Markup

from floatlab.casting import Floats, decode, round_to, split_fields
from floatlab.explorers.controls import Choice, Slider, format_choice
from floatlab.explorers.explorer import Explorer
from floatlab.formats import E4M3, E4M3FNUZ, E5M2, E5M2FNUZ, FloatFormat
from floatlab.quantization import relative_error
from floatlab.scaling.fp8 import DelayedScaling
from floatlab.views import html
from floatlab.views.chart import (
    BLACK,
    BLUE,
    GREY,
    RED,
    Axis,
    Bars,
    Chart,
    Line,
    Panel,
    Points,
)
from floatlab.views.magnitudes import Magnitudes, range_bands
from floatlab.views.quantized import TENSORS, plain_ticks, tensor_named
from floatlab.views.text import number, power

SCALE_EXPONENTS = range(-24, 17)
SPIKE_STEP = 40
_CODE_STYLE = Markup(
    "<style>.floatlab .fl-codes .fl-scroll :is(th, td) { padding: 0 0.5em; text-align: right }"
    " .fl-codes mark { background: #56b4e955; color: inherit; outline: 2px solid }</style>"
)


def every_code() -> Explorer:
    return Explorer(
        "All 256 codes",
        code_table,
        fmt=format_choice(E4M3, E5M2, E4M3FNUZ, E5M2FNUZ),
        code=Slider("Code", range(256), 0x77, "0x{:02X}".format),
    )


def code_table(fmt: FloatFormat, code: int) -> Markup:
    """One code of an 8-bit format taken apart, among all the others that have its sign."""
    cells, half = list(_code_cells(fmt)), code & 0x80
    cells[code] = Markup("<mark>{}</mark>").format(cells[code])
    rows = [[f"0x{first:02X}", *cells[first : first + 8]] for first in range(half, half + 128, 8)]
    table = html.table(["Code", *(f"+{column}" for column in range(8))], rows)
    return html.join(
        [
            _CODE_STYLE,
            html.paragraph(f"0x{code:02X} is ", html.bit_strip(code, fmt), _reading(code, fmt)),
            Markup('<div class="fl-codes">{}</div>').format(table),
            html.paragraph(
                f"Slide {'below' if half else 'up to'} 0x80 for the other sign. Subnormals are in "
                "italics, and fractions are rounded to three digits."
            ),
        ]
    )


@cache
def _code_cells(fmt: FloatFormat) -> tuple[str, ...]:
    cells: list[str] = []
    for value in decode(np.arange(256), fmt).tolist():
        text = f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
        if not math.isfinite(value):
            cells.append(html.strong(number(value)))
        elif 0 < abs(value) < fmt.smallest_normal:
            cells.append(Markup("<em>{}</em>").format(text))
        else:
            cells.append(text)
    return tuple(cells)


def _reading(code: int, fmt: FloatFormat) -> str:
    value = decode(code, fmt)
    if not math.isfinite(value):
        return f", which is set aside for {number(value)}."
    sign, exponent, fraction = split_fields(code, fmt)
    significand = f"{'-' * sign}({int(exponent > 0)} + {fraction}/{2**fmt.fraction_bits})"
    return f" = {significand} × {power(max(exponent, 1) - fmt.bias)} = {number(value)}"


def scale_slider() -> Explorer:
    return Explorer(
        "A real tensor under a scale",
        under_a_scale,
        tensor=Choice("Tensor", {name: name for name in TENSORS}, "q_proj weights"),
        fmt=format_choice(E4M3, E5M2),
        exponent=Slider("Scale", SCALE_EXPONENTS, 0, power),
    )


def under_a_scale(tensor: str, fmt: FloatFormat, exponent: int) -> tuple[Chart, Markup]:
    """Where a tensor lands in the format's range once divided by 2^exponent, and at what cost."""
    magnitudes, errors = _magnitudes(tensor), _error_curve(tensor, fmt)
    error = errors[SCALE_EXPONENTS.index(exponent)]
    across = Axis("Magnitude after dividing by the scale", 2.0**-24, 2.0**24, log=2)
    left, right = magnitudes.edges / 2.0**exponent
    landing = Panel(
        across,
        Axis("Count (log axis)", 0.5, 1e5, log=10),
        [*range_bands(fmt, across), Bars(left, right, 0.5, magnitudes.counts)],
    )
    cost = Panel(
        Axis("Scale", 2.0 ** SCALE_EXPONENTS[0] / 2, 2.0 ** SCALE_EXPONENTS[-1] * 2, log=2),
        Axis("Relative error (%)", 0.7, 150, log=10, ticks=plain_ticks([1, 3, 10, 30, 100])),
        [
            Line(2.0 ** np.array(SCALE_EXPONENTS), errors, style=GREY),
            Points(2.0**exponent, error, style=BLACK, marker="o", size=8, label="this scale"),
        ],
    )
    fates = magnitudes.fates(fmt, 2.0**-exponent)
    words = (
        f"Relative error: {error:.2f}%. Of {sum(fates):,} values, {fates.overflowed:,} overflow "
        f"and are clipped, {fates.subnormal:,} are subnormal and {fates.zero:,} become zero."
    )
    alt = (
        f"A histogram of the {tensor} against the range of {fmt.name}, and error by scale. {words}"
    )
    return Chart(landing, cost, alt=alt, height=380), html.paragraph(words)


@cache
def _magnitudes(tensor: str) -> Magnitudes:
    return Magnitudes(tensor_named(tensor))


@cache
def _error_curve(tensor: str, fmt: FloatFormat) -> list[float]:
    # A BF16 tensor holds only a few thousand different magnitudes, so each is rounded once.
    sizes, counts = np.unique(_magnitudes(tensor).sizes, return_counts=True)
    weight = np.sqrt(counts)
    return [
        100 * relative_error(weight * round_to(sizes / s, fmt, saturate=True) * s, weight * sizes)
        for s in 2.0 ** np.array(SCALE_EXPONENTS)
    ]


def delayed_scaling() -> Explorer:
    return Explorer(
        "Delayed scaling meets a spike",
        meeting_a_spike,
        history_length=Slider("History length", [1, 2, 4, 8, 16, 32, 64, 1024], 1),
        margin=Slider("Margin", range(7), 0),
    )


def meeting_a_spike(history_length: int, margin: int) -> tuple[Chart, Markup]:
    """Delayed scaling in E4M3 over real activations, one token a training step."""
    amaxes, ceilings, errors = delayed_run(history_length, margin)
    steps = np.arange(amaxes.size)
    clipped = amaxes > ceilings * (1 + 1e-6)  # float32 rounding of the scale is not clipping
    time = Axis("Training step", -1, amaxes.size)
    above = Panel(
        time,
        Axis("Magnitude", 0.2, 3e5, log=10),
        [
            Line(steps - 0.5, ceilings, steps=True, style=GREY, label="ceiling: 448 × scale"),
            Points(steps[~clipped], amaxes[~clipped], size=3, label="amax that fits"),
            Points(
                steps[clipped], amaxes[clipped], size=5, style=RED, label="amax that is clipped"
            ),
        ],
    )
    below = Panel(
        time,
        Axis("Relative error (%)", 1, 150, log=10, ticks=plain_ticks([1, 3, 10, 30, 100])),
        [Line(steps, errors, style=BLUE, width=1.2)],
    )
    words = (
        f"Clipped training steps: {clipped.sum()} of {steps.size}. Error at the spike: "
        f"{errors[SPIKE_STEP]:.0f}%. Mean error before it: {errors[:SPIKE_STEP].mean():.1f}%, "
        f"and after it: {errors[SPIKE_STEP + 1 :].mean():.1f}%."
    )
    alt = f"Each tensor's amax against the ceiling that earlier ones set, and its error. {words}"
    return Chart(above, below, alt=alt, height=380), html.paragraph(words)


@cache
def delayed_run(history_length: int, margin: int) -> tuple[Floats, Floats, Floats]:
    """For each step: its amax, the most that its scale could hold, and its error in percent."""
    tokens, scaler, scales = replayed_tokens(), DelayedScaling(E4M3, history_length, margin), []
    amaxes = np.abs(tokens).max(axis=1)
    for amax in amaxes.tolist():
        scales.append(scaler.scale)
        scaler.update(amax)
    # The scales depend on the amaxes alone, so all the steps can be cast at once.
    column = np.array(scales, np.float32)[:, None]
    misses = round_to(tokens / column, E4M3, saturate=True) * column - tokens
    errors = np.linalg.norm(misses, axis=1) / np.linalg.norm(tokens, axis=1)
    return amaxes, E4M3.max * np.array(scales), 100 * errors


@cache
def replayed_tokens() -> Floats:
    """The down_proj activations as a run of steps: the ordinary tokens twice, and token 0 once."""
    tokens = tensor_named("down_proj activations")
    return np.insert(np.vstack([tokens[1:], tokens[1:]]), SPIKE_STEP, tokens[0], axis=0)
