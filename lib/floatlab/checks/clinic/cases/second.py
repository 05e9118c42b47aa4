"""Exercise 2: finite results, which go wrong only on long inputs."""

import numpy as np

from floatlab.checks.clinic.case import Array, ClinicCase, Inputs, WrongRepair, wide


def evaluations(rng: np.random.Generator) -> Inputs:
    lengths = {f"{count:,} tokens": count for count in (50, 6000, 12000)}
    return {label: (rng.gamma(4, 0.6, n).astype(np.float16),) for label, n in lengths.items()}


def curve_error(averages: Array, losses: Array) -> float:
    truth = np.cumsum(losses, dtype=np.float64) / np.arange(1, len(losses) + 1)
    return float(np.max(np.abs(averages / truth - 1)))


DASHBOARD = ClinicCase(
    title="The dashboard",
    report="While a model is evaluated, we plot its average loss so far. The curve settles near "
    "2.4, and later starts to fall. The longer we evaluate, the better the model seems to get, "
    "though nobody is training it.",
    promise="Point i of the result is the mean of the losses up to and including token i.",
    source='''
    def program(losses):
        """The average loss so far, after each token. The model gives its losses in FP16."""
        counts = np.arange(1, len(losses) + 1)
        totals = np.cumsum(losses)
        averages = totals / counts
        return averages
    ''',
    inputs=evaluations,
    error=curve_error,
    error_is="relative error of the worst point",
    limit=0.006,
    causes={"absorption": ["totals"], "coarse steps": ["totals"]},
    look_alike="overflow",
    blameless="averages",
    hints=[
        "Probe `inputs[2]`. Every loss is positive, so how many distinct totals should there be?",
        "How large does the total get? What is FP16's step there, and how large is one loss?",
        "The total needs more fraction bits while it is being added up, and not afterwards. "
        "`np.cumsum` takes a `dtype`.",
    ],
    wrong_repairs=[
        WrongRepair(
            "scaled down to make room",
            "np.cumsum(losses)",
            "np.cumsum(losses / SIZE).astype(np.float32) * SIZE",
            "The total never overflowed. Scaling shrinks the total and the losses alike, so each "
            "loss is as small beside the total as ever. It needs more bits, not more range.",
            sizes=[10, 100, 1000],
        ),
        WrongRepair(
            "a running mean in FP16",
            "totals / counts",
            "losses.copy()\n    for i in range(1, len(losses)):\n"
            "        averages[i] = averages[i - 1] + (losses[i] - averages[i - 1]) / (i + 1)",
            "The mean stays small, but each correction to it shrinks as the count grows, until it "
            "is lost in the same way. Whatever is carried along needs more fraction bits.",
        ),
    ],
)


def recordings(rng: np.random.Generator) -> Inputs:
    def batch(tokens: int, cost: float, with_rival: bool = False) -> tuple[Array]:
        logs = -rng.exponential(cost, (16, 4, tokens))
        logs[:, 0] *= 1.5  # The first transcript is seldom the best.
        totals = logs.sum(axis=2)
        logs[..., 0] -= totals < totals.max(axis=1, keepdims=True)  # The best is clearly the best.
        if with_rival:  # It would beat the best, but for one token that is all but impossible.
            best = logs[np.arange(16), totals.argmax(axis=1)]
            logs[:, 0] = best * (1 + 30 / best.sum(axis=1, keepdims=True))
            logs[:, 0, 0] -= 35
        return (np.exp(logs.clip(-80)).astype(np.float32),)

    return {
        "commands of 8 tokens": batch(8, 1.5),
        "sentences of 100 tokens": batch(100, 1.5),
        "noisy calls of 300 tokens": batch(300, 4),
        "phrases with a garbled word": batch(40, 3, with_rival=True),
    }


def wrong_choices(best: Array, probabilities: Array) -> float:
    return float(np.mean(best != np.log(*wide(probabilities)).sum(axis=2).argmax(axis=1)))


TRANSCRIBER = ClinicCase(
    title="The transcriber",
    report="For each recording, our recognizer offers four transcripts, and we pick the likeliest. "
    "For short commands it picks well. For anything longer it takes the first one on the list, "
    "however silly. It all runs in FP32, and there is no NaN anywhere.",
    promise="For each recording, the result is the index of the transcript whose tokens' "
    "probabilities have the largest product.",
    source='''
    def program(probabilities):
        """The best transcript of each recording. The axes are recording, transcript and token."""
        likelihoods = probabilities.prod(axis=2)
        best = likelihoods.argmax(axis=1)
        return best
    ''',
    inputs=recordings,
    error=wrong_choices,
    error_is="share of wrong choices",
    limit=0,
    causes={"underflow": ["likelihoods"]},
    look_alike="logic",
    blameless="best",
    hints=[
        "Probe `inputs[1]`, and look at the zeros. What does `argmax` do when all are equal?",
        "A typical token here has a probability of about 0.2. What is 0.2 to the power 100, and "
        "what is FP32's smallest value? Any format runs out, if the text is long enough.",
        "You need only the order of the products. A logarithm keeps the order, and turns a "
        "product into a sum.",
    ],
    wrong_repairs=[
        WrongRepair(
            "a wider format",
            "probabilities.prod",
            "probabilities.astype(np.float64).prod",
            "FP64 only puts it off: it ends near 1e-324, and a few hundred tokens get there. Find "
            "a way to compare the products without forming them.",
        ),
        WrongRepair(
            "a sum for the product",
            ".prod(",
            ".sum(",
            "A sum of probabilities puts the transcripts in another order: one impossible token "
            "hardly lowers it. What could you sum, and keep the order of the products?",
        ),
        WrongRepair(
            "an epsilon in the logarithm",
            "probabilities.prod",
            "np.log(probabilities + SIZE).sum",
            "Logarithms are the right idea. But no probability here is zero, and your epsilon "
            "forgives the very unlikely tokens, which are the ones that decide. Leave it out.",
            sizes=[1e-2, 1e-3, 1e-4, 1e-6, 1e-8, 1e-10, 1e-12],
        ),
    ],
)


def true_log_probability(logits: Array, tokens: Array) -> Array:
    (scores,) = wide(logits)
    chosen = np.take_along_axis(scores, tokens[..., None], axis=2)[..., 0]
    return np.asarray((chosen - np.log(np.exp(scores).sum(axis=2))).sum(axis=1))


def replies(rng: np.random.Generator) -> Inputs:
    def batch(length: int, drift: float) -> tuple[Array, ...]:
        logits = rng.normal(0, 1, (8, length, 8)).astype(np.float32)
        tokens = rng.integers(0, 8, (8, length), dtype=np.int32)
        logged = true_log_probability(logits, tokens).astype(np.float32)
        return logits + rng.normal(0, drift, logits.shape).astype(np.float32), tokens, logged

    return {
        "replies of 1 token, before any update": batch(1, 0),
        "replies of 120 tokens, before any update": batch(120, 0),
        "replies of 120 tokens, after an update": batch(120, 0.04),
    }


def ratio_error(ratios: Array, logits: Array, tokens: Array, logged: Array) -> float:
    return float(np.max(np.abs(ratios / np.exp(true_log_probability(logits, tokens) - logged) - 1)))


TRAINER = ClinicCase(
    title="The two scores",
    report="One program writes replies, and logs the log-probability of each. A second, below, "
    "scores them again for training. Before any update both have the same model, so the ratio of "
    "their probabilities should be 1. For long replies it is anywhere from about 0.4 to 2.5.",
    promise="For each reply, the result is its probability under `logits`, divided by the "
    "probability whose logarithm is in `logged`.",
    source='''
    def program(logits, tokens, logged):
        """How much likelier each reply has become. The axes are reply, position and token."""
        shifted = logits - logits.max(axis=2, keepdims=True)
        log_totals = np.log(np.exp(shifted).sum(axis=2, keepdims=True))
        log_shares = fl.round_to(shifted - log_totals, fl.BF16)
        chosen = np.take_along_axis(log_shares, tokens[:, :, None], axis=2)
        scores = fl.round_to(chosen.sum(axis=(1, 2)), fl.BF16)
        changes = scores - logged
        ratios = np.exp(changes)
        return ratios
    ''',
    inputs=replies,
    error=ratio_error,
    error_is="relative error of the worst ratio",
    limit=0.03,
    causes={"coarse steps": ["scores", "log_shares"], "cancellation": ["changes"]},
    look_alike="underflow",
    blameless="ratios",
    hints=[
        "Probe `inputs[1]`. How large are the `scores`, and what is BF16's step at that size?",
        "`scores` is off by less than 1%, but that is an error of up to 1, and `exp` turns an "
        "error of 1 into a factor of 2.7. For a logarithm, it is the absolute error that counts.",
        "Keep the log-probabilities in FP32: both each token's, and their sum.",
    ],
    wrong_repairs=[
        WrongRepair(
            "only the sum widened",
            "fl.round_to(chosen.sum(axis=(1, 2)), fl.BF16)",
            "chosen.sum(axis=(1, 2))",
            "That removes the larger error. But each token's log-probability is still rounded, "
            "and 120 of those small errors add up.",
        ),
        WrongRepair(
            "both sides rounded",
            "scores - logged",
            "scores - fl.round_to(logged, fl.BF16)",
            "Now the two usually agree before an update, but only because both are too coarse to "
            "show a change. After an update the ratio is wrong. Make the rough one finer.",
        ),
        WrongRepair(
            "the ratio clipped",
            "np.exp(changes)",
            "np.clip(np.exp(changes), 1 - SIZE, 1 + SIZE)",
            "Clipping makes the ratios look calm, but they are still noise, and real changes are "
            "cut off too. Find the line that adds the noise.",
            sizes=[0.01, 0.1, 0.2],
        ),
    ],
)

CASES = [DASHBOARD, TRANSCRIBER, TRAINER]
