"""The exercises of lesson 12. They use the shipped sample, so they need no download."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from floatlab.casting import Floats
from floatlab.checks.compare import Comparison, same_values
from floatlab.checks.exercise import Cases, Exercise, Mistake, Question, Shrink, Trait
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
    length_varies=True,
    shrink=Shrink({"x": "tc"}, digits=["x"]),
    mistakes=[
        Mistake(
            "max for absmax",
            lambda x, factor: _above(x.max(axis=0), factor * np.median(x.max(axis=0))),
            "A channel can be loud in the negative direction too. Take `np.abs(x)` before the "
            "`max`.",
        ),
        Mistake(
            "tokens for channels",
            lambda x, factor: outlier_channels(x.T, factor),
            "You found the loud rows, which are tokens. A channel is a column. Take the peaks "
            "along `axis=0`.",
        ),
        Mistake(
            "mean for median",
            lambda x, factor: _above(abs(x).max(axis=0), factor * abs(x).max(axis=0).mean()),
            "Outliers drag a mean up, and then hide behind it. Use `np.median` of the peaks.",
        ),
        Mistake(
            "a peak on the limit counted",
            lambda x, factor: _above(
                abs(x).max(axis=0), np.nextafter(factor * np.median(abs(x).max(axis=0)), 0)
            ),
            "The task says more than, so compare with `>`.",
        ),
        Mistake(
            "the median of all the values",
            lambda x, factor: _above(abs(x).max(axis=0), factor * np.median(abs(x))),
            "Take the median of the channels' peaks, not of every value in `x`.",
        ),
        Mistake(
            "mean magnitudes for peaks",
            lambda x, factor: outlier_channels(abs(x).mean(axis=0, keepdims=True), factor),
            "A channel's peak is its largest magnitude. Use `max` down each column, not `mean`.",
        ),
        Mistake(
            "a mask for the indices",
            lambda x, factor: np.isin(range(x.shape[1]), outlier_channels(x, factor)),
            "That is True or False for every channel. `np.flatnonzero` turns it into the indices "
            "of the True ones.",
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
    reference=lambda x, w, stored: output_error(x, w, stored),
    cases=_error_cases,
    compare=CLOSE,
    rules=PLAIN,
    shrink=Shrink(
        {"x": "tc", "w": "oc", "stored": "oc"},
        ["x", "w", "stored"],
        lambda x, w, stored: np.any(x @ w.T),
    ),
    mistakes=[
        Mistake(
            "the error of the weights",
            lambda x, w, stored: relative_error(stored, w),
            "That is the error of the weights. Compare the two outputs, `x @ w.T` and `x @ "
            "stored.T`.",
        ),
        Mistake(
            "no square root",
            lambda *given: output_error(*given) ** 2,
            "That is the ratio of the sums of squares. Take its square root.",
        ),
        Mistake(
            "measured against the changed output",
            lambda x, w, stored: output_error(x, stored, w),
            "The error is a share of the true output, which comes from `w`. Divide by the size "
            "of `x @ w.T`.",
        ),
        Mistake(
            "the difference of the sizes",
            lambda x, w, stored: abs(np.linalg.norm(x @ stored.T) / np.linalg.norm(x @ w.T) - 1),
            "Two outputs can differ and be of the same size. Subtract the outputs first, and "
            "then take the size.",
        ),
        Mistake(
            "not divided by the true size",
            lambda x, w, stored: np.linalg.norm(x @ (stored - w).T),
            "That is the size of the change. Divide it by the size of the true output.",
        ),
        Mistake(
            "magnitudes added up",
            lambda x, w, stored: abs(x @ (stored - w).T).sum() / abs(x @ w.T).sum(),
            "You add up magnitudes. The size is the square root of the sum of the squares, which "
            "`np.linalg.norm` gives.",
        ),
    ],
    hints=[
        "Compute the layer's output twice: `x @ w.T` and `x @ stored.T`. The change is their "
        "difference.",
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


def _is_a_text(logits: Floats, tokens: Any) -> bool:
    """Whether the task could give these: the perplexity has to be an ordinary float."""
    if len(tokens) < 2 or tokens.max() >= logits.shape[1]:
        return False
    with np.errstate(all="ignore"):
        return bool(perplexity(logits, tokens) < 1e300)


def _with_one_softmax(logits: Floats, tokens: Any) -> Any:
    scores = logits[:-1] - logits[:-1].max()
    return np.exp(scores).sum() * np.exp(-scores[np.arange(len(scores)), tokens[1:]].mean())


PERPLEXITY = Exercise(
    name="perplexity",
    reference=perplexity,
    cases=_perplexity_cases,
    compare=CLOSE,
    rules=PLAIN,
    shrink=Shrink({"logits": "tv", "tokens": "t"}, ["logits"], _is_a_text),
    traits=[
        Trait(
            "the logits are in the hundreds or more",
            lambda logits, tokens: abs(logits).max() > 500,
            "Subtract each row's own largest score, with `axis=1, keepdims=True`. Then stay in "
            "logarithms, and add no epsilon.",
        ),
    ],
    mistakes=[
        Mistake(
            "each row scored on its own token",
            lambda logits, tokens: perplexity(np.vstack([logits, logits[:1]]), np.r_[0, tokens]),
            "Row i predicts the next token, i + 1. Pair `logits[:-1]` with `tokens[1:]`.",
        ),
        Mistake(
            "the last row dropped, but no shift",
            lambda logits, tokens: perplexity(logits, np.roll(tokens, 1)),
            "The rows are right, but row i predicts token i + 1. Use `tokens[1:]`.",
        ),
        Mistake(
            "the mean surprise",
            lambda logits, tokens: np.log(perplexity(logits, tokens)),
            "That is the mean loss. The perplexity is `exp` of it.",
        ),
        Mistake(
            "probabilities averaged",
            lambda *given: 1 / _by_probabilities(*given).mean(),
            "You average the probabilities. Take minus the logarithm of each first, average "
            "those, and then take `exp`.",
        ),
        Mistake(
            "exp overflows",
            lambda logits, tokens: np.exp(-np.log(_by_probabilities(logits, tokens, False)).mean()),
            "exp(1000) is infinite even in float64. Subtract each row's largest score before "
            "`exp`.",
        ),
        Mistake(
            "the probability underflows",
            lambda *given: np.exp(-np.log(_by_probabilities(*given)).mean()),
            "A probability of exp(-800) underflows to 0, though its logarithm is just -800. Get "
            "the logarithm directly, as `z[token] - log(sum(exp(z)))`.",
        ),
        Mistake(
            "divided by all the tokens",
            lambda logits, tokens: perplexity(logits, tokens) ** (1 - 1 / len(tokens)),
            "The last row predicts nothing, so there are `len(tokens) - 1` losses. Divide by that.",
        ),
        Mistake(
            "losses added, not averaged",
            lambda logits, tokens: np.float64(perplexity(logits, tokens)) ** (len(tokens) - 1),
            "Take the mean of the losses before `exp`, not their sum.",
        ),
        Mistake(
            "one softmax for all the rows",
            _with_one_softmax,
            "Each row has its own probabilities. Take the `max` and the `sum` with `axis=1, "
            "keepdims=True`.",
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


def _mended_afterwards(x: Floats, w: Floats, alpha: float) -> Floats:
    scales = abs(x).max(axis=0) ** alpha / abs(w).max(axis=0) ** (1 - alpha)
    return np.where(np.isfinite(scales) & (scales > 0), scales, 1)


SMOOTHING_SCALES = Exercise(
    name="smoothing_scales",
    reference=lambda x, w, alpha: smoothing_scales(x, w, alpha),
    cases=_smoothing_cases,
    compare=CLOSE,
    rules=PLAIN,
    shrink=Shrink({"x": "tc", "w": "oc"}, digits=["x", "w"]),
    traits=[
        Trait(
            "a channel is dead",
            lambda x, w, alpha: not np.all(x.any(axis=0) & w.any(axis=0)),
            "Its scale is exactly 1, whether it is the peak in `x` or the one in `w` that is 0.",
        ),
    ],
    mistakes=[
        Mistake(
            "scale inverted",
            lambda *given: 1 / smoothing_scales(*given),
            "`x` is divided by the scale, so a loud channel of `x` needs a large one. Turn your "
            "fraction upside down.",
        ),
        Mistake(
            "alpha on the wrong side",
            lambda x, w, alpha: smoothing_scales(x, w, 1 - alpha),
            "You have swapped `alpha` and `1 - alpha`. At alpha = 1, the scale should be the "
            "peak of `x` itself.",
        ),
        Mistake(
            "dead channels",
            lambda x, w, alpha: abs(x).max(axis=0) ** alpha / abs(w).max(axis=0) ** (1 - alpha),
            "A peak of 0 gives a scale of 0, infinity or NaN, and then the layer's output is "
            "NaN. Set the scale to 1 wherever either peak is 0.",
        ),
        Mistake(
            "max for absmax",
            lambda x, w, alpha: x.max(axis=0) ** alpha / w.max(axis=0) ** (1 - alpha),
            "A peak is the largest magnitude. Take `np.abs` before each `max`.",
        ),
        Mistake(
            "the new peak for the scale",
            lambda x, w, alpha: (abs(x).max(axis=0) * abs(w).max(axis=0)) ** (1 - alpha),
            "That is the peak that `x / s` should have. Divide the old peak by it to get `s`.",
        ),
        Mistake(
            "dead channels found from the scale",
            _mended_afterwards,
            "At an alpha of 0 or 1, a peak of 0 can still give an ordinary scale, as `0**0` is "
            "1. Test the two peaks themselves.",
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
    shrink=Shrink({"x": "tc", "w": "oc", "scales": "c"}, digits=["x", "w"]),
    mistakes=[
        Mistake(
            "scales the wrong way round",
            lambda x, w, scales: _int8(x * scales) @ _int8(w / scales).T,
            "The scales cancel, but you have made the loud channels of `x` louder. Divide `x` by "
            "the scales, and multiply `w`.",
        ),
        Mistake(
            "activations left wide",
            lambda x, w, scales: (x / scales) @ _int8(w * scales).T,
            "An int8 multiplier needs both of its inputs in int8. Quantize the smoothed `x` too.",
        ),
        Mistake(
            "scaled after rounding",
            lambda x, w, scales: _int8(x) @ _int8(w).T,
            "Your scales change nothing. Quantize `x / scales` and `w * scales`, not `x` and `w`.",
        ),
        Mistake(
            "weights left wide",
            lambda x, w, scales: _int8(x / scales) @ (w * scales).T,
            "Quantize the smoothed `w` too.",
        ),
        Mistake(
            "nothing quantized",
            lambda x, w, scales: x @ w.T,
            "That is the exact output. Quantize and dequantize both smoothed sides before you "
            "multiply.",
        ),
        Mistake(
            "only the activations smoothed",
            lambda x, w, scales: _int8(x / scales) @ _int8(w).T,
            "Dividing `x` alone changes the output. Multiply `w` by the same scales, so that "
            "they cancel.",
        ),
        Mistake(
            "both sides divided",
            lambda x, w, scales: _int8(x / scales) @ _int8(w / scales).T,
            "The scales have to cancel. Divide `x` by them, and multiply `w`.",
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


def _in_order(sizes: Table, harms: Table, budget: float) -> list[int]:
    """Each layer in turn takes the best format that leaves the others room for their smallest."""
    choice = []
    for layer, row in enumerate(sizes):
        room = budget - sum(map(min, sizes[layer + 1 :]))
        choice.append(min((harms[layer][i], i) for i, size in enumerate(row) if size <= room)[1])
        budget -= row[choice[-1]]
    return choice


CHOOSE_FORMATS = Exercise(
    name="choose_formats",
    reference=choose_formats,
    cases=_budget_cases,
    compare=same_values,
    accept=_is_a_best_choice,
    rules=PLAIN,
    shrink=Shrink(digits=["harms"]),
    mistakes=[
        Mistake(
            "greed",
            _greedy,
            "Buying the best bargain first can leave too little for two that are better "
            "together. Compare whole plans: for a few layers, try them all with "
            "`itertools.product`.",
        ),
        Mistake(
            "one format for all",
            _one_for_all,
            "You give every layer the same format. Each may have its own, so search their "
            "combinations.",
        ),
        Mistake(
            "the budget ignored",
            lambda sizes, harms, budget: np.argmin(harms, axis=1),
            "That is the least harm at any price. Add up each plan's sizes, and pass over those "
            "above `budget`.",
        ),
        Mistake(
            "an exact fit not counted",
            lambda sizes, harms, budget: choose_formats(
                sizes, harms, max(budget - 1, sum(map(min, sizes)))
            ),
            "A total of exactly `budget` fits. Compare with `<=`.",
        ),
        Mistake(
            "first come, first served",
            _in_order,
            "The first layers spend the budget, though later ones may need it more. Compare "
            "whole plans: for a few layers, try them all with `itertools.product`.",
        ),
    ],
    hints=[
        "With a few layers you can try every combination, with `itertools.product`.",
        "With many, go through the layers in order. If two plans so far have the same total "
        "size, the same choices remain for both, so keep only the less harmful.",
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
