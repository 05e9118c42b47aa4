"""The exercises of lesson 13, on PyTorch.

An answer runs in torch, inside a harness. Each reference and mistake here says in NumPy what the
harness would see, and its `fault` names the one thing that a mistake does differently.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from floatlab.casting import Floats, round_to
from floatlab.checks.calls import Arguments
from floatlab.checks.compare import Comparison, same_values
from floatlab.checks.exercise import Cases, Exercise, Mistake, Question, Trait
from floatlab.checks.personal import Draw
from floatlab.checks.shortcuts import Rules
from floatlab.checks.torch_cases import (
    CLAMP,
    DTYPES,
    NOTHING,
    RELU,
    Source,
    TrainingModel,
    backwards,
    batch,
    batch_list,
    dtype,
    format_of,
    gradients,
    outputs,
    sequential,
    tensor,
    training_setup,
    twice,
)
from floatlab.formats import BF16, E4M3, E5M2, FP16, FP32, FloatFormat
from floatlab.scaling.loss import DynamicScaler

ASSIGNMENT = "13_pytorch"

HARNESS = "floatlab.checks.torch_harness"
TORCH = Rules(forbid=(), packages=["torch"])
Seen = dict[str, Any]


def _faults(reference: Callable[..., Any], hints: dict[str, str]) -> list[Mistake]:
    return [Mistake(name, partial(reference, fault=name), hint) for name, hint in hints.items()]


def count_lost(x: Source, dtype: Source, *, fault: str = "") -> tuple[int, int]:
    values, fmt = x.value, dtype.value
    stored = round_to(values, fmt, saturate=fmt == E4M3)
    zeroed, large = (stored == 0) & (values != 0), np.abs(values) > fmt.max
    match fault:
        case "zeros counted as lost":
            zeroed = stored == 0
        case "subnormals counted as lost":
            zeroed = (np.abs(values) < fmt.smallest_normal) & (values != 0)
        case "looking for infinity":
            large = np.isinf(stored)
        case "negative values missed":
            large = values > fmt.max
    return int(zeroed.sum()), int(large.sum())


def _lost_cases(rng: np.random.Generator) -> Cases:
    cases: list[tuple[Any, FloatFormat]]
    cases = [([1e-8, 1e-6, 1, 1e5], FP16), ([0, 1e-9], FP16), ([-1e6, -1e-9, 2], FP16)]
    cases += [([300, 500], E4M3), ([1e-8, 1e5, 3.4e38], BF16), ([[1e-9, 1], [1e9, 1e-9]], FP16)]
    for fmt in (FP16, E4M3, E5M2):
        tiny = fmt.smallest_subnormal
        cases += [([tiny / 2, tiny * 0.75, tiny], fmt), ([fmt.max, fmt.max + 1], fmt)]
        cases += [(rng.choice([-3, 3], 5) * 2.0 ** rng.integers(-30, 20, 5), fmt)]
    return {"all": [(tensor(x, requires_grad=True), dtype(fmt)) for x, fmt in cases]}


COUNT_LOST = Exercise(
    name="count_lost",
    reference=count_lost,
    harness=f"{HARNESS}:result",
    cases=_lost_cases,
    rules=TORCH,
    results={
        "count of small values": "It counts those that are not zero, and are zero once cast.",
        "count of large values": "It counts those whose magnitude is above `finfo(dtype).max`.",
    },
    mistakes=_faults(
        count_lost,
        {
            "zeros counted as lost": "A value that was zero already has lost nothing. Join two "
            "tests with `&`: zero after the cast, and not zero before it.",
            "subnormals counted as lost": "`finfo.tiny` is the smallest normal value, and there "
            "are subnormals below it. Do the cast, and see which values come out as zero.",
            "looking for infinity": "A value that is too large need not become infinite: E4M3 "
            "has no infinity at all. Compare the original with `torch.finfo(dtype).max`.",
            "negative values missed": "A large negative value does not fit either. Take "
            "`x.abs()` before you compare.",
        },
    ),
    hints=[
        "`x.to(dtype).float()` is what the dtype keeps of each value, in a type that you can "
        "compute with.",
        "A comparison gives a tensor of True and False, and `.sum().item()` counts the Trues. "
        "For the large values you need no cast, only `torch.finfo(dtype).max`.",
    ],
)


def to_fp8(x: Source, dtype: Source, *, fault: str = "") -> tuple[Seen, float]:
    values, fmt = x.value, dtype.value
    peak = values.max() if fault == "max for amax" else np.abs(values).max()
    scale = peak / (E4M3.max if fault == "448 typed in" else fmt.max)
    if fault == "the scale in the tensor's own dtype":
        scale = np.float64(round_to(scale, format_of(x)))
    if peak == 0 and fault != "a scale of zero":
        scale = 1.0
    stored = round_to(values / scale, fmt, saturate=fmt == E4M3)
    kind = DTYPES[FP32 if fault == "widened again" else fmt]
    returned = 1 / scale if fault == "the multiplier returned" else scale
    return {"dtype": kind, "values": stored.tolist()}, returned


def _fp8_cases(rng: np.random.Generator) -> Cases:
    """Each amax is 7 times a power of two, as both formats' maxima are, so no scale rounds."""
    cases: list[tuple[Any, FloatFormat]]
    cases = [([7, 1, -0.5], FP32), ([1, -14], FP32), ([0, 0], FP32), ([[896, 1], [2, 3]], FP32)]
    cases += [([7 * 2.0**-20, 2.0**-20], FP16), ([7 * 2.0**-23, -(2.0**-22)], FP16)]
    for fmt in (FP32, BF16):  # An odd number from 129 to 255 is never near a tie.
        odd = (2 * rng.integers(64, 128, 3) + 1) * rng.choice([-1, 1], 3)
        cases.append((np.append(odd, 448) * 2.0 ** rng.integers(-6, 4), fmt))
    return {"all": [(tensor(x, fmt), dtype(into)) for into in (E4M3, E5M2) for x, fmt in cases]}


TO_FP8 = Exercise(
    name="to_fp8",
    reference=to_fp8,
    harness=f"{HARNESS}:result_with_dtype",
    cases=_fp8_cases,
    compare=Comparison(relative=1e-6),
    rules=TORCH,
    results={
        "tensor": "It is `x` divided by the scale, in FP32, and then cast to `dtype`.",
        "scale": "It is the amax over the dtype's largest value, or 1 if the amax is 0.",
    },
    traits=[
        Trait(
            "`x` is FP16",
            lambda x, dtype: format_of(x) == FP16,
            "The scale can be too small for FP16. Widen with `x.float()` before anything else.",
        )
    ],
    mistakes=_faults(
        to_fp8,
        {
            "max for amax": "The value of largest magnitude may be negative. Use `x.abs().max()`.",
            "448 typed in": "448 is right only for E4M3. Ask `torch.finfo(dtype).max`.",
            "the scale in the tensor's own dtype": "An FP16 tensor divided by a Python number is "
            "still FP16, where this scale underflows. Start with `x = x.float()`.",
            "a scale of zero": "An all-zero tensor has an amax of 0, and 0 / 0 is NaN. Give it "
            "a scale of 1.",
            "widened again": "The values are right, but they take four bytes each. Return the "
            "tensor as `.to(dtype)` leaves it.",
            "the multiplier returned": "That is what `x` is multiplied by on its way in. Return "
            "the scale that brings it back: the amax over the dtype's largest value.",
        },
    ),
    hints=[
        "The scale is the amax, `x.abs().max()`, divided by `torch.finfo(dtype).max`.",
        "Widen `x` to FP32, find the scale, and return `(x / scale).to(dtype), scale`. An amax "
        "of 0 needs an `if`.",
    ],
)

# Honest answers round to FP16 at different moments. Each mistake is off by much more than this.
TRAINED_ALIKE = Comparison(relative=0.01, absolute=0.01)
SPIKE = 1e6  # A target whose gradient overflows FP16 at every scale that these cases reach.

FORMAT_UNDER = {"no autocast": FP32, "autocast to BF16": BF16}
UPDATE_FAULTS = {
    "no autocast": 'The model ran in FP32. Call it inside `with torch.autocast("cpu", '
    'dtype=torch.float16):`. An autocast for "cuda" does nothing to a model on the CPU.',
    "autocast to BF16": "The model ran in BF16, which is autocast's default on a CPU. Give it "
    "`dtype=torch.float16`.",
    "each weight clipped by itself": "That changes the gradient's direction. Call "
    "`nn.utils.clip_grad_norm_` once, on all of `model.parameters()`, and it shrinks every "
    "weight's gradient by the same factor.",
    "clipping before unscaling": "The gradients still carry the scale when you clip them, so "
    "they end up far too small. Call `scaler.unscale_(optimizer)` first.",
    "never clipped": "The update uses the gradient at its full length. Call "
    "`nn.utils.clip_grad_norm_(model.parameters(), max_norm)` between unscaling and the step.",
    "stepping on overflow": "`optimizer.step()` takes every step, even with an infinite gradient. "
    "`scaler.step(optimizer)` is the one that skips it.",
    "the gradients never cleared": "`backward` adds to the gradients that are there already. "
    "Call `optimizer.zero_grad()` once for each update, even one that was skipped.",
    "the scaler never updated": "The scaler is still waiting for the last update to end. Call "
    "`scaler.update()` after each `scaler.step(optimizer)`.",
}
# What torch says.
UNSCALED_AFTER_STEP = "unscale_() is being called after step()."
UNSCALED_TWICE = "unscale_() has already been called on this optimizer since the last update()."


def _update(run: TrainingModel, max_norm: float, fault: str) -> bool:
    """Unscale, clip, step or skip, adjust the scale and clear. True if the step was skipped."""
    if fault == "clipping before unscaling":
        run.clip(max_norm)
    overflowed = run.unscale()
    if fault == "each weight clipped by itself":
        run.gradient = run.gradient.clip(-max_norm, max_norm)
    elif fault != "never clipped":
        run.clip(max_norm)
    if not overflowed or fault == "stepping on overflow":
        run.step()
    run.scaler = run.scaler.after(overflowed)
    if fault != "the gradients never cleared":
        run.gradient[:] = 0
    return overflowed


def train_step(
    model: Source,
    optimizer: Source,
    scaler: Source,
    inputs: Source,
    targets: Source,
    max_norm: float,
    *,
    fault: str = "",
) -> Seen:
    if fault == "the scaler never updated":
        raise RuntimeError(UNSCALED_AFTER_STEP)
    run, losses = TrainingModel(model, optimizer, scaler, FORMAT_UNDER.get(fault, FP16)), []
    for _ in range(2):
        share = 1 / run.scaler.scale if fault == "the scaled loss thrown away" else 1
        loss = run.backward(inputs.value, targets.value, share, run.weights)
        losses.append(round(loss, 4) * (run.scaler.scale if fault == "the scaled loss" else 1))
        _update(run, max_norm, fault)
    return run.seen(losses)


def _drawn_rows(rng: np.random.Generator, count: int) -> list[list[float]]:
    return (rng.choice([-2.0, -1.0, 1.0, 2.0], (count, 3)) * [0.5, 0.5, 2]).tolist()  # type: ignore[no-any-return]


def _step_cases(rng: np.random.Generator) -> Cases:
    def case(rows: Sequence[Sequence[float]], scale: float, max_norm: float) -> Arguments:
        return *training_setup([1.0, 2.0], scale), *batch(rows), max_norm

    usual = [[1, 0, 4], [0, 1, -2]]  # Its first gradient is (-3, 4).
    ordinary = [case(usual, 1024, 100.0), case(usual, 1024, 1.0), case(usual, 1, 100.0)]
    ordinary += [case(usual, 2, 2.0)]
    ordinary += [case(_drawn_rows(rng, 2), 64, limit) for limit in (1.0, 2.0, 100.0)]
    # Both calls overflow at 2^20. At 20,000 the first does, and the second fits with room to spare.
    overflow = [case(usual, scale, limit) for scale in (20000, 2**20) for limit in (1.0, 100.0)]
    return {"ordinary": ordinary, "overflow": [*overflow, case([[1, 1, SPIKE]], 64, 1.0)]}


TRAIN_STEP = Exercise(
    name="train_step",
    reference=train_step,
    harness=f"{HARNESS}:trained_twice",
    cases=_step_cases,
    compare=TRAINED_ALIKE,
    rules=TORCH,
    mistakes=_faults(
        train_step,
        UPDATE_FAULTS
        | {
            "the scaled loss thrown away": "`scaler.scale(loss)` leaves `loss` as it is, and gives "
            "you the product. Call `backward` on that.",
            "the scaled loss": "The loss that you return has the scale in it. Keep `loss` as it "
            "is, and write `scaler.scale(loss).backward()` without storing the product.",
        },
    ),
    hints=[
        "The order is lesson 5's: forward, scale, backward, unscale, clip, step or skip, adjust "
        "the scale, and clear the gradients.",
        "Start from the body of the lesson's `train` loop. Between `backward` and `scaler.step`, "
        "add `scaler.unscale_(optimizer)` and then `nn.utils.clip_grad_norm_`.",
    ],
)


def train_epoch(
    model: Source,
    optimizer: Source,
    scaler: Source,
    batches: Source,
    per_update: int,
    max_norm: float,
    *,
    fault: str = "",
) -> Seen:
    run, skipped = TrainingModel(model, optimizer, scaler, FORMAT_UNDER.get(fault, FP16)), 0
    first_weights = run.weights
    for start in range(0, len(batches.value), per_update):
        group, before = batches.value[start : start + per_update], run.scaler.scale
        if fault == "the short group dropped" and len(group) < per_update:
            break
        parts = {"a sum for a mean": 1, "the short group made small": per_update}.get(fault)
        for place, (inputs, targets) in enumerate(group):
            if fault == "cleared for every batch":
                run.gradient[:] = 0
            weights = first_weights if fault == "one autocast for the whole loop" else run.weights
            run.backward(inputs, targets, 1 / (parts or len(group)), weights)
            if fault == "unscaled for every batch" and place:
                raise RuntimeError(UNSCALED_TWICE)
        if fault == "the scaler never updated" and start:
            raise RuntimeError(UNSCALED_AFTER_STEP)
        overflowed = _update(run, max_norm, fault)
        skipped += {
            "growth taken for a skip": run.scaler.scale != before,
            "the good updates counted": not overflowed,
        }.get(fault, overflowed)
    return run.seen(skipped)


def _epoch_cases(rng: np.random.Generator) -> Cases:
    def case(rows: list[Any], per_update: int, max_norm: float, scale: float = 64) -> Arguments:
        return *training_setup([1.0, 2.0], scale), batch_list(rows), per_update, max_norm

    a, b, c, spike = [1, 0, 4], [0, 1, -2], [1, 1, -1], [1, 1, SPIKE]
    groups = [case([a, b], 2, 100.0), case([a, b], 2, 1.0), case([a, b, c, a], 2, 100.0, 1)]
    groups += [case([c, a, b, c], 1, 2.0), case([a, b, c] * 2, 3, 100.0), case([], 2, 1.0)]
    groups += [case([[a, b], [c, a]], 2, 100.0)]
    overflow = [case([a, spike], 2, 1.0), case([spike, a, b, c], 2, 100.0)]
    overflow += [case([a, b, c, spike, b], 1, 1.0), case([spike, spike, a, spike, b, c], 2, 100.0)]
    overflow += [case([a, b, c, a, spike, b, b, a], 2, 100.0), case([a, b, c, a], 2, 1.0)]
    # Only one weight's gradient overflows.
    overflow += [case([row, a], 1, 1.0, 1) for row in ([1000, 1, 0], [1, 1000, 0])]
    short = [case([a], 2, 100.0), case([a, b, c], 2, 100.0), case([a, b, c, b, a], 3, 100.0, 1)]
    short += [case([a, b, spike], 2, 1.0), case([spike, b, c], 2, 1.0), case([a, b, c], 2, 1.0)]
    return {
        "groups": [*groups, case(_drawn_rows(rng, 4), 2, 2.0)],
        "overflow": overflow,
        "short group": [*short, case(_drawn_rows(rng, 5), 3, 100.0)],
    }


TRAIN_EPOCH = Exercise(
    name="train_epoch",
    reference=train_epoch,
    harness=f"{HARNESS}:trained",
    cases=_epoch_cases,
    compare=TRAINED_ALIKE,
    rules=TORCH,
    traits=[
        Trait(
            "an update is skipped",
            lambda *case: train_epoch(*case)["returned"],
            "The weights then stay, the scale halves, the gradients are cleared, and the count "
            "that you return grows by 1.",
        ),
        Trait(
            "the last group is short",
            lambda model, optimizer, scaler, batches, size, limit: len(batches.value) % size,
            "It gets an update too, from the mean over the batches that it has.",
        ),
    ],
    mistakes=_faults(
        train_epoch,
        UPDATE_FAULTS
        | {
            "a sum for a mean": "Gradients add up, so a group of 2 pushes twice as hard as it "
            "should. Divide each loss by the number of batches in its group.",
            "cleared for every batch": "Only the last batch of each group reaches the update. "
            "Move `optimizer.zero_grad()` out of the inner loop.",
            "unscaled for every batch": "The next batch would add a scaled gradient to an "
            "unscaled one, so torch refuses. Unscale once, after the group's last batch.",
            "one autocast for the whole loop": "Autocast keeps its FP16 copy of the weights until "
            "its `with` ends, so your model never sees an update. Put only the forward pass and "
            "the loss inside it.",
            "growth taken for a skip": "The scale also changes when it grows. An update was "
            "skipped only if the scale is smaller than before.",
            "the good updates counted": "That is the number of updates that were made. Count those "
            "after which the scale is smaller than before.",
            "the short group dropped": "The batches that are left over at the end never reach an "
            "update. Slice with `batches[start : start + per_update]`, and update after each.",
            "the short group made small": "The last group has fewer than `per_update` batches. "
            "Divide its losses by its own length.",
        },
    ),
    hints=[
        "Use two loops: the outer over `range(0, len(batches), per_update)`, and the inner over "
        "that slice of `batches`.",
        "The inner loop does the forward and backward passes, with the loss divided by the "
        "slice's length. Everything from `unscale_` on happens once, after it.",
        "`scaler.step` does not tell you whether it skipped. Compare `scaler.get_scale()` before "
        "and after `scaler.update()`.",
    ],
)


def _draw_log(draw: Draw) -> dict[str, Any]:
    per_update, interval = draw.choice([4, 6, 8]), draw.integer(3, 6) * 10
    first, second = draw.integer(1, 8), draw.integer(interval + 10, 2 * interval + 20)
    updates = second + draw.integer(2, 4) * interval + draw.integer(2, interval - 2)
    bad = [first * per_update + 1, first * per_update + 3, second * per_update + draw.integer(0, 3)]
    return {
        "batches": updates * per_update,
        "per_update": per_update,
        "growth_interval": interval,
        "bad_batches": bad,
    }


def _log(batches: int, per_update: int, interval: int, bad: list[int]) -> tuple[int, float]:
    skipped, scaler = {each // per_update for each in bad}, DynamicScaler(65536, interval)
    for update in range(batches // per_update):
        scaler = scaler.after(update in skipped)
    return batches // per_update - len(skipped), scaler.scale


def _a_skip_for_each_batch(
    batches: int, per_update: int, interval: int, bad: list[int]
) -> tuple[int, float]:
    updates, scale = _log(batches, per_update, interval, bad)
    return updates - 1, scale / 2


MY_SCALER_LOG = Question(
    name="my_scaler_log",
    reference=_log,
    draw=_draw_log,
    compare=same_values,
    text=lambda batches, per_update, growth_interval, bad_batches: (
        f"Your epoch has {batches} batches, with {per_update} for each update. The scale starts "
        f"at 65536, and the growth interval is {growth_interval}. Counting from 0, batches "
        "{}, {} and {} overflow, and no others do. ".format(*bad_batches)
        + "How many times do the weights change, and what is the scale at the end?"
    ),
    mistakes=[
        Mistake(
            "a skip for each bad batch",
            _a_skip_for_each_batch,
            "The scaler looks once for each group. Two bad batches in one group cost one update "
            "and one halving.",
        ),
        Mistake(
            "the streak counted in batches",
            lambda batches, size, interval, bad: (
                _log(batches, size, interval, bad)[0],
                _log(batches, 1, interval, bad)[1],
            ),
            "The scaler counts calls of `scaler.update()`, and there is one for each group, not "
            "for each batch.",
        ),
        Mistake(
            "skipped updates counted",
            lambda batches, size, *rest: (batches // size, _log(batches, size, *rest)[1]),
            "That is the number of groups. A group that overflows does not change the weights.",
        ),
    ],
    hints=[
        "Batch b belongs to group `b // per_update`. Which groups are spoilt?",
        "Now forget the batches, and follow lesson 5's rules from group to group: an overflow "
        "halves the scale and restarts the streak, and a full streak doubles it.",
    ],
)

HOOKS_LEFT = {
    "hooks left on the model": "Your hooks are still there, and will run on every later pass. Keep "
    "the handle that each `register_...` call returns, and call its `remove()` at the end."
}
READ_TOO_LATE = {
    "outputs read too late": "You keep each output and look at it after the pass. By then an "
    "in-place ReLU has written over it. Measure it inside the hook."
}
LATE_NAME = {
    "one name for every hook": "A hook reads the loop's variable when it runs, and by then that "
    "holds the last name. Make each hook in a function of its own, or give it `name=name` as a "
    "last parameter."
}
INNER_LAYERS = {
    "the inner layers never hooked": "The layers inside a container have no hooks. "
    "`named_children` stops at the first level: use `named_modules`."
}


def _watched(model: Source, x: Source, fault: str) -> list[tuple[str, Floats]]:
    """The names and outputs that an answer's hooks see, in order."""
    seen = outputs(model, x, fault in READ_TOO_LATE)
    if fault in LATE_NAME:
        return [(max(dict(seen)), values) for _, values in seen]
    return [(name, values) for name, values in seen if not (fault in INNER_LAYERS and "." in name)]


def _hooked(model: Source, returned: Any, fault: str) -> Seen:
    left = len(dict(model.value)) if fault in HOOKS_LEFT else 0
    return {"returned": NOTHING if returned is None else returned, "hooks left": left}


def first_bad_layer(model: Source, x: Source, *, fault: str = "") -> Seen:
    tests: dict[str, Callable[[Floats], Any]] = {
        "": lambda values: not np.isfinite(values).all(),
        "NaN missed": lambda values: np.isinf(values).any(),
        "infinity missed": lambda values: np.isnan(values).any(),
        "every value has to be bad": lambda values: not np.isfinite(values).any(),
    }
    is_bad = tests.get(fault, tests[""])
    bad = [name for name, values in _watched(model, x, fault) if is_bad(values)]
    if fault == "only one level down":
        bad = [name.partition(".")[0] for name in bad]
    bad = {"the last bad layer": bad[::-1], "the order of the names": sorted(bad)}.get(fault, bad)
    return _hooked(model, bad[0] if bad else None, fault)


def _drawn_model(rng: np.random.Generator, powers: tuple[int, int]) -> Source:
    a, b, c, d = (rng.choice([-1, 1], 4) * 2.0 ** rng.integers(*powers, 4)).tolist()
    return sequential(a, backwards(b, c), d)


def _bad_layer_cases(rng: np.random.Generator) -> Cases:
    models = [sequential(2, 300, 0.5), sequential(2, 3), sequential(1000, 2), sequential(1, 1, 300)]
    models += [sequential(2, math.nan, 2), sequential(300, 0, 1), sequential(300, CLAMP, 2)]
    models += [sequential(-300, RELU, 2), sequential(2, sequential(1, 300), 1)]
    models += [backwards(2, 300, 1), sequential(twice(20, 1), 1), sequential(1, -300, RELU)]
    models += [_drawn_model(rng, (0, 6)) for _ in range(3)]
    cases = [(model, tensor([1, 256], FP16)) for model in models]
    return {"all": [*cases, (sequential(2, 3), tensor([1, math.nan], FP16))]}


FIRST_BAD_LAYER = Exercise(
    name="first_bad_layer",
    reference=first_bad_layer,
    harness=f"{HARNESS}:hooked",
    cases=_bad_layer_cases,
    rules=TORCH,
    mistakes=_faults(
        first_bad_layer,
        {
            "NaN missed": "A NaN is not infinite. `torch.isfinite` is False for both.",
            "infinity missed": "An overflow gives infinity, and a NaN comes later if at all. "
            "`torch.isfinite` is False for both.",
            "every value has to be bad": "One bad value is enough. The test is "
            "`not torch.isfinite(output).all()`.",
            "only one level down": "That is a container, and the layer is inside it. "
            "`named_children` stops at the first level: use `named_modules`.",
            "the last bad layer": "An infinity spreads, so later layers are bad too. Append each "
            "name to a list, and return the first.",
            "the order of the names": "`named_modules` gives the order in which the layers were "
            "made, and a model may run them in another. Go by the order in which the hooks fire.",
        }
        | INNER_LAYERS
        | READ_TOO_LATE
        | LATE_NAME
        | HOOKS_LEFT,
    ),
    hints=[
        "Loop over `model.named_modules()`. A module is a layer if `list(module.children())` is "
        "empty. Give each layer a hook that appends its name to a list if its output is bad.",
        "`functools.partial(hook, name)` makes a hook that knows its name, from a function "
        "`hook(name, module, inputs, output)`. Keep the handles, run `model(x)`, and remove them.",
    ],
)


def output_peaks(model: Source, x: Source, *, fault: str = "") -> Seen:
    peaks: dict[str, float] = {}
    for name, values in _watched(model, x, fault):
        peak = float((values if fault == "max for amax" else np.abs(values)).max())
        earlier = -math.inf if fault == "only the last run" else peaks.get(name, -math.inf)
        peaks[name] = max(earlier, peak)
    return _hooked(model, {} if fault == "no layer hooked" else peaks, fault)


def _peak_cases(rng: np.random.Generator) -> Cases:
    models = [sequential(2, 8), sequential(-2, 1), sequential(-4, RELU), sequential(1, 0)]
    models += [sequential(2, sequential(3, CLAMP)), backwards(2, 8), twice(4), twice(0.25, 2)]
    models += [sequential(-1, RELU, 2), sequential(twice(0.5), 3)]
    models += [_drawn_model(rng, (-2, 3)) for _ in range(2)]
    return {"all": [(model, tensor([[-1, 2], [3, 0]], FP16)) for model in models]}


OUTPUT_PEAKS = Exercise(
    name="output_peaks",
    reference=output_peaks,
    harness=f"{HARNESS}:hooked",
    cases=_peak_cases,
    compare=same_values,
    rules=TORCH,
    mistakes=_faults(
        output_peaks,
        {
            "max for amax": "A negative value overflows as readily as a positive one. Use "
            "`output.abs().max()`.",
            "no layer hooked": "No hook has run. `module.children()` is a generator, which counts "
            "as True even when it is empty, so test `list(module.children())`. And see that you "
            "call `model(x)` before you remove the hooks.",
            "only the last run": "A layer that runs twice fires its hook twice, and the second "
            "peak replaces the first. Keep the larger: `max(peak, peaks.get(name, 0))`.",
        }
        | INNER_LAYERS
        | READ_TOO_LATE
        | LATE_NAME
        | HOOKS_LEFT,
    ),
    hints=[
        "The hooks go on and come off as in exercise 6. Only what a hook does is new.",
        "Inside the hook, `output.abs().max().item()` is this run's peak. Compare it with what "
        "the dict already has for that name.",
    ],
)


def within_rounding(result: Source, a: Source, b: Source, *, fault: str = "") -> bool:
    eps = (FP16 if fault == "FP16's eps for every dtype" else format_of(result)).eps
    eps /= 2 if fault == "half the allowance" else 1
    exact = a.value @ b.value
    error = result.value - exact if fault == "the error's sign kept" else abs(result.value - exact)
    size = abs(exact) if fault == "relative to the answer" else abs(a.value) @ abs(b.value)
    fine = ~(error > 2 * eps * size) if fault == "NaN let through" else error <= 2 * eps * size
    return bool(fine.any() if fault == "one good element is enough" else fine.all())


def _rounding_cases(rng: np.random.Generator) -> Cases:
    cases: list[Arguments] = []
    for fmt in (FP16, BF16):
        # The exact product is 0, so a result can lie a little to either side of the limit.
        a, b, limit = tensor([[1, -2]]), tensor([[-2], [-1]]), 8 * fmt.eps
        shares = (0.5, 2, 0.9375, 1, 1.0625, -1.0625, -0.5, math.nan, math.inf)
        cases += [(tensor([[share * limit]], fmt), a, b) for share in shares]
        rows = tensor([[1], [64]]), tensor([[1]])  # Each element has a limit of its own.
        cases += [(tensor([[1 + 4 * fmt.eps], [64.0]], fmt), *rows)]
        cases += [(tensor([[1.0], [64 + 64 * fmt.eps]], fmt), *rows)]
        for share in (0.6, 1.5):  # Storing the result moves it by a quarter of the limit at most.
            x, y = rng.choice([-3, -1, 2, 5], (2, 2, 2))
            moved = x @ y + share * 2 * fmt.eps * (abs(x) @ abs(y)) * [[0, 1], [0, 0]]
            cases.append((tensor(round_to(moved, fmt), fmt), tensor(x), tensor(y)))
    return {"all": cases}


WITHIN_ROUNDING = Exercise(
    name="within_rounding",
    reference=within_rounding,
    harness=f"{HARNESS}:result",
    cases=_rounding_cases,
    rules=TORCH,
    mistakes=_faults(
        within_rounding,
        {
            "relative to the answer": "Terms that cancel leave a small answer and their full "
            "rounding errors. Take the magnitudes before you multiply: `a.abs() @ b.abs()`.",
            "FP16's eps for every dtype": "BF16 is eight times coarser. Ask "
            "`torch.finfo(result.dtype).eps`, before you widen `result`.",
            "half the allowance": "The limit is `2 * eps` times the sum of the magnitudes.",
            "the error's sign kept": "A result that is far too low passes. Take `.abs()` of the "
            "difference.",
            "NaN let through": "Every comparison with NaN is False, so no NaN is ever above the "
            "limit. Ask whether all the errors are within it.",
            "one good element is enough": "Every element has to be within its limit. Use `.all()`.",
        },
    ),
    hints=[
        "You need three FP64 matrices of one shape: `result`, the exact product, and the limits.",
        "The limits are `2 * eps * (a.abs() @ b.abs())`. Compare with `<=`, and end with "
        "`.all().item()`.",
    ],
)


def gradient_peaks(model: Source, x: Source, scale: float, *, fault: str = "") -> Seen:
    peaks = {}
    scale = 1.0 if fault == "the scale never used" else scale
    for name, at_output, at_input in gradients(model, scale):
        peak = abs(at_input if fault == "the gradient of the input" else at_output)
        if fault == "unscaled in FP16":
            peaks[name] = float(peak / np.float16(scale))
        else:
            peaks[name] = float(peak) / (1 if fault == "never unscaled" else scale)
    return _hooked(model, peaks, fault)


def _gradient_cases(rng: np.random.Generator) -> Cases:
    small = 2.0**-14
    cases = [(sequential(2, 3), 1.0), (sequential(2, -3), 4.0), (backwards(2, 3, 5), 8.0)]
    cases += [(sequential(2, small, small), scale) for scale in (1.0, 1024.0, 4096.0)]
    cases += [(sequential(2, 1024, small, small), 1024.0)]
    cases += [(_drawn_model(rng, (-12, 0)), scale) for scale in (1.0, 2.0**14)]
    cases += [(sequential(2, 3, CLAMP), 2.0)]  # The clamp stops the gradient of -2, and only that.
    x = tensor([0.125, -2], FP16, requires_grad=True)
    return {"all": [(model, x, scale) for model, scale in cases]}


GRADIENT_PEAKS = Exercise(
    name="gradient_peaks",
    reference=gradient_peaks,
    harness=f"{HARNESS}:hooked",
    cases=_gradient_cases,
    compare=same_values,
    rules=TORCH,
    mistakes=_faults(
        gradient_peaks,
        {
            "the gradient of the input": "That is the gradient that leaves each layer, toward the "
            "input. The task asks for the one that arrives, at its output.",
            "never unscaled": "These are the gradients of the scaled loss. Divide by `scale`.",
            "unscaled in FP16": "An FP16 gradient divided by a Python number is still FP16, and "
            "underflows after all. Take `.item()` first, and divide afterwards.",
            "the scale never used": "Your smallest gradients underflow on their way back. "
            "Multiply the loss by `scale` before `backward`, and divide each peak by it.",
        }
        | HOOKS_LEFT,
    ),
    hints=[
        "A tensor can have a hook too. `tensor.register_hook(f)` calls `f(gradient)` when the "
        "backward pass reaches it.",
        "So use two hooks, one inside the other: a forward hook on each layer, which puts a "
        "tensor hook on that layer's `output`. Neither should return anything.",
    ],
)

TASKS = [
    COUNT_LOST,
    TO_FP8,
    TRAIN_STEP,
    TRAIN_EPOCH,
    MY_SCALER_LOG,
    FIRST_BAD_LAYER,
    OUTPUT_PEAKS,
    WITHIN_ROUNDING,
    GRADIENT_PEAKS,
]
