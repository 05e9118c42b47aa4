"""Lesson 15's experiments: make a version of the whole model, and compare it with the original."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from floatlab.casting import Floats
from floatlab.errors import InputError
from floatlab.models import sample
from floatlab.models.divergence import TokenScores, kl_divergence
from floatlab.models.llama import BLAS_THREADS
from floatlab.models.measures import surprises
from floatlab.models.pretrained import WINDOW, Pretrained, load_or_explain
from floatlab.progress_bar import progress_bar


def load(source: str) -> Pretrained | None:
    """The model, unless it cannot be had, or FLOATLAB_RECORDED asks to save the time."""
    if os.environ.get("FLOATLAB_RECORDED"):
        print("The model is not loaded, so the cells that say `if model` show recorded results.")
        return None
    return load_or_explain(source)


class Examiner:
    """Runs the original model on `texts` once, and then compares any version with it.

    Only the first `WINDOW` tokens of a text are used, since their logits take 100 MB.
    """

    def __init__(self, model: Pretrained, texts: Sequence[str]) -> None:
        self.texts = [model.encode(text)[:WINDOW] for text in texts]
        if isinstance(texts, str) or min(map(len, self.texts), default=0) < 3:
            raise InputError("give a list of texts, each of at least three tokens")
        self.logits = [model.network.logits(tokens[:-1]) for tokens in self.texts]

    def __call__(self, version: Pretrained) -> TokenScores:
        scores = []
        for tokens, before in zip(self.texts, self.logits, strict=True):
            after = version.network.logits(tokens[:-1])
            agrees = after.argmax(axis=1) == before.argmax(axis=1)
            extra = surprises(after, tokens[1:]) - surprises(before, tokens[1:])
            scores.append([kl_divergence(before, after), agrees, extra])
        return TokenScores(*np.hstack(scores))


def calibrated(model: Pretrained, store: Callable[[Floats, Floats], Floats]) -> Pretrained:
    """The version in which each matrix `w` has become `store(w, x)`.

    `x` is the matrix's input on the 2,048 tokens of `sample.written()`. It is gathered a layer at
    a time, because all 30 layers' inputs together would take 800 MB.
    """
    network, changed = model.network, {}
    streams = [network.weights["embed_tokens"][tokens] for tokens in sample.written()]
    inputs: dict[str, list[Floats]] = {}

    def gather(name: str, x: Floats) -> None:
        inputs.setdefault(name, []).append(x)

    with threadpool_limits(BLAS_THREADS, "blas"):
        for layer in progress_bar(range(network.layers)):
            streams = [network.layer(stream, layer, {}, gather) for stream in streams]
            for name, x in inputs.items():
                stored = store(network.weights[name].copy(), np.vstack(x))
                changed[name] = np.ascontiguousarray(stored, np.float32)
            inputs.clear()
    return model.with_weights(changed)


def with_cache(
    model: Pretrained, keys: Callable[[Floats], Floats], values: Callable[[Floats], Floats]
) -> Pretrained:
    """The version whose KV cache stores `keys(k)` and `values(v)`: (heads, tokens, channels)."""
    network = replace(model.network, store=lambda k, v: (keys(k), values(v)))
    return replace(model, network=network)
