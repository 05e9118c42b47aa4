"""Exercise 6: an optimizer that has no room for a wider format."""

import numpy as np

from floatlab.casting import round_to
from floatlab.checks.clinic.case import Array, ClinicCase, Inputs, WrongRepair, too_large, wide
from floatlab.formats import BF16

TRAINING_STEPS = 24


def fine_tunes(rng: np.random.Generator) -> Inputs:
    def run(rate: float) -> tuple[Array, ...]:
        weights = round_to(rng.uniform(0.55, 0.95, (64, 16)).astype(np.float32), BF16)
        rates = rate * np.linspace(0.6, 1, TRAINING_STEPS)[:, None, None]
        updates = rates * rng.choice([-1, 1], (64, 1)) * np.ones(16)
        return weights, np.zeros(weights.shape, np.float16), updates.astype(np.float32)

    return {"at the full learning rate": run(0.012), "during the warm-up": run(0.0012)}


def movement_error(final: Array, _: Array, start: Array, spare: Array, updates: Array) -> float:
    """Rows are averaged, so that stochastic rounding, which is right on average, passes."""
    moved, wanted = np.subtract(*wide(final, start)).mean(axis=1), updates.sum(axis=0).mean(axis=1)
    return float(np.linalg.norm(moved - wanted) / np.linalg.norm(wanted))


def over_four_bytes(weights: Array, spare: Array, *_: Array) -> str | None:
    if not np.array_equal(round_to(weights, BF16), weights, equal_nan=True):
        return "some of the weights are not BF16 values"
    return too_large("`spare`", spare, weights.size, 2)


WARM_UP = ClinicCase(
    title="The slow start",
    report="Our fine-tuning starts with a small learning rate, and raises it. All through that "
    "warm-up the loss does not change in any digit, though the gradients and the updates look "
    "healthy. At the full rate it learns.",
    promise=f"Over {TRAINING_STEPS} calls, each row's weights move on average by the sum of their "
    "updates. Each call gets the two arrays that the last one returned, and layers take turns, so "
    "keep nothing elsewhere. The budget: the weights are BF16 values, and `spare`, which starts as "
    "FP16 zeros, has two bytes for each.",
    source='''
    def program(weights, spare, update):
        """One training step. NumPy has no BF16, so the weights' values are held as float32."""
        moved = weights + update
        stored = fl.round_to(moved, fl.BF16)
        return stored, spare
    ''',
    inputs=fine_tunes,
    error=movement_error,
    error_is="relative error of the distance moved",
    limit=0.25,
    overspent=over_four_bytes,
    keeps_state=True,
    causes={"absorption": ["stored"], "coarse steps": ["stored"]},
    look_alike="underflow",
    blameless="moved",
    hints=[
        "No variable is far from its FP64 run, so measure what you care about. Add the line "
        "`change = stored - weights`, and probe `inputs[1]`.",
        "Compare an update with BF16's step near 0.75. There is no room for an FP32 master copy. "
        "But what each rounding loses is a small number, and `spare` could hold it.",
        "Add `spare` to the update, round, and return `moved - stored`, in FP16, as the new "
        "`spare`. That is lesson 10's compensated sum. Stochastic rounding works too.",
    ],
    wrong_repairs=[
        WrongRepair(
            "a larger learning rate",
            "+ update",
            "+ update * SIZE",
            "The weights move now, but by the wrong amount, and a warm-up is meant to be gentle. "
            "Small updates must add up until together they are worth a step.",
            sizes=[2, 3, 4, 5, 8, 10, 20, 100],
        ),
        WrongRepair(
            "the same random numbers each time",
            "fl.BF16)",
            'fl.BF16, "stochastic", rng=SIZE)',
            "Stochastic rounding is a good repair. But with the same seed in every call, the same "
            "few weights move each time and the rest never do. Leave the seed out.",
            sizes=[0, 1, 42],
        ),
    ],
)


def gradient_runs(rng: np.random.Generator) -> Inputs:
    def run(size: float, unused: int = 0) -> tuple[Array, ...]:
        # The gradients shrink as training goes on, so that the average of their squares matters.
        sizes = size * np.geomspace(4, 1, TRAINING_STEPS)[:, None]
        gradients = sizes * rng.uniform(0.5, 1.5, (TRAINING_STEPS, 64)) * rng.choice([-1, 1], 64)
        gradients[:, :unused] = 0
        weights = rng.normal(0, 0.1, 64).astype(np.float32)
        return weights, np.zeros(64, np.float16), gradients.astype(np.float16)

    return {
        "the last layer": run(0.3),
        "the first layer": run(2e-5),
        "embeddings, some of them unused": run(0.05, unused=8),
    }


def trajectory_error(final: Array, _: Array, start: Array, state: Array, gradients: Array) -> float:
    average, wanted = np.zeros(len(start)), np.zeros(len(start))
    for gradient in wide(*gradients):
        average = 0.9 * average + 0.1 * gradient**2
        wanted -= 0.01 * gradient / (np.sqrt(average) + 1e-8)
    return float(np.linalg.norm(np.subtract(*wide(final, start)) - wanted) / np.linalg.norm(wanted))


LEAN_OPTIMIZER = ClinicCase(
    title="The lean optimizer",
    report="To save memory we halved the size of our optimizer's state. (It is Adam without the "
    "momentum.) The last layer trains as before. But after one training step, other layers are "
    "full of infinities and NaNs, although their gradients are finite and not at all large.",
    promise=f"Over {TRAINING_STEPS} calls, the weights move as these formulas would move them in "
    "FP64. Each call gets the two arrays that the last one returned, and layers take turns, so "
    "keep nothing elsewhere. The budget: `state`, which starts as FP16 zeros, has two bytes for "
    "each weight. What it holds is up to you.",
    source='''
    def program(weights, state, gradient):
        """One training step. The weights are in FP32, and the state and the gradient in FP16."""
        square = gradient * gradient
        average = 0.9 * state + 0.1 * square
        size = np.sqrt(average) + 1e-8
        update = 0.01 * (gradient / size)
        moved = weights - update
        return moved, average
    ''',
    inputs=gradient_runs,
    error=trajectory_error,
    error_is="relative error of the distance moved",
    limit=0.04,
    overspent=lambda weights, state, *_: too_large("the state", state, weights.size, 2),
    keeps_state=True,
    causes={"underflow": ["square", "average", "size"]},
    look_alike="overflow",
    blameless="update",
    hints=[
        "Probe `inputs[1]`. The first infinity comes from a division. Go further up: where do the "
        "zeros begin? And what has become of the 1e-8?",
        "Working in FP32 inside the function is allowed, and mends one training step. But the "
        "average is about 1e-9, and must last until the next call in two bytes.",
        "The gradients fit FP16 and their squares do not. So store the root of the average, and "
        "square it again in FP32. Or store the average as BF16 codes, with `fl.encode`.",
    ],
    wrong_repairs=[
        WrongRepair(
            "a larger epsilon",
            "1e-8",
            "SIZE",
            "Everything is finite now, but the first layer's squares are still lost, so its "
            "updates are divided by your epsilon and not by their own size. Save the squares.",
            sizes=[1e-7, 1e-6, 1e-5, 1e-4, 1e-3],
        ),
        WrongRepair(
            "wide only within a call",
            "average = 0.9 * state + 0.1 * square\n    size = np.sqrt(average) + 1e-8",
            "exact = 0.9 * state + 0.1 * gradient.astype(np.float32) ** 2\n"
            "    average, size = exact.astype(np.float16), np.sqrt(exact) + 1e-8",
            "Each training step is now worked out well, but the average still underflows when it "
            "is stored, so the optimizer forgets it. Store something that two bytes can hold.",
        ),
    ],
)

CASES = [WARM_UP, LEAN_OPTIMIZER]
