"""Lesson 14's explorers: two faults to corner, and some repairs to put on trial."""

from collections.abc import Callable
from functools import partial

import numpy as np
from markupsafe import Markup

from floatlab.arithmetic import Arithmetic
from floatlab.casting import Floats, round_to
from floatlab.explorers.controls import Choice, Slider, Toggle, format_choice
from floatlab.explorers.explorer import Explorer
from floatlab.explorers.overflow_underflow import Stages, stage_by_stage
from floatlab.formats import BF16, FP16, FP32, FP64, FloatFormat
from floatlab.views import html
from floatlab.views.chart import BLUE, GREY, RED, Axis, Chart, Line, Panel, Points

WANTED = np.array([1.0, 0, 0])
FIRST_SCORES = np.arange(-120.0, 121)
OFF_THE_CHART = 135
SPEED = 0.5  # radians for each position
# Five positions in a row at each of many places, so that equal neighbours are among them.
POSITIONS = np.unique(np.geomspace(1, 8000, 70).astype(int)[:, None] + np.arange(5))


def one_token() -> Explorer:
    return Explorer(
        "The loss of one token, stage by stage",
        partial(stage_by_stage, loss_stages, FP16),
        first=Slider("Score of the right token", range(31), start=2),
    )


def loss_stages(do: Arithmetic, first: float) -> Stages:
    scores = do.store([first, 1, 0])
    yield "scores", scores
    yield "weights", (weights := do.store(np.exp(do.subtract(scores, np.max(scores)))))
    yield "shares", (shares := do.divide(weights, do.sum(weights)))
    with np.errstate(divide="ignore"):
        logs = do.store(np.log(shares))
    yield "logs", logs
    yield "terms", (terms := do.multiply(WANTED, logs) + 0.0)  # Adding 0 turns -0 into 0.
    yield "the loss", 0.0 - do.sum(terms)


@np.errstate(all="ignore")
def losses(fmt: FloatFormat = FP16, epsilon: float = 0, in_logs: bool = False) -> Floats:
    """The lesson's loss, for each of FIRST_SCORES."""
    store = partial(round_to, fmt=fmt)
    scores = np.stack(np.broadcast_arrays(FIRST_SCORES, 1.0, 0.0), axis=1)
    shifted = store(scores - scores.max(axis=1, keepdims=True))
    weights = np.asarray(store(np.exp(shifted)))
    totals = store(weights.sum(axis=1, keepdims=True))
    if in_logs:
        logs = store(shifted - store(np.log(totals)))
    else:
        logs = store(np.log(store(store(weights / totals) + store(epsilon))))
    return np.asarray(-(WANTED * logs).sum(axis=1))


REPAIRS: dict[str, Callable[[], Floats]] = {
    "none": losses,
    "nan_to_num on the loss": lambda: np.nan_to_num(losses(), posinf=FP16.max),
    "add 1e-8 before the log": partial(losses, epsilon=1e-8),
    "add 1e-7 before the log": partial(losses, epsilon=1e-7),
    "add 1e-3 before the log": partial(losses, epsilon=1e-3),
    "everything in FP32": partial(losses, FP32),
    "stay in logarithms": partial(losses, in_logs=True),
}


def repairs_on_trial() -> Explorer:
    return Explorer("Repairs on trial", repair_against_the_truth, repair=Choice("Repair", REPAIRS))


def repair_against_the_truth(repair: Callable[[], Floats]) -> tuple[Chart, Markup]:
    got, truth = repair(), losses(FP64)
    shown, right = got < OFF_THE_CHART, np.isclose(got, truth, rtol=0.01, atol=0.01)
    lost = FIRST_SCORES[~shown][::3]
    marks = [
        Line(FIRST_SCORES, truth, width=4, label="the true loss", style=GREY),
        Line(FIRST_SCORES, np.where(shown, got, np.nan), label="the program's loss", style=BLUE),
        Points(lost, OFF_THE_CHART + 0 * lost, "x", 5, label="NaN, inf or huge", style=RED),
    ]
    words = (
        f"Of {len(got)} scores, {right.sum()} give the right loss, "
        f"{(~np.isfinite(got)).sum()} give inf or NaN, and "
        f"{(np.isfinite(got) & ~right).sum()} give a number that is wrong. "
        f"At a score of −40 the loss should be {truth[80]:.1f}, and is {got[80]:.1f}."
    ).replace("is nan", "is NaN")
    panel = Panel(Axis("score of the right token", -125, 125), Axis("loss", -6, 145), marks)
    return Chart(panel, alt=f"The loss against the score. {words}"), html.paragraph(words)


def along_the_text() -> Explorer:
    return Explorer(
        "Two neighbours, further and further into a text",
        neighbours_score,
        fmt=format_choice(BF16, FP16, FP32),
        divisor=Slider("Divide positions by", [1, 4, 16, 64, 256], start=1),
        narrow_angles=Toggle("Store the angles in BF16"),
    )


def neighbours_score(fmt: FloatFormat, divisor: int, narrow_angles: bool) -> tuple[Chart, Markup]:
    """Positions are divided, stored in `fmt`, and multiplied back."""
    everywhere = np.arange(POSITIONS[-1] + 2)
    angles = round_to(everywhere / divisor, fmt) * divisor * SPEED
    scores = np.cos(np.diff(round_to(angles, BF16) if narrow_angles else angles))
    truth = np.cos(SPEED)
    wrong = np.flatnonzero(np.abs(scores - truth) > 0.02)
    words = f"Every score should be {truth:.2f}. " + (
        f"The first wrong one is between positions {wrong[0]} and {wrong[0] + 1}."
        if len(wrong)
        else "All of them are."
    )
    marks = [
        Line([1, POSITIONS[-1]], truth, width=4, label="the true score", style=GREY),
        Points(POSITIONS, scores[POSITIONS], size=4, label="the program's score", style=BLUE),
    ]
    ticks = tuple((float(4**k), str(4**k)) for k in range(7))
    panel = Panel(Axis("position", 0.8, 10_000, 2, ticks), Axis("score", -1.1, 1.1), marks)
    return Chart(panel, alt=f"Neighbours' score against position. {words}"), html.paragraph(words)
