"""The exercises of lesson 15, which end in the course's capstone. They need no download."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from floatlab.casting import Floats
from floatlab.checks.compare import Comparison, same_values
from floatlab.checks.compression import CompressorProject
from floatlab.checks.exercise import Cases, Exercise, Mistake, Question, Shrink, Trait
from floatlab.checks.personal import Draw
from floatlab.checks.shortcuts import Rules
from floatlab.models import sample
from floatlab.models.divergence import kl_divergence, log_softmax
from floatlab.models.gptq import gptq_codes, hessian, nearest

ASSIGNMENT = "15_beyond_rounding"

PLAIN = Rules(forbid=())
CLOSE = Comparison(relative=1e-4, absolute=1e-6)  # float32 arithmetic passes
Codes = NDArray[np.integer[Any]]


def _floats(*tables: Any) -> tuple[Floats, ...]:
    return tuple(np.array(table, float) for table in tables)


def _kl_cases(rng: np.random.Generator) -> Cases:
    def pair(tokens: int, offset: float = 0) -> tuple[Floats, Floats]:
        logits = rng.normal(0, 3, (tokens, 20)) + offset * rng.choice([-1, 1], (tokens, 1))
        return logits, logits + rng.normal(0.5, 1, logits.shape)

    return {
        "ordinary": [
            (np.log([[0.5, 0.5]]), np.log([[0.8, 0.2]])),
            _floats([[1, 2]], [[4, 5]]),
            _floats([[0, 1, 2], [3, 0, 0]], [[0, 2, 2], [1, 0, 1]]),
            *map(pair, (1, 5, 20)),
        ],
        "extreme": [
            _floats([[1000, 1000]], [[1000, 1001]]),
            _floats([[0, 0]], [[0, -800]]),
            _floats([[0, -800]], [[0, 0]]),
            pair(6, 2000),
        ],
    }


def _kl_from_probabilities(original: Floats, changed: Floats, shift: bool = True) -> Any:
    p, q = (np.exp(z - shift * z.max(axis=1, keepdims=True)) for z in (original, changed))
    p, q = p / p.sum(axis=1, keepdims=True), q / q.sum(axis=1, keepdims=True)
    return (p * np.log(p / q)).sum(axis=1)


def _kl_without_a_shift(original: Floats, changed: Floats) -> Any:
    log_p, log_q = (z - np.log(np.exp(z).sum(axis=1, keepdims=True)) for z in (original, changed))
    return (np.exp(log_p) * (log_p - log_q)).sum(axis=1)


KL_DIVERGENCE = Exercise(
    name="kl_divergence",
    reference=kl_divergence,
    cases=_kl_cases,
    compare=CLOSE,
    rules=PLAIN,
    shrink=Shrink({"original": "tv", "changed": "tv"}, ["original", "changed"]),
    traits=[
        Trait(
            "some logits are in the hundreds or more",
            lambda original, changed: max(abs(original).max(), abs(changed).max()) > 500,
            "Subtract each row's own largest logit, with `axis=1, keepdims=True`. Then stay in "
            "logarithms, and add no epsilon.",
        ),
    ],
    mistakes=[
        Mistake(
            "the two models swapped",
            lambda original, changed: kl_divergence(changed, original),
            "The order matters. The original's probabilities p are the weights of the sum, and "
            "are on top in log(p / q).",
        ),
        Mistake(
            "the ratio upside down",
            lambda *given: -kl_divergence(*given),
            "A divergence is never negative. Use log(p) - log(q), with the original first.",
        ),
        Mistake(
            "bits for nats",
            lambda *given: kl_divergence(*given) / np.log(2),
            "That is in bits. Use the natural logarithm, `np.log`.",
        ),
        Mistake(
            "one mean for all the tokens",
            lambda *given: kl_divergence(*given).mean(),
            "Return one number for each row: sum along `axis=1`, and take no mean.",
        ),
        Mistake(
            "logits taken for logarithms of probabilities",
            lambda original, changed: (np.exp(log_softmax(original)) * (original - changed)).sum(1),
            "A logit is log(p) only after you subtract its row's log(sum(exp(z))). Do that to "
            "both models.",
        ),
        Mistake(
            "not weighted by p",
            lambda original, changed: (log_softmax(original) - log_softmax(changed)).sum(axis=1),
            "Likely tokens count for more. Multiply each log(p) - log(q) by p before you add.",
        ),
        Mistake(
            "exp overflows",
            lambda *given: _kl_from_probabilities(*given, shift=False),  # type: ignore[misc]
            "exp(1000) is infinite even in float64. Subtract each row's largest logit before "
            "`exp`.",
        ),
        Mistake(
            "exp overflows inside the logarithm",
            _kl_without_a_shift,
            "In log(sum(exp(z))), exp(1000) is infinite before the logarithm can bring it back. "
            "Subtract each row's largest logit from `z` first.",
        ),
        Mistake(
            "a probability underflows",
            _kl_from_probabilities,
            "exp(-800) underflows to 0, and then p / q or its logarithm is lost. Get each "
            "logarithm directly, as `z - log(sum(exp(z)))`, and subtract the two.",
        ),
    ],
    hints=[
        "Write a helper that turns a table of logits into the logarithms of its probabilities, "
        "and call it twice.",
        "In the helper, first `z = z - z.max(axis=1, keepdims=True)`. Then return "
        "`z - np.log(np.exp(z).sum(axis=1, keepdims=True))`.",
        "With `log_p` and `log_q`, sum `np.exp(log_p) * (log_p - log_q)` along each row.",
    ],
)


def _draw_weights(draw: Draw) -> dict[str, Any]:
    first = 10 * draw.integer(1, 8) + draw.choice([-4, -3, -2, 2, 3, 4])
    return {
        "w": [first / 100, draw.integer(21, 89) / 100],
        "x1": [draw.integer(5, 9) for _ in range(3)],
        "x2": [draw.integer(1, 4) for _ in range(3)],
    }


def _second_weight(share: Callable[[Any, Any], float]) -> Callable[..., float]:
    """The answer, if `share(x1, x2)` of the first weight's error is passed on."""
    return lambda w, x1, x2: float(w[1] + (w[0] - round(w[0], 1)) * share(*_floats(x1, x2)))


MY_SECOND_WEIGHT = Question(
    name="my_second_weight",
    reference=_second_weight(lambda x1, x2: x1 @ x2 / (x2 @ x2)),
    draw=_draw_weights,
    text=lambda w, x1, x2: (
        f"A row has the two weights `w = {w}`. Over three tokens, the first weight meets the "
        f"inputs `x1 = {x1}` and the second meets `x2 = {x2}`. The first is rounded to the nearest "
        "multiple of 0.1. What should the second become, before its own rounding, to make up for "
        "that as well as it can? Use no damping, and give four decimal places."
    ),
    compare=Comparison(absolute=2e-4),
    mistakes=[
        Mistake(
            "moved the wrong way",
            _second_weight(lambda x1, x2: -x1 @ x2 / (x2 @ x2)),
            "The error is the weight minus its rounded value. If rounding took something away, "
            "add to the second weight.",
        ),
        Mistake(
            "divided by the first input's squares",
            _second_weight(lambda x1, x2: x1 @ x2 / (x1 @ x1)),
            "It is x2 that stands in for x1, so divide by the sum of the squares of x2.",
        ),
        Mistake(
            "the error passed on as it is",
            _second_weight(lambda x1, x2: 1),
            "That is right only if the two inputs are equal. Multiply the error by the share, "
            "sum(x1 * x2) / sum(x2 * x2).",
        ),
    ],
    hints=[
        "Find the error first: the first weight minus its rounded value. It may be negative.",
        "The share is sum(x1 * x2) / sum(x2 * x2). Add the error times the share to the second "
        "weight.",
    ],
)

_layer = cache(sample.layer)


def _real_windows(rng: np.random.Generator, columns: int) -> list[tuple[Floats, Floats]]:
    """A few rows and columns of each layer of the sample, with their Hessian."""
    windows = []
    for name in sample.LAYERS:
        w, x = _layer(name)
        row, start = rng.integers([len(w) - 6, w.shape[1] - columns])
        chosen = slice(start, start + columns)
        windows.append((w[row : row + 6, chosen].astype(float), hessian(x[:64, chosen])))
    return windows


def _step_cases(rng: np.random.Generator) -> Cases:
    three = [[6, 2, 1], [2, 4, -1], [1, -1, 2]]
    return {
        "all": [
            _floats([[0.14, 0.32]], [0.1], [[5, 2], [2, 1]]),
            _floats([[1.25, 2], [-0.25, 1]], [1, 0], [[9, 2], [2, 4]]),
            _floats([[0.75, 1, 2]], [1], three),
            _floats([[0.75, 1, 2], [2.25, 0, -1], [3, 3, 3]], [1, 2, 3], three),
            *((w, np.round(w[:, 0], 1), h) for w, h in _real_windows(rng, 12)),
        ]
    }


def _moved(w: Floats, rounded: Floats, shares: Any) -> Floats:
    return np.column_stack([rounded, w[:, 1:] + np.outer(w[:, 0] - rounded, shares)])


def _gptq_step(w: Floats, rounded: Floats, h: Floats) -> Floats:
    return _moved(w, rounded, np.linalg.solve(h[1:, 1:], h[1:, 0]))


GPTQ_STEP = Exercise(
    name="gptq_step",
    reference=_gptq_step,
    cases=_step_cases,
    compare=CLOSE,
    rules=PLAIN,
    shrink=Shrink({"w": "oc", "rounded": "o", "h": "cc"}, ["w"], lambda w, _, h: len(h) > 1),
    mistakes=[
        Mistake(
            "the error passed on backwards",
            lambda w, rounded, h: _moved(w, rounded, -np.linalg.solve(h[1:, 1:], h[1:, 0])),
            "That doubles the harm. The error is `w[:, 0] - rounded`, and its shares are added.",
        ),
        Mistake(
            "each column makes up for all of it",
            lambda w, rounded, h: _moved(w, rounded, h[1:, 0] / np.diag(h)[1:]),
            "That is each column's share if it were the only one left. They have to agree: use "
            "`np.linalg.solve` with the whole of `h[1:, 1:]`.",
        ),
        Mistake(
            "divided by the first column's own entry",
            lambda w, rounded, h: _moved(w, rounded, h[1:, 0] / h[0, 0]),
            "The later columns stand in for the first, so it is their part of `h` that divides. "
            "Solve `h[1:, 1:] @ shares = h[1:, 0]`.",
        ),
        Mistake(
            "the first column not replaced",
            lambda w, rounded, h: np.column_stack([w[:, 0], _gptq_step(w, rounded, h)[:, 1:]]),
            "The later columns are right. Put `rounded` in column 0 of the result too.",
        ),
        Mistake(
            "no error passed on",
            lambda w, rounded, h: np.column_stack([rounded, w[:, 1:]]),
            "The later columns have not moved. Work out the error before you overwrite column 0.",
        ),
    ],
    hints=[
        "`shares = np.linalg.solve(h[1:, 1:], h[1:, 0])` has one number for each later column, "
        "and all the rows use the same ones.",
        "Each row has its own error. `np.outer(errors, shares)` is the table of every error "
        "times every share.",
        "Start from `w.copy()`. Add that table to its `[:, 1:]`, and set its `[:, 0]`.",
    ],
)


def _code_lists(rng: np.random.Generator) -> list[tuple[Codes, int]]:
    chosen = [([1, 2], 4), ([5, 1, 7], 3), ([1], 1), ([0, 0, 0], 5), ([200, 3], 8), ([0, 1], 7)]
    drawn = [(rng.integers(2**bits, size=41), bits) for bits in range(1, 9)]
    return [(np.array(codes, np.uint8), bits) for codes, bits in (*chosen, *drawn)]


def _bit_rows(codes: Codes, bits: int) -> Codes:
    return np.unpackbits(codes.astype(np.uint8)[:, None], axis=1)[:, 8 - bits :]


def _pack(codes: Codes, bits: int) -> bytes:
    return np.packbits(_bit_rows(codes, bits)).tobytes()


def _zeros_first(codes: Codes, bits: int) -> bytes:
    stream = _bit_rows(codes, bits).ravel()
    return np.packbits(np.pad(stream, (-len(stream) % 8, 0))).tobytes()


PACK_CODES = Exercise(
    name="pack_codes",
    reference=_pack,
    cases=lambda rng: {"all": _code_lists(rng)},
    compare=same_values,
    rules=PLAIN,
    shrink=Shrink({"codes": "n"}),
    mistakes=[
        Mistake(
            "each code's bits reversed",
            lambda codes, bits: np.packbits(_bit_rows(codes, bits)[:, ::-1]).tobytes(),
            "Each code's highest bit goes first. Make the shifts count down, from `bits - 1` to 0.",
        ),
        Mistake(
            "the wrong end of each byte",
            lambda codes, bits: _pack(codes >> (8 - bits), bits),
            "A small code is at the low end of its byte, after the zeros. Of the eight bits that "
            "`np.unpackbits` gives, keep the last `bits`.",
        ),
        Mistake(
            "a byte for each code",
            lambda codes, bits: codes.tobytes(),
            "That saves nothing. Keep only the low `bits` bits of each code, and join those.",
        ),
        Mistake(
            "the padding in front",
            _zeros_first,
            "The spare zeros belong at the end of the last byte. Shift left by their number.",
        ),
        Mistake(
            "the last bits dropped",
            lambda codes, bits: _pack(codes, bits)[: len(codes) * bits // 8],
            "A last byte that is only partly full is needed too. Fill it up with zeros.",
        ),
        Mistake(
            "an array for the bytes",
            lambda codes, bits: np.packbits(_bit_rows(codes, bits)),
            "The numbers are right. Finish with `.tobytes()`.",
        ),
    ],
    hints=[
        "First make a table of 0s and 1s, with one row for each code and `bits` columns.",
        "With `shifts = np.arange(bits - 1, -1, -1)`, that table is "
        "`(codes[:, None] >> shifts) & 1`. `np.packbits` reads it row by row.",
    ],
)


def _bit_table(data: bytes, bits: int, count: int) -> Codes:
    return np.unpackbits(np.frombuffer(data, np.uint8))[: count * bits].reshape(count, bits)


def _unpack(data: bytes, bits: int, count: int) -> Codes:
    codes: Codes = _bit_table(data, bits, count) @ 2 ** np.arange(bits)[::-1]
    return codes


UNPACK_CODES = Exercise(
    name="unpack_codes",
    reference=_unpack,
    cases=lambda rng: {"all": [(_pack(c, bits), bits, len(c)) for c, bits in _code_lists(rng)]},
    compare=same_values,
    rules=PLAIN,
    mistakes=[
        Mistake(
            "the place values reversed",
            lambda data, bits, count: _bit_table(data, bits, count) @ 2 ** np.arange(bits),
            "A code's first bit is its highest. For 3 bits, use the place values 4, 2 and 1.",
        ),
        Mistake(
            "the padding read as codes",
            lambda data, bits, count: _unpack(data, bits, 8 * len(data) // bits),
            "The zeros at the end are not codes. Keep only the first `count * bits` bits.",
        ),
        Mistake(
            "codes left in the top of a byte",
            lambda data, bits, count: _unpack(data, bits, count) << (8 - bits),
            "`np.packbits` pads each code on the right. Shift the result down by `8 - bits`.",
        ),
    ],
    hints=[
        "`np.unpackbits` gives all the bits in a row. Cut off the padding, and reshape to one row "
        "for each code.",
        "A row of bits times its place values is the code: `np.array([1, 0, 1]) @ [4, 2, 1]` is 5.",
    ],
)


def _gptq_cases(rng: np.random.Generator) -> Cases:
    def real(w: Floats, h: Floats, top: int) -> tuple[Any, ...]:
        # Uneven steps, so that no weight is exactly between two codes.
        return w, h, np.abs(w).max() / top * rng.uniform(0.5, 1, w.shape), top

    pair, three = [[5, 2], [2, 1]], [[6, 2, 1], [2, 4, -1], [1, -1, 2]]
    chosen = [
        (*_floats([[0.14, 0.32]], pair, [[0.1, 0.1]]), 7),
        (*_floats([[2.8, -1.2], [-3.2, 1.1]], pair, np.ones((2, 2))), 2),
        (*_floats([[0.4, 1.2, 0.33]], three, np.ones((1, 3))), 7),
        (*_floats([[0.4, 1.2, 0.2], [1.3, -0.8, 2.1]], three, [[1, 1, 1], [1, 0.5, 0.25]]), 7),
    ]
    windows = _real_windows(rng, 24)
    return {
        "all": chosen + [real(*each, top) for each, top in zip(windows, (7, 3, 15), strict=True)]
    }


def _column_by_column(
    w: Floats,
    h: Floats,
    steps: Floats,
    top: int,
    error: Callable[..., Floats] = lambda now, stored, **_: now - stored,
    shares: Callable[[Floats], Floats] = lambda u: -u[1:] / u[0],
) -> Floats:
    """The paper's loop, with the two places where it is often got wrong as parameters."""
    moved, codes, u = w.copy(), np.zeros(w.shape), np.linalg.cholesky(np.linalg.inv(h)).T
    for i, step in enumerate(steps.T):
        codes[:, i] = np.round(moved[:, i] / step).clip(-top, top)
        lost = error(first=w[:, i], now=moved[:, i], stored=codes[:, i] * step, step=step)
        moved[:, i + 1 :] += np.outer(lost, shares(u[i, i:]))
    return codes


GPTQ_CODES = Exercise(
    name="gptq_codes",
    reference=gptq_codes,
    cases=_gptq_cases,
    compare=same_values,
    rules=PLAIN,
    shrink=Shrink({"w": "oc", "h": "cc", "steps": "oc"}),
    mistakes=[
        Mistake(
            "plain rounding",
            lambda w, h, steps, top: np.round(w / steps).clip(-top, top),
            "No error reaches a later column. Round each column from your updated copy of `w`, "
            "and pass the error on inside the loop.",
        ),
        Mistake(
            "values for codes",
            lambda w, h, steps, top: gptq_codes(w, h, steps, top) * steps,
            "Those are the stored values. Return the whole numbers, before they are multiplied "
            "by the steps.",
        ),
        Mistake(
            "no clipping",
            lambda w, h, steps, top: gptq_codes(w, h, steps, 10**6),
            "A weight can be pushed past the last code. Clip each code to `-top` and `top`.",
        ),
        Mistake(
            "the clipped part not passed on",
            lambda w, h, steps, top: _column_by_column(
                w, h, steps, top, lambda now, step, **_: now - np.round(now / step) * step
            ),
            "Clip first, and then take the error, so that what was clipped off is passed on too.",
        ),
        Mistake(
            "the error taken from the original weights",
            lambda w, h, steps, top: _column_by_column(
                w, h, steps, top, lambda first, stored, **_: first - stored
            ),
            "A column has moved by the time its turn comes. Its error is the moved column minus "
            "what is stored, so take it from your copy and not from `w`.",
        ),
        Mistake(
            "the error measured in steps",
            lambda w, h, steps, top: _column_by_column(
                w, h, steps, top, lambda now, stored, step, **_: (now - stored) / step
            ),
            "The error is in the units of the weights. Use the column minus `codes * steps`.",
        ),
        Mistake(
            "the shares' sign lost",
            lambda w, h, steps, top: _column_by_column(
                w, h, steps, top, shares=lambda u: u[1:] / u[0]
            ),
            "The errors are passed on backwards. Keep the minus sign in `-u[i, i + 1:] / u[i, i]`.",
        ),
        Mistake(
            "not divided by the diagonal",
            lambda w, h, steps, top: _column_by_column(w, h, steps, top, shares=lambda u: -u[1:]),
            "Divide the row of `u` by its diagonal entry, `u[i, i]`.",
        ),
    ],
    hints=[
        "Copy `w`, and loop over its columns. All the rows are handled together.",
        "For column `i`: divide by `steps[:, i]`, round and clip. The error is the column, as it "
        "is now, minus those codes times the steps.",
        "Then `w[:, i + 1:] += np.outer(error, -u[i, i + 1:] / u[i, i])`.",
        "On a whole model it is much quicker to leave `w` alone, and keep a table of the errors. "
        "When its turn comes, column `i` is `w[:, i] + errors[:, :i] @ shares[:i, i]`, where "
        "`shares = -u / np.diag(u)[:, None]`.",
    ],
)


def _training_cases(rng: np.random.Generator) -> Cases:
    def drawn(tokens: int, size: int, step: float, top: int) -> tuple[Any, ...]:
        x, y = rng.normal(size=(tokens, size)), rng.normal(size=tokens)
        return rng.normal(0, top * step, size), x, y, step, top

    return {
        "all": [
            (*_floats([0.4], [[2]], [3]), 1.0, 7),
            (*_floats([0.3, 0.6], [[1, 2], [3, 1]], [1, 0]), 0.5, 7),
            (*_floats([2.25, -5, 1], [[1, 2, 1]], [4]), 1.0, 2),
            (*_floats([1, -1], [[1, 2]], [4]), 0.5, 2),
            drawn(5, 5, 0.25, 3),
            drawn(12, 9, 0.1, 7),
        ]
    }


def _gradient_at(stored: Floats, x: Floats, y: Floats) -> Floats:
    return 2 * x.T @ (x @ stored - y) / len(y)


def _on_grid(w: Floats, step: float, top: int) -> Floats:
    stored: Floats = np.round(w / step).clip(-top, top) * step
    return stored


def _straight_through(w: Floats, x: Floats, y: Floats, step: float, top: int) -> Floats:
    return np.where(np.abs(w) <= top * step, _gradient_at(_on_grid(w, step, top), x, y), 0)


STRAIGHT_THROUGH = Exercise(
    name="straight_through",
    reference=_straight_through,
    cases=_training_cases,
    compare=CLOSE,
    rules=PLAIN,
    shrink=Shrink({"w": "c", "x": "tc", "y": "t"}, ["x", "y"]),
    mistakes=[
        Mistake(
            "the true gradient",
            lambda w, x, y, step, top: np.zeros(len(w)),
            "That is the true gradient, with which nothing can learn. Treat the rounding as if "
            "its slope were 1.",
        ),
        Mistake(
            "no rounding on the way forward",
            lambda w, x, y, step, top: _gradient_at(w, x, y) * (np.abs(w) <= top * step),
            "Training has to feel the rounding. Compute the outputs from the stored weights.",
        ),
        Mistake(
            "clipped weights still pushed",
            lambda w, x, y, step, top: _gradient_at(_on_grid(w, step, top), x, y),
            "Where `abs(w)` is above `top * step`, set the gradient to 0. Test `w` itself, not "
            "its stored value.",
        ),
        Mistake(
            "a weight on the limit stopped",
            lambda w, x, y, step, top: (
                _straight_through(w, x, y, step, top) * (abs(w) < top * step)
            ),
            "A weight of exactly `top * step` is not clipped. Compare with `<=`.",
        ),
        Mistake(
            "the 2 of the square lost",
            lambda *given: _straight_through(*given) / 2,
            "The slope of a square is twice what is squared. Multiply by 2.",
        ),
        Mistake(
            "a sum for the mean",
            lambda w, x, y, step, top: _straight_through(w, x, y, step, top) * len(y),
            "The loss is a mean. Divide by the number of tokens, `len(y)`.",
        ),
    ],
    hints=[
        "First find `stored`, and put it in the task's formula for the gradient.",
        "Then multiply by `np.abs(w) <= top * step`, which is 1 inside the range and 0 outside.",
    ],
)


def _cache_cases(rng: np.random.Generator) -> Cases:
    def drawn(shape: tuple[int, ...], bits: int) -> tuple[Any, ...]:
        loudness = rng.choice([1, 1, 1, 12], shape[-1])
        return rng.normal(size=shape) * loudness, rng.normal(size=shape), bits

    table, gaps = [[[9, 1.2], [-6, 3.6]]], [[[0, 0], [0, 3], [0, -1.2]]]
    return {
        "all": [
            (*_floats(table, table), 3),
            (*_floats(gaps, gaps), 3),
            drawn((2, 3, 4), 2),
            drawn((3, 8, 8), 4),
            drawn((2, 10, 6), 8),
        ]
    }


def _absmax(a: Floats, top: int, axis: Any, if_zero: float = 1) -> Floats:
    peak = np.abs(a).max(axis=axis, keepdims=True)
    step = np.where(peak > 0, peak, if_zero) / top
    stored: Floats = np.round(a / step) * step
    return stored


def _cache_by(key_axis: Any, value_axis: Any, if_zero: float = 1, more: int = 0) -> Any:
    def stored(keys: Floats, values: Floats, bits: int) -> tuple[Floats, Floats]:
        top = 2 ** (bits - 1) - 1 + more
        return _absmax(keys, top, key_axis, if_zero), _absmax(values, top, value_axis, if_zero)

    return stored


QUANTIZE_CACHE = Exercise(
    name="quantize_cache",
    reference=_cache_by(1, 2),
    cases=_cache_cases,
    compare=CLOSE,
    rules=PLAIN,
    results={
        "keys": "Each input channel of a head has one scale, from all its tokens.",
        "values": "Each token of a head has one scale, from all its input channels.",
    },
    shrink=Shrink({"keys": "htc", "values": "htc"}),
    mistakes=[
        Mistake(
            "the two axes swapped",
            _cache_by(2, 1),
            "The axis that you give to `max` is the one that shares a scale. Use `axis=1` for "
            "the keys and `axis=2` for the values.",
        ),
        Mistake(
            "keys scaled by token",
            _cache_by(2, 2),
            "A loud input channel then sets every token's step. For the keys, take the largest "
            "magnitude over the tokens, `axis=1`.",
        ),
        Mistake(
            "values scaled by input channel",
            _cache_by(1, 1),
            "The keys are right. For the values, take each token's largest magnitude, `axis=2`.",
        ),
        Mistake(
            "scales shared between heads",
            _cache_by((0, 1), (0, 2)),
            "Each head has its own scales. Give `max` only one axis.",
        ),
        Mistake(
            "one code too many",
            _cache_by(1, 2, more=1),
            "The largest code is `2 ** (bits - 1) - 1`, which is 7 for 4 bits. Divide by that.",
        ),
        Mistake(
            "zero divided by zero",
            _cache_by(1, 2, if_zero=0),
            "A group of zeros has a step of 0, and 0 / 0 is NaN. Give such a group a step of 1.",
        ),
    ],
    hints=[
        "Write one helper that takes an array and an axis, and call it twice.",
        "`np.abs(a).max(axis=axis, keepdims=True)` keeps a shape that broadcasts against `a`. "
        "`np.where(peak > 0, peak / top, 1)` makes it a safe step.",
    ],
)

COMPRESSOR = CompressorProject(
    name="compressor",
    reference=nearest,  # What the scores are measured against.
    hints=[
        "Tier 1. `w.reshape(-1, 64)` has one group in each row. Divide each group's largest "
        "magnitude by 7, and store that step with `.astype(np.float16)`. Your `pack_codes` takes "
        "`(codes + 7).astype(np.uint8).ravel()`. Join the shape, the steps and the codes with `+`.",
        "In `decompress`, the shape tells you how many steps follow, and so where the codes "
        "start. Slice `data`, and read each piece with `np.frombuffer` or your `unpack_codes`.",
        "Tier 2. Keep the format and `decompress` as they are. Only choose the codes better, with "
        "your `gptq_codes`. `np.repeat` gives each weight its group's step. Make `h` from "
        "`x.T @ x`, and add 1% of the mean of its diagonal to the diagonal.",
        "Towards tier 3, put the loudest columns first. With `order = np.argsort(-np.diag(h))`, "
        "use `w[:, order]`, `steps[:, order]` and `h[order][:, order]`. Afterwards, "
        "`codes[:, np.argsort(order)]` puts them back, so the order need not be stored.",
        "Count how often each code occurs, with `np.bincount`. Some are hardly ever used, and one "
        "of the sixteen never is. You could move the levels to where the weights are, as NF4 "
        "does. With smaller groups, scales of one byte and a little clipping, that can just reach "
        "tier 3. Or could common codes take fewer bits than rare ones?",
        "A Huffman code gives short bit patterns to common codes. Rare large codes are then "
        "affordable, so you need no groups. Use one step for the whole matrix, the finest that "
        "fits. Start from `w.std() / 4`. Doubling the step saves one bit a weight, so the size of "
        "one try tells you what to try next.",
        "`z = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)` is such a coder. Give it one code "
        "in each byte, with `top = 127`, as `z.compress(data) + z.flush()`. `zlib.decompress` "
        "undoes it.",
    ],
)

TASKS = [
    KL_DIVERGENCE,
    MY_SECOND_WEIGHT,
    GPTQ_STEP,
    PACK_CODES,
    UNPACK_CODES,
    GPTQ_CODES,
    STRAIGHT_THROUGH,
    QUANTIZE_CACHE,
    COMPRESSOR,
]
