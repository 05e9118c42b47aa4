"""The exercises of lesson 12. They use the shipped sample, so they need no download."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from floatlab.casting import Floats
from floatlab.checks.compare import Comparison, same_values
from floatlab.checks.exercise import Cases, Exercise, Mistake, Question
from floatlab.checks.personal import Draw
from floatlab.checks.shortcuts import Rules
from floatlab.models import sample
from floatlab.models.measures import (
    choose_formats,
    outlier_channels,
    output_error,
    perplexity,
    smoothing_scales,
)
from floatlab.quantization import int_scheme, quantize, relative_error

ASSIGNMENT = "12_real_model"

PLAIN = Rules(forbid=())
CLOSE = Comparison(relative=1e-4, absolute=1e-6)  # float32 arithmetic passes
Table = Sequence[Sequence[float]]

X, W = np.array([[1.0, -16.0, 0.5], [-4.0, 2.0, 0.25]]), np.array([[1, 0.5, -8], [-0.25, -1, 2]])


@cache
def _layer(name: str) -> tuple[Floats, Floats]:
    return sample.activations(name), sample.weights(name)


def _real_layers(rng: np.random.Generator) -> list[tuple[Floats, Floats]]:
    """A window on each matrix of the sample, and on its input."""
    layers = []
    for name in sample.MATRICES:
        x, w = _layer(name)
        token, row, channel = rng.integers([48, len(w) - 24, w.shape[1] - 64])
        x, w = x[token : token + 16], w[row : row + 24]
        layers.append((x[:, channel:][:, :64].astype(float), w[:, channel:][:, :64].astype(float)))
    return layers


def _above(peaks: Floats, level: float) -> list[int]:
    return np.flatnonzero(peaks > level).tolist()


def _outlier_cases(rng: np.random.Generator) -> Cases:
    chosen = [(np.array([[1.0, 9.0, 2.0]]), 3), (X, 3), (X, 4), (np.array([[1.0, 3, 5, 17]]), 1.1)]
    real = [(sample.activations("q_proj"), 6), *((x, 2.001) for x, _ in _real_layers(rng))]
    return {"all": chosen + real}


OUTLIER_CHANNELS = Exercise(
    name="outlier_channels",
    reference=lambda x, factor: outlier_channels(x, factor).tolist(),
    cases=_outlier_cases,
    compare=same_values,
    rules=PLAIN,
    mistakes=[
        Mistake(
            "max for absmax",
            lambda x, factor: _above(x.max(axis=0), factor * np.median(x.max(axis=0))),
            "A channel can be loud in the negative direction too.",
        ),
        Mistake(
            "tokens for channels",
            lambda x, factor: outlier_channels(x.T, factor),
            "You found the loud rows, which are tokens. A channel is a column.",
        ),
        Mistake(
            "mean for median",
            lambda x, factor: _above(abs(x).max(axis=0), factor * abs(x).max(axis=0).mean()),
            "Outliers drag a mean up, and then hide behind it.",
        ),
    ],
    hints=[
        "First reduce `x` to one peak for each column.",
        "`np.abs(x).max(axis=0)` gives the peaks, and `np.flatnonzero` turns a test into indices.",
    ],
)


def _error_cases(rng: np.random.Generator) -> Cases:
    one = (np.array([[1.0, 10.0]]), np.array([[2.0, 1.0]]), np.array([[2.0, 1.3]]))
    real = [(x, w, quantize(w, int_scheme(4, 32)).dequantize()) for x, w in _real_layers(rng)]
    return {"all": [one, (X, W, W), (X, W, np.round(W)), *real]}


OUTPUT_ERROR = Exercise(
    name="output_error",
    reference=output_error,
    cases=_error_cases,
    compare=CLOSE,
    rules=PLAIN,
    mistakes=[
        Mistake(
            "the error of the weights",
            lambda x, w, stored: relative_error(stored, w),
            "You never used `x`. An error in a weight matters as much as the input that it meets.",
        ),
        Mistake(
            "no square root",
            lambda *given: output_error(*given) ** 2,
            "That is the ratio of the sums of squares. One step is left.",
        ),
        Mistake(
            "measured against the changed output",
            lambda x, w, stored: output_error(x, stored, w),
            "The error is a share of the true output, which comes from `w`.",
        ),
    ],
    hints=[
        "Compute the layer's output twice, once with each matrix.",
        "`np.linalg.norm` of a matrix is the square root of the sum of its squares.",
    ],
)


def _mine(matrix: str, first: int, bits: int, group: int) -> tuple[Floats, Floats, Floats]:
    x, w = sample.activations(matrix), sample.weights(matrix)[first : first + 32]
    return x, w, quantize(w, int_scheme(bits, group)).dequantize()


def _draw_layer(draw: Draw) -> dict[str, Any]:
    matrix, first = draw.choice(["q_proj", "k_proj", "v_proj"]), draw.integer(0, 160)
    bits, group = draw.integer(3, 6), draw.choice([16, 32, 48, 64, 96])
    return {"matrix": matrix, "first": first, "bits": bits, "group": group}


def _rescued_error(matrix: str, first: int, bits: int, group: int) -> float:
    x, w, stored = _mine(matrix, first, bits, group)
    loudest = np.argsort(-np.abs(x).mean(axis=0))[:8]
    stored[:, loudest] = w[:, loudest]
    return output_error(x, w, stored)


MY_RESCUED_LAYER = Question(
    name="my_rescued_layer",
    reference=_rescued_error,
    draw=_draw_layer,
    text=lambda matrix, first, bits, group: (
        f'Take rows `{first}:{first + 32}` of `sample.weights("{matrix}")`, and quantize them '
        f"with `fl.int_scheme({bits}, {group})`. Then put back the exact weights of the 8 input "
        f'channels whose **mean** magnitude in `sample.activations("{matrix}")` is largest. '
        "What is the output error on those activations, as a share, to four significant digits?"
    ),
    compare=Comparison(relative=1e-3),
    mistakes=[
        Mistake(
            "nothing put back",
            lambda *given: output_error(*_mine(*given)),
            "That is the error before the rescue. A channel is a column of the weights.",
        ),
        Mistake(
            "a percentage",
            lambda *given: 100 * _rescued_error(*given),
            "Give a share, such as 0.05 for 5%.",
        ),
    ],
    hints=[
        "Rank the channels by `np.abs(x).mean(axis=0)`, not by their peaks as in exercise 1. "
        "`np.argsort` puts the loudest last.",
        "`stored[:, loudest] = w[:, loudest]` puts them back. Then use your `output_error`.",
    ],
)


def _perplexity_cases(rng: np.random.Generator) -> Cases:
    def text(length: int, offset: float = 0, gap: float = 0) -> tuple[Floats, Any]:
        logits, tokens = rng.normal(0, 3, (length, 30)), rng.integers(30, size=length)
        logits[0, tokens[1]] -= gap
        return logits + offset * rng.choice([-1, 1], (length, 1)), tokens

    sure = np.array([[1000.0, 1000.0], [0.0, 0.0]]), np.array([0, 1])
    shocked = np.array([[0.0, -800.0], [0, 0], [0, 0]]), np.array([0, 1, 1])
    three = np.array([[0.0, 1, 2], [3, 0, 0], [0, 2, 0]]), np.array([1, 0, 2])
    return {
        "ordinary": [(np.zeros((2, 4)), np.array([0, 3])), three, *map(text, (2, 5, 30, 40))],
        "extreme": [sure, shocked, text(9, 1000), text(20, 20_000), text(12, gap=900)],
    }


def _by_probabilities(logits: Floats, tokens: Any, shift: bool = True) -> Floats:
    weights = np.exp(logits - shift * logits.max(axis=1, keepdims=True))[:-1]
    chances: Floats = weights[np.arange(len(weights)), tokens[1:]] / weights.sum(axis=1)
    return chances


PERPLEXITY = Exercise(
    name="perplexity",
    reference=perplexity,
    cases=_perplexity_cases,
    compare=CLOSE,
    rules=PLAIN,
    mistakes=[
        Mistake(
            "each row scored on its own token",
            lambda logits, tokens: perplexity(np.vstack([logits, logits[:1]]), np.r_[0, tokens]),
            "Row i has already seen token i. Which token is it trying to predict?",
        ),
        Mistake(
            "the last row dropped, but no shift",
            lambda logits, tokens: perplexity(logits, np.roll(tokens, 1)),
            "The rows are right. Row i has already seen token i, so which token does it predict?",
        ),
        Mistake(
            "the mean surprise",
            lambda logits, tokens: np.log(perplexity(logits, tokens)),
            "That is the loss. Perplexity turns it back into a number of choices.",
        ),
        Mistake(
            "probabilities averaged",
            lambda *given: 1 / _by_probabilities(*given).mean(),
            "Average the logarithms, so that one very bad guess counts for a lot.",
        ),
        Mistake(
            "exp overflows",
            lambda logits, tokens: np.exp(-np.log(_by_probabilities(logits, tokens, False)).mean()),
            "exp(1000) is infinite even in float64. How did lesson 4 make softmax safe?",
        ),
        Mistake(
            "the probability underflows",
            lambda *given: np.exp(-np.log(_by_probabilities(*given)).mean()),
            "A probability of exp(-800) underflows to 0, though its logarithm is just -800. "
            "Can you get the logarithm without forming the probability?",
        ),
    ],
    hints=[
        "Pair `logits[:-1]` with `tokens[1:]`.",
        "The log of a softmax is `z[token] - log(sum(exp(z)))`, and it does not change if you "
        "first subtract the row's maximum from `z`.",
    ],
)


def _smoothing_cases(rng: np.random.Generator) -> Cases:
    layers = _real_layers(rng)
    live = [(X, W, alpha) for alpha in (0.5, 1.0, 0.0, 0.75)]
    live += [(x, w, round(rng.uniform(0.1, 0.9), 2)) for x, w in layers]
    dead = [(X * [1, 0, 1], W, 0.5), (X, W * [1, 1, 0], 0.5), (X * [0, 1, 1], W * [0, 1, 1], 0.25)]
    # At these ends one peak is raised to the power 0, which hides that it is zero.
    dead += [(X * [1, 0, 1], W * [1, 1, 0], alpha) for alpha in (0.0, 1.0)]
    dead += [(x * (rng.random(64) > 0.2), w * (rng.random(64) > 0.2), 0.6) for x, w in layers[:2]]
    return {"live channels": live, "dead channels": dead}


SMOOTHING_SCALES = Exercise(
    name="smoothing_scales",
    reference=smoothing_scales,
    cases=_smoothing_cases,
    compare=CLOSE,
    rules=PLAIN,
    mistakes=[
        Mistake(
            "scale inverted",
            lambda *given: 1 / smoothing_scales(*given),
            "`x` is divided by the scale, so a loud channel of `x` needs a large one.",
        ),
        Mistake(
            "alpha on the wrong side",
            lambda x, w, alpha: smoothing_scales(x, w, 1 - alpha),
            "At alpha = 1, every channel of `x / s` should peak at exactly 1.",
        ),
        Mistake(
            "dead channels",
            lambda x, w, alpha: abs(x).max(axis=0) ** alpha / abs(w).max(axis=0) ** (1 - alpha),
            "A peak of 0 gives a scale of 0, infinity or NaN, and then the layer's output is NaN.",
        ),
    ],
    hints=[
        "Both arrays have one column for each input channel, so take both peaks along axis 0.",
        "Solve `x_peak / s == (x_peak * w_peak) ** (1 - alpha)` for `s`.",
    ],
)


def _int8(x: Floats) -> Floats:
    return quantize(x, int_scheme(8, "tensor")).dequantize()


def _int8_cases(rng: np.random.Generator) -> Cases:
    layers = _real_layers(rng)
    # Scaling by a power of two is exact, so every honest way of doing it gives the same codes.
    scaled = [(x, w, 2 ** np.log2(smoothing_scales(x, w)).round()) for x, w in layers]
    chosen = [(X, W, np.array(scales)) for scales in ([1.0, 1, 1], [2, 4, 0.25], [1.7, 3, 0.3])]
    return {"all": chosen + scaled}


INT8_LAYER = Exercise(
    name="int8_layer",
    reference=lambda x, w, scales: _int8(x / scales) @ _int8(w * scales).T,
    cases=_int8_cases,
    compare=Comparison(relative=1e-4, absolute=1e-4),  # an output can be a sum that cancels
    rules=Rules(allow=["quantize", "int_scheme"], forbid=()),
    mistakes=[
        Mistake(
            "scales the wrong way round",
            lambda x, w, scales: _int8(x * scales) @ _int8(w / scales).T,
            "The scales cancel, but you have made the loud channels of `x` louder.",
        ),
        Mistake(
            "activations left wide",
            lambda x, w, scales: (x / scales) @ _int8(w * scales).T,
            "An int8 multiplier needs both of its inputs in int8.",
        ),
        Mistake(
            "scaled after rounding",
            lambda x, w, scales: _int8(x) @ _int8(w).T,
            "Your scales change nothing. They can only help if they come before the rounding.",
        ),
    ],
    hints=[
        "Scale each side, quantize and dequantize each side, and then multiply.",
        "There is nothing to undo afterwards: the scales cancel inside the product.",
    ],
)


def _total(table: Table, choice: Sequence[int]) -> float:
    return sum(row[int(index)] for row, index in zip(table, choice, strict=True))


def _is_a_best_choice(choice: Any, sizes: Table, harms: Table, budget: int) -> str | None:
    if not all(index in range(len(sizes[0])) for index in np.asarray(choice).tolist()):
        return f"Each choice is a whole number from 0 to {len(sizes[0]) - 1}."
    if (size := _total(sizes, choice)) > budget:
        return f"Your choice has a size of {size}, which is over the budget."
    harm, least = _total(harms, choice), _total(harms, choose_formats(sizes, harms, budget))
    if harm > least * (1 + 1e-9):
        return f"Your choice does harm {harm:.6g}, and {least:.6g} is possible."
    return None


def _greedy(sizes: Table, harms: Table, budget: int) -> list[int]:
    """Start with the smallest formats, and keep buying the most relief for each byte."""
    choice = [int(np.argmin(row)) for row in sizes]
    while True:
        spare = budget - _total(sizes, choice)
        offers = [
            ((harms[i][now] - harms[i][new]) / (size - sizes[i][now]), i, new)
            for i, now in enumerate(choice)
            for new, size in enumerate(sizes[i])
            if 0 < size - sizes[i][now] <= spare and harms[i][new] < harms[i][now]
        ]
        if not offers:
            return choice
        _, layer, better = max(offers)
        choice[layer] = better


def _one_for_all(sizes: Table, harms: Table, budget: int) -> list[int]:
    fitting = np.flatnonzero(np.sum(sizes, axis=0) <= budget)
    return [int(fitting[np.sum(harms, axis=0)[fitting].argmin()])] * len(sizes)


def _budget_cases(rng: np.random.Generator) -> Cases:
    def budgets(sizes: Any, harms: Any, count: int) -> list[tuple[Any, ...]]:
        low, high = np.min(sizes, axis=1).sum(), np.max(sizes, axis=1).sum()
        drawn = rng.integers(low, (low + high) // 2, count).tolist()
        return [(np.asarray(sizes).tolist(), np.asarray(harms).tolist(), each) for each in drawn]

    two = [[1, 2], [1, 2]], [[5.0, 1.0], [9.0, 1.0]]
    trap = [[1, 4], [1, 3], [1, 3]], [[7.0, 0.0], [4.0, 0.0], [4.0, 0.0]], 7
    unsorted = [[3, 1, 2], [4, 2, 1]], [[2.0, 6.0, 1.0], [0.0, 3.0, 8.0]], 5
    schemes = [int_scheme(bits, 32) for bits in (2, 4, 8)]
    layers = [(x, w[: 6 * n]) for n, (x, w) in enumerate(_real_layers(rng)[1:], 1)]
    stored = [[(x, w, quantize(w, scheme)) for scheme in schemes] for x, w in layers]
    sizes = [[q.nbytes for _, _, q in row] for row in stored]
    harms = [[output_error(x, w, q.dequantize()) ** 2 for x, w, q in row] for row in stored]
    bits = np.array([2, 3, 4, 8])
    many = rng.integers(1, 3, (14, 1)) * bits, rng.lognormal(6, 1, (14, 4)) / 4.0**bits
    # Here greed fails for certain: the trap again, among layers that are not worth a byte.
    hidden = trap[0] + [[1, 2]] * 40, trap[1] + [[0.01, 0.0]] * 40, 47
    return {
        "a few layers": [
            (*two, 3),
            (*two, 2),
            (*two, 9),
            trap,
            unsorted,
            *budgets(sizes, harms, 4),
        ],
        "many layers": [hidden, *budgets(*many, 2)],
    }


CHOOSE_FORMATS = Exercise(
    name="choose_formats",
    reference=choose_formats,
    cases=_budget_cases,
    compare=same_values,
    accept=_is_a_best_choice,
    rules=PLAIN,
    mistakes=[
        Mistake(
            "greed",
            _greedy,
            "Buying the best bargain first can leave too little for two that are better together.",
        ),
        Mistake("one format for all", _one_for_all, "Each layer may have a format of its own."),
        Mistake(
            "the budget ignored",
            lambda sizes, harms, budget: np.argmin(harms, axis=1),
            "That is the least harm at any price. Add up the sizes.",
        ),
    ],
    hints=[
        "With a few layers you can try every combination, with `itertools.product`.",
        "With many, go through the layers in order. Two partial plans of the same total size have "
        "the same future, so only the less harmful one is worth keeping.",
        "Keep a dict from total size to (least harm, choices). Extend each entry by each format.",
    ],
)

TASKS = [
    OUTLIER_CHANNELS,
    OUTPUT_ERROR,
    MY_RESCUED_LAYER,
    PERPLEXITY,
    SMOOTHING_SCALES,
    INT8_LAYER,
    CHOOSE_FORMATS,
]
