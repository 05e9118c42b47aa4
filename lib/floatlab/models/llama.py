"""A Llama-style language model, the whole of it, in float32 NumPy.

Every matrix is stored as (outputs, inputs), so a linear layer is `x @ w.T`. Activations have
one row for each token.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from threadpoolctl import threadpool_limits

from floatlab.casting import Floats

Cache = dict[int, tuple[Floats, Floats]]  # each layer's keys and values so far
Watcher = Callable[[str, Floats], None]
Store = Callable[[Floats, Floats], tuple[Floats, Floats]]

# BLAS threads spin while they wait for each other, so on a shared machine two are slower than one.
BLAS_THREADS = 1


@dataclass(frozen=True)
class Llama:
    """Weights, named as in the file but for "model." and ".weight", and the four other numbers.

    `store(keys, values)` gives what the KV cache keeps of new keys and values, each of shape
    (KV heads, tokens, head size). Without it, the cache keeps them exactly.
    """

    weights: dict[str, Floats]
    layers: int
    head_size: int
    rope_theta: float
    norm_eps: float
    store: Store | None = None

    def logits(self, tokens: Sequence[int], watch: Watcher | None = None) -> Floats:
        """Row i scores every token in the vocabulary as the one that follows `tokens[i]`.

        `watch(name, x)` is shown the input of each linear layer, and each layer's residual stream.
        """
        with threadpool_limits(BLAS_THREADS, "blas"):
            return self._scores(self._run(tokens, {}, watch or _ignore))

    def activations(self, tokens: Sequence[int]) -> dict[str, Floats]:
        """All that `logits` would show to `watch`, without the work of scoring the vocabulary."""
        seen: dict[str, Floats] = {}
        with threadpool_limits(BLAS_THREADS, "blas"):
            self._run(tokens, {}, seen.__setitem__)
        return seen

    def continuation(self, tokens: Sequence[int], count: int) -> list[int]:
        """`count` more tokens, each the likeliest after those before it."""
        cache: Cache = {}
        written: list[int] = []
        with threadpool_limits(BLAS_THREADS, "blas"):
            for _ in range(count):
                x = self._run(written[-1:] or tokens, cache, _ignore)
                written.append(int(self._scores(x[-1]).argmax()))
        return written

    def _scores(self, x: Floats) -> Floats:
        table = self.weights.get("lm_head", self.weights["embed_tokens"])  # often the same one
        return self._norm(x, "norm") @ table.T

    def _run(self, tokens: Sequence[int], cache: Cache, watch: Watcher) -> Floats:
        x = self.weights["embed_tokens"][list(tokens)]
        for layer in range(self.layers):
            x = self.layer(x, layer, cache, watch)
            watch(f"layers.{layer}.residual", x)
        return x

    def layer(self, x: Floats, layer: int, cache: Cache, watch: Watcher) -> Floats:
        """Attention, then the MLP. Each adds what it finds to the residual stream `x`."""

        def linear(x: Floats, part: str) -> Floats:
            watch(f"layers.{layer}.{part}", x)
            return x @ self.weights[f"layers.{layer}.{part}"].T

        h = self._norm(x, f"layers.{layer}.input_layernorm")
        q = self._heads(linear(h, "self_attn.q_proj"))
        k = self._heads(linear(h, "self_attn.k_proj"))
        v = self._heads(linear(h, "self_attn.v_proj"))
        old_k, old_v = cache.get(layer, (k[:, :0], v[:, :0]))  # the KV cache
        q, k = (rotate(a, old_k.shape[1], self.rope_theta) for a in (q, k))  # mark positions
        if self.store:  # lesson 15 rounds them here
            k, v = self.store(k, v)
        k, v = cache[layer] = np.hstack([old_k, k]), np.hstack([old_v, v])
        x = x + linear(attend(q, k, v), "self_attn.o_proj")

        h = self._norm(x, f"layers.{layer}.post_attention_layernorm")
        gated = silu(linear(h, "mlp.gate_proj")) * linear(h, "mlp.up_proj")
        return x + linear(gated, "mlp.down_proj")

    def _norm(self, x: Floats, name: str) -> Floats:
        """RMSNorm: bring each token to a root mean square of 1, then weigh its channels."""
        rms: Floats = np.sqrt(np.vecdot(x, x)[..., None] / x.shape[-1] + self.norm_eps)
        return x / rms * self.weights[name]

    def _heads(self, x: Floats) -> Floats:
        """From (tokens, heads * head size) to (heads, tokens, head size)."""
        return x.reshape(len(x), -1, self.head_size).swapaxes(0, 1)


def rotate(x: Floats, first_position: int, theta: float) -> Floats:
    """Rotary positions: turn each pair of channels by an angle that grows along the text."""
    _, tokens, size = x.shape
    cos, sin = _turns(first_position, tokens, size, theta)
    a, b = x[..., : size // 2], x[..., size // 2 :]
    return np.concatenate([a * cos - b * sin, b * cos + a * sin], axis=-1)


@lru_cache(maxsize=4)  # every layer asks for the same ones
def _turns(first_position: int, tokens: int, size: int, theta: float) -> tuple[Floats, Floats]:
    speeds = theta ** (-np.arange(0, size, 2) / size)
    angles = np.outer(first_position + np.arange(tokens), speeds)
    return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)


def attend(q: Floats, k: Floats, v: Floats) -> Floats:
    """Each token averages the values up to its own, weighted by how its query meets their keys."""
    (_, new, size), (kv_heads, seen, _) = q.shape, k.shape
    if new > 80:  # the first half may not see the second, so save the work of scoring it
        half, early = new // 2, seen - new + new // 2
        first = attend(q[:, :half], k[:, :early], v[:, :early])
        return np.vstack([first, attend(q[:, half:], k, v)])
    grouped = q.reshape(kv_heads, -1, size)  # several query heads share one key head
    scores = (grouped * size**-0.5 @ k.mT).reshape(-1, new, seen)
    np.copyto(scores[..., -new:], -np.inf, where=~np.tri(new, dtype=bool))  # hide the future
    scores -= scores.max(axis=-1, keepdims=True)
    weights = np.exp(scores, out=scores).reshape(kv_heads, -1, seen)
    mixed: Floats = weights @ v / weights.sum(axis=-1, keepdims=True)
    return mixed.reshape(-1, new, size).swapaxes(0, 1).reshape(new, -1)


@np.errstate(over="ignore")  # an infinite exp gives the right answer, 0
def silu(x: Floats) -> Floats:
    """x / (1 + exp(-x)), worked out in one array."""
    result: Floats = -x
    np.exp(result, out=result)
    result += 1
    return np.divide(x, result, out=result)


def _ignore(name: str, x: Floats) -> None:
    pass
