"""Exercise 5: the inputs and the right results fit their format, and a stage between does not."""

import numpy as np

from floatlab.checks.clinic.case import (
    Array,
    ClinicCase,
    Inputs,
    WrongRepair,
    row_error,
    too_large,
    wide,
)


def prompts(rng: np.random.Generator) -> Inputs:
    gate, up = rng.normal(0, 0.25, (2, 16, 48)).astype(np.float16)
    down = rng.normal(0, 0.25, (48, 16)).astype(np.float16)

    def tokens(first: float, second: float = 1) -> tuple[Array, ...]:
        x = rng.normal(0, 1, (6, 16)) * np.array([first, second, 1, 1, 1, 1])[:, None]
        return x.astype(np.float16), gate, up, down

    return {
        "layer 2": tokens(1),
        "layer 11": tokens(600),
        "layer 23": tokens(6000, second=0.03),
    }


def block_error(normed: Array, x: Array, gate: Array, up: Array, down: Array) -> float:
    x, gate, up, down = wide(x, gate, up, down)
    outputs = (np.maximum(x @ gate, 0) * (x @ up)) @ down
    return row_error(normed, outputs / np.sqrt(np.mean(outputs**2, axis=1, keepdims=True)))


CHEAPER_CARDS = ClinicCase(
    title="The cheaper cards",
    report="This model was trained in BF16, and we serve it on older cards in FP16. Every weight "
    "fits, and so does everything that goes into this block and should come out. The "
    "early layers are fine. From layer 11 on, the first token is NaN.",
    promise="The result is the block's output for each token, divided by its root mean square. The "
    "budget is two bytes for each number in the result.",
    source='''
    def program(x, gate, up, down):
        """A gated block of a transformer, and then a norm. Every argument is in FP16."""
        gates = np.maximum(x @ gate, 0)
        ups = x @ up
        hidden = gates * ups
        outputs = hidden @ down
        squares = outputs.astype(np.float32) ** 2
        sizes = np.sqrt(squares.mean(axis=1, keepdims=True))
        normed = (outputs / sizes).astype(np.float16)
        return normed
    ''',
    inputs=prompts,
    error=block_error,
    error_is="relative error of the worst token",
    limit=0.03,
    overspent=lambda normed, x, *_: too_large("the result", normed, x.size, 2),
    causes={"overflow": ["hidden"]},
    look_alike="zero over zero",
    blameless="outputs",
    hints=[
        "Probe `inputs[1]`. Which is the first variable that is not finite?",
        "`gates` and `ups` both fit. How large is their product? BF16 had the range for it.",
        "Widen to FP32 before the product is made, stay there through the norm, and go back to "
        "FP16 at the end. Or shrink each token by its own largest value first: the norm undoes it.",
    ],
    wrong_repairs=[
        WrongRepair(
            "clipped to the range",
            "gates * ups\n    outputs = hidden @ down",
            "np.clip(gates * ups, -SIZE, SIZE)\n    outputs = np.clip(hidden @ down, -SIZE, SIZE)",
            "The token is finite now, but its large values have all been cut to one size, so it "
            "points another way. Those values are real: give them room.",
            sizes=[65504, 65000, 64504, 60000, 10000],
        ),
        WrongRepair(
            "one factor for all tokens",
            "gates * ups",
            "(gates / SIZE) * (ups / SIZE)",
            "Shrinking is a good idea, since the norm undoes it. But a factor that makes room for "
            "the largest token makes the smallest underflow. Give each token its own, or widen.",
            sizes=[256, 512, 1000, 1024],
        ),
        WrongRepair(
            "NaN replaced at the end",
            "return normed",
            "return np.nan_to_num(normed)",
            "The first token is now all zeros, and every later token attends to it. Mend the "
            "line where the trouble starts.",
        ),
    ],
)


def sensors(rng: np.random.Generator) -> Inputs:
    def around(level: float, spread: float) -> tuple[Array]:
        return (rng.normal(level, spread, (12, 64)).astype(np.float32),)

    return {
        "temperature, in degrees": around(15, 5),
        "air pressure, in pascals": around(101325, 12),
        "latitude, in degrees": around(51.5, 0.004),
        "strain": around(0, 0.0002),
    }


def standard_error(features: Array, readings: Array) -> float:
    (x,) = wide(readings)
    return row_error(features, (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True))


WEATHER_STATION = ClinicCase(
    title="The weather station",
    report="Before readings go into our model, each row is brought to a mean of 0 and a standard "
    "deviation of 1. That works for temperatures. For air pressure some rows come out too small, "
    "some huge, and some as NaN. It is all in FP32, and nothing is anywhere near its limits.",
    promise="The result is each reading less its row's mean, over its row's standard deviation. "
    "The budget is four bytes for each number in the result.",
    source='''
    def program(readings):
        """Each row of FP32 readings, with a mean of 0 and a standard deviation of 1."""
        means = readings.mean(axis=1, keepdims=True)
        mean_squares = (readings**2).mean(axis=1, keepdims=True)
        variances = mean_squares - means**2
        deviations = np.sqrt(variances + 1e-12)
        features = (readings - means) / deviations
        return features
    ''',
    inputs=sensors,
    error=standard_error,
    error_is="relative error of the worst row",
    limit=0.02,
    overspent=lambda features, readings: too_large("the result", features, readings.size, 4),
    causes={"cancellation": ["variances"], "coarse steps": ["mean_squares"]},
    look_alike="overflow",
    blameless="deviations",
    hints=[
        "Probe `inputs[1]`, and read down the last column. Where does a tiny error become a huge "
        "one?",
        "The true variance is about 144. How large are the two numbers that are subtracted to "
        "find it, and what is FP32's step at that size?",
        "Subtract the mean first, while the numbers are still small enough to tell apart. Then "
        "square what is left, and average that.",
    ],
    wrong_repairs=[
        WrongRepair(
            "a larger epsilon",
            "1e-12",
            "SIZE",
            "An epsilon cannot bring back the digits that the variance has lost, and it swamps "
            "the strain's variance, which was right. Work the variance out another way.",
            sizes=[1e-8, 1e-6, 1e-5, 1e-3, 1, 1e4],
        ),
        WrongRepair(
            "the sign forced",
            "mean_squares - means**2",
            "np.maximum(mean_squares - means**2, SIZE * (means**2 - mean_squares))",
            "A negative variance was only the error that you could see. The positive ones are "
            "just as wrong. Work the variance out another way.",
            sizes=[0, 1],
        ),
    ],
)

CASES = [CHEAPER_CARDS, WEATHER_STATION]
