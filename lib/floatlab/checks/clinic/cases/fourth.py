"""Exercise 4: a narrow format gets the blame, and the fault is not numerical at all."""

import numpy as np

from floatlab.checks.clinic.case import Array, ClinicCase, Inputs, WrongRepair, row_error, wide


def corpora(rng: np.random.Generator) -> Inputs:
    def padded(lengths: Array) -> tuple[Array, Array]:
        usual = 2 + 4 / np.sqrt(1 + np.arange(64))  # A text's first tokens are the hardest.
        return (usual * rng.gamma(8, 1 / 8, (24, 64))).astype(np.float16), lengths

    return {
        "a book, cut into pieces": padded(np.full(24, 64)),
        "chat messages": padded(rng.permutation(np.geomspace(2, 64, 24).astype(int))),
        "headlines and articles": padded(rng.permutation(np.repeat([6, 60], 12))),
    }


def perplexity_error(perplexity: Array, losses: Array, lengths: Array) -> float:
    real = np.concatenate([row[:length] for row, length in zip(losses, lengths, strict=True)])
    return float(np.abs(perplexity / np.exp(real.mean(dtype=np.float64)) - 1))


LEADERBOARD = ClinicCase(
    title="The leaderboard",
    report="We rewrote our evaluation to run in FP16 and in batches. On a book it agrees with the "
    "published perplexity, give or take the last digit. On chat messages it is far too high. A "
    "colleague says that FP16 cannot be trusted with sums.",
    promise="The result is `exp` of the mean loss of all the real tokens. Row i has `lengths[i]` "
    "real tokens, and then padding.",
    source='''
    def program(losses, lengths):
        """The perplexity of a test set, from each token's loss in FP16."""
        real = np.arange(losses.shape[1]) < lengths[:, None]
        kept = np.where(real, losses, 0)
        totals = kept.sum(axis=1)
        means = totals / lengths
        average = means.mean()
        perplexity = np.exp(average)
        return perplexity
    ''',
    inputs=corpora,
    error=perplexity_error,
    error_is="relative error",
    limit=0.01,
    causes={"logic": ["average", "means"]},
    look_alike="absorption",
    blameless="perplexity",
    hints=[
        "Test the colleague's idea first. Probe `inputs[1]`: how far is any variable from its "
        "FP64 run, and how far is the result from the truth?",
        "Work a tiny case by hand: one text of a single token with a loss of 6, and one of three "
        "tokens with a loss of 2 each. What does the promise give, and what does the program?",
        "A mean of means gives a short text as much weight as a long one. Add up all the losses, "
        "and divide by the number of real tokens.",
    ],
    wrong_repairs=[
        WrongRepair(
            "padding counted",
            "totals / lengths",
            "totals / losses.shape[1]",
            "Every token now has the same weight, but so has the padding, as a token with no "
            "loss. Divide by the number of real tokens.",
        ),
        WrongRepair(
            "padding's losses included",
            "means.mean()",
            "losses.mean()",
            "That takes in the losses of the padding, which mean nothing. Average over the real "
            "tokens only.",
        ),
    ],
)


def int8_layers(rng: np.random.Generator) -> Inputs:
    def layer(unevenness: float) -> tuple[Array, ...]:
        levels = rng.integers(-127, 128, (24, 24), dtype=np.int8)
        scales = 1e-3 * np.exp(unevenness * rng.permutation(np.linspace(-1, 1, 24)))
        return levels, scales.astype(np.float16), rng.normal(0, 1, (4, 24)).astype(np.float16)

    return {
        "the unit test's layer": layer(0),
        "a trained layer": layer(0.3),
        "a trained layer with outliers": layer(2),
    }


def product_error(outputs: Array, levels: Array, scales: Array, x: Array) -> float:
    whole, factors, inputs = wide(levels, scales, x)
    return row_error(outputs, inputs @ whole.T * factors)


KERNEL = ClinicCase(
    title="The int8 layer",
    report="Our int8 layer passes its unit test. In the real model its outputs are far off, and "
    "worst of all in the layers with outliers. A colleague says that outliers are known to ruin "
    "int8, and that FP16 scales cannot be helping.",
    promise="The result is what `x` gives with the weights that the levels and scales stand for. "
    "Each output channel, a row of `levels`, has its own scale.",
    source='''
    def program(levels, scales, x):
        """The outputs of an int8 layer, for a few tokens in FP16."""
        elements = levels.astype(np.float16)
        weights = elements * scales
        outputs = x @ weights.T
        return outputs
    ''',
    inputs=int8_layers,
    error=product_error,
    error_is="relative error",
    limit=0.01,
    causes={"logic": ["weights"]},
    look_alike="coarse steps",
    blameless="outputs",
    hints=[
        "Test the colleague's idea first. Probe `inputs[2]`: how far is any variable from its "
        "FP64 run? Then look at what is special about the unit test's scales.",
        "Try a 2 by 2 layer whose levels are all 1, with the scales 1 and 100. Which weights "
        "should be 100, and which are? What happens with a layer that is not square?",
        "Broadcasting lines a flat array up with the last axis, so each column got a scale. "
        "`scales[:, None]` gives one to each row.",
    ],
    wrong_repairs=[
        WrongRepair(
            "one scale for all",
            "* scales",
            "* scales.mean()",
            "Each row's levels were worked out with that row's own scale, so only that scale "
            "restores them. Check which weights each scale is reaching.",
        ),
        WrongRepair(
            "the levels transposed",
            "weights.T",
            "weights",
            "You are right to suspect an axis, but the product was fine, and now the unit test "
            "fails too. Look at the line before it.",
        ),
    ],
)

CASES = [LEADERBOARD, KERNEL]
