"""Exercise 1: a NaN, to be followed back to where it starts."""

import numpy as np

from floatlab.checks.clinic.case import Array, ClinicCase, Inputs, WrongRepair, row_error, wide

BLOCK, LEVELS = 32, 16


def layers(rng: np.random.Generator) -> Inputs:
    fresh, pruned, gains, faint = rng.normal(0, 0.05, (4, 4, 2 * BLOCK)).astype(np.float32)
    pruned[1] = pruned[3, BLOCK:] = 0
    fresh[0, :BLOCK] = np.linspace(-0.1, 0.1, BLOCK)  # It uses every level that there is.
    gains += 1
    gains[2] = 1  # a row that training never moved
    return {
        "a layer of the base model": (fresh,),
        "a layer of the pruned model": (pruned,),
        "the gains of four norms": (gains,),
        # Its scales lie well between two powers of ten, so that no round epsilon passes by luck.
        "an adapter, early in training": (faint * 4e-7,),
    }


def error_in_steps(restored: Array, weights: Array) -> float:
    got, blocks = (each.reshape(-1, BLOCK) for each in wide(restored, weights))
    steps = np.ptp(blocks, axis=1) / (LEVELS - 1)
    least = 1e-4 * np.abs(blocks).max()  # what counts as a step in a block with no spread
    return float(np.max(np.abs(got - blocks).max(axis=1) / np.maximum(steps, least)))


def too_many_levels(restored: Array, weights: Array) -> str | None:
    most = max(len(np.unique(block)) for block in restored.reshape(-1, BLOCK))
    return f"a block has {most} different values, and int4 has {LEVELS}" if most > LEVELS else None


EXPORTER = ClinicCase(
    title="The exporter",
    report="We try out int4 by rounding each layer and putting it back. That worked for months on "
    "the base model. The pruned model's weights are all finite and no larger, yet after the round "
    "trip it answers NaN to everything.",
    promise="Every weight comes back within half a step of its block. The budget is 16 different "
    "values in a block.",
    source='''
    def program(weights):
        """FP32 weights after a trip through int4, with a scale and an offset for every 32."""
        blocks = weights.reshape(-1, 32)
        lows = blocks.min(axis=1, keepdims=True)
        highs = blocks.max(axis=1, keepdims=True)
        scales = (highs - lows) / 15
        ratios = (blocks - lows) / scales
        levels = np.round(ratios)
        restored = levels * scales + lows
        return restored.reshape(weights.shape)
    ''',
    inputs=layers,
    error=error_in_steps,
    error_is="largest error as a share of a step",
    limit=0.52,
    overspent=too_many_levels,
    causes={"zero over zero": ["ratios", "scales"]},
    look_alike="underflow",
    blameless="restored",
    hints=[
        "Probe `inputs[1]`. Which variable has the first NaN? Is there an infinity before it?",
        "Count the zeros in `scales`. What must be true of a block for its scale to be zero? The "
        "FP64 run has the same zeros, so nothing has underflowed.",
        "When all the weights of a block are equal, level 0 restores them exactly, whatever the "
        "scale is. Give those blocks a scale of 1, with `np.where`, and leave the others alone.",
    ],
    wrong_repairs=[
        WrongRepair(
            "an epsilon in the scale",
            "/ 15",
            "/ 15 + SIZE",
            "The NaN has gone, but the adapter's true scales are under 1e-8, and your epsilon "
            "swamps them. Change only the scales that are exactly zero.",
            sizes=[1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3],
        ),
        WrongRepair(
            "a floor under the scale",
            "(highs - lows) / 15",
            "np.maximum((highs - lows) / 15, 1e-8)",
            "The NaN has gone, but the adapter's true scales are below your floor, so its steps "
            "are too large. Change only the scales that are exactly zero.",
        ),
        WrongRepair(
            "NaN replaced at the end",
            "return restored",
            "return np.nan_to_num(restored)",
            "Zero happens to be right for a pruned block. But a block of gains that are all 1 has "
            "the same trouble, and now comes back as 0. Mend the line that makes the NaN.",
        ),
    ],
)


def sentences(rng: np.random.Generator) -> Inputs:
    def sentence(length: int, centre: float, spread: float) -> tuple[Array, ...]:
        real = np.arange(12) < length
        scores = rng.normal(centre, spread, (12, 12))
        scores[:, length:] += 4 * spread  # training never looked at these, so they can be anything
        values = rng.normal(1, 1, (12, 8))
        values[length:] += 5
        return scores.astype(np.float16), np.outer(real, real), values.astype(np.float16)

    return {
        "the longest sentence of a batch": sentence(12, 0, 2),
        "a shorter sentence": sentence(7, 0, 2),
        "a shorter one, in a deep layer": sentence(9, -100, 6),
        "a shorter one, in a sharp head": sentence(5, 0, 40),
    }


def embedding_error(embedding: Array, scores: Array, visible: Array, values: Array) -> float:
    real = visible.any(axis=1)
    kept, vectors = wide(scores[real][:, real], values[real])
    weights = np.exp(kept - kept.max(axis=1, keepdims=True))
    return row_error(embedding, (weights / weights.sum(axis=1, keepdims=True) @ vectors).mean(0))


SEARCH_INDEX = ClinicCase(
    title="The search index",
    report="Our model turns each sentence into one vector, for searching. Since we moved it to "
    "FP16, a sentence sent by itself still works. In a batch, where sentences are padded to one "
    "length, most of them come out as NaN.",
    promise="The result is the mean of the attention's output over the real tokens, and padding "
    "has no effect on it. `visible[i, j]` says whether token i may look at token j.",
    source='''
    def program(scores, visible, values):
        """One vector for a sentence, from its attention scores and values in FP16."""
        mask = np.where(visible, 0, -1e9).astype(np.float16)
        masked = scores + mask
        shifted = masked - masked.max(axis=1, keepdims=True)
        weights = np.exp(shifted)
        shares = weights / weights.sum(axis=1, keepdims=True)
        mixed = shares @ values
        real = visible.any(axis=1, keepdims=True)
        embedding = (mixed * real).sum(axis=0) / real.sum()
        return embedding
    ''',
    inputs=sentences,
    error=embedding_error,
    error_is="relative error",
    limit=0.03,
    causes={"overflow": ["mask", "masked"]},
    look_alike="zero over zero",
    blameless="shifted",
    hints=[
        "Probe `inputs[1]`. Find the first NaN, and then keep going up: what is it made from?",
        "A padding token may look at nothing, so its whole row is masked. What does that row hold "
        "in FP16, and what is left when its largest value is subtracted?",
        "Keep the masked scores finite: `np.where(visible, scores, -fl.FP16.max)` adds nothing "
        "that could overflow. Working in FP32, or dropping the padding's rows, also mends it.",
    ],
    wrong_repairs=[
        WrongRepair(
            "the lowest value added",
            "-1e9",
            "-65504",
            "The mask now fits, but adding a score of -16 or less to it overflows again. Put the "
            "constant in place of the hidden scores, or leave it some room.",
        ),
        WrongRepair(
            "a mask that is too mild",
            "-1e9",
            "-SIZE",
            "The NaN has gone, but a hidden score can now still beat the visible ones, so padding "
            "leaks into the result. The mask must outweigh any difference between two scores.",
            sizes=[10, 20, 30, 50, 100],
        ),
        WrongRepair(
            "NaN replaced at the end",
            "return embedding",
            "return np.nan_to_num(embedding)",
            "Every padded sentence is now a vector of zeros, which no search will ever find. By "
            "the last line the information has gone: mend the line where the trouble starts.",
        ),
    ],
)

CASES = [EXPORTER, SEARCH_INDEX]
