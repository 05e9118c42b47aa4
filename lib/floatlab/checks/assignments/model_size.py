"""The exercises of lesson 9, on model size."""

from collections.abc import Callable
from typing import Any

import numpy as np

from floatlab.checks.compare import Comparison, same_values
from floatlab.checks.exercise import Cases, Exercise, Mistake, Question, Shrink, Trait
from floatlab.checks.personal import Draw
from floatlab.checks.shortcuts import Rules
from floatlab.memory import CONFIGS, GB, GiB, from_config, kv_bytes, weight_bytes
from floatlab.memory.costs import TRAINING_STATE
from floatlab.quantization import int_scheme

ASSIGNMENT = "09_model_size"

Config = dict[str, Any]
PLAIN = Rules(forbid=())
CLOSE = Comparison(relative=1e-6)  # float32 arithmetic passes

WEIGHT_GB = Exercise(
    name="weight_gb",
    reference=lambda parameters, bits: parameters * bits / 8 / GB,
    cases=lambda rng: {
        "all": [(10**9, 8), (7 * 10**9, 16), (70 * 10**9, 4.25), (134_515_008, 32), (0, 16), (5, 3)]
        + [(int(rng.integers(10**6, 10**12)), bits) for bits in (3, 4, 4.125, 6, 8.5, 16)]
    },
    compare=CLOSE,
    rules=PLAIN,
    mistakes=[
        Mistake(
            "bits for bytes",
            lambda parameters, bits: parameters * bits / GB,
            "That is the size in gigabits. A byte is 8 bits, so divide by 8.",
        ),
        Mistake(
            "GiB for GB",
            lambda parameters, bits: parameters * bits / 8 / GiB,
            "You are 7% low: that is the size in GiB. A GB is 10**9 bytes.",
        ),
        Mistake(
            "whole bytes for each weight",
            lambda parameters, bits: parameters * (bits // 8) / GB,
            "Weights are packed, so one weight can take part of a byte. Divide with `/`, not `//`.",
        ),
    ],
    hints=[
        "Multiply the parameters by their bits. Then turn bits into bytes, and bytes into GB.",
        "A byte is 8 bits, and a GB is 10**9 bytes.",
    ],
)


def _config(vocabulary: int, layers: int, mlp: int, heads: int, kv: int, size: int) -> Config:
    return {
        "vocab_size": vocabulary,
        "hidden_size": heads * size,
        "num_hidden_layers": layers,
        "intermediate_size": mlp,
        "num_attention_heads": heads,
        "num_key_value_heads": kv,
        "tie_word_embeddings": False,
    }


def _configs(rng: np.random.Generator, grouped: bool, count: int = 5) -> list[Config]:
    """A toy that can be counted by hand, a real model, and some invented ones."""
    toy = _config(10, 1, 6, 2, 1 if grouped else 2, 2)
    real = CONFIGS["Llama-3-8B" if grouped else "Llama-2-7B"]
    invented = []
    for _ in range(count):
        vocabulary, layers, mlp, kv = rng.integers(2, [200_000, 100, 30_000, 12]).tolist()
        heads = kv * (int(rng.integers(2, 9)) if grouped else 1)
        invented.append(_config(vocabulary, layers, mlp, heads, kv, 16 * int(rng.integers(2, 9))))
    return [toy, {key: real[key] for key in toy}, *invented]


def _count(config: Config, without: str = "", **changes: object) -> int:
    model = from_config({"model_type": "llama", **config, **changes})
    return sum(part.parameters for part in model.parts if part.name != without)


COUNT_PARAMETERS = Exercise(
    name="count_parameters",
    reference=lambda config: _count(config),
    cases=lambda rng: {
        "plain": [(config,) for config in _configs(rng, grouped=False)],
        "grouped and tied": [
            (config | {"tie_word_embeddings": tied},)
            for config in _configs(rng, grouped=True, count=3)
            for tied in (False, True)
        ],
    },
    compare=same_values,
    rules=PLAIN,
    traits=[
        Trait(
            "there are fewer KV heads than query heads",
            lambda config: config["num_key_value_heads"] < config["num_attention_heads"],
            "Only `k_proj` and `v_proj` shrink then. A head still has `hidden_size // "
            "num_attention_heads` channels.",
        ),
        Trait(
            "there is more than one layer",
            lambda config: config["num_hidden_layers"] > 1,
            "Each layer has seven matrices and two norms. The tables and the final norm count "
            "only once.",
        ),
    ],
    mistakes=[
        Mistake(
            "tied embeddings counted twice",
            lambda config: _count(config, tie_word_embeddings=False),
            "When `tie_word_embeddings` is true, the output head is the embedding. Count that "
            "table once.",
        ),
        Mistake(
            "no output head",
            lambda config: _count(config, tie_word_embeddings=True),
            "Unless they are tied, tokens come in through one table and go out through another. "
            "Add a second table of the same size.",
        ),
        Mistake(
            "query heads for KV heads",
            lambda config: _count(config, num_key_value_heads=None),
            "`k_proj` and `v_proj` have rows only for the KV heads: `num_key_value_heads` times "
            "the size of a head.",
        ),
        Mistake(
            "two matrices in the MLP",
            lambda config: _count(config, "gate_proj"),
            "This MLP has three matrices of the same size: gate, up and down.",
        ),
        Mistake(
            "no norms",
            lambda config: _count(config, "norms"),
            "The matrices are right. Each norm also has one weight for each channel. There are "
            "two in each layer, and one at the end.",
        ),
        Mistake(
            "no final norm",
            lambda config: _count(config) - config["hidden_size"],
            "You are short by exactly `hidden_size`. Add the norm that follows the last layer.",
        ),
        Mistake(
            "one norm in a layer",
            lambda config: _count(config) - config["num_hidden_layers"] * config["hidden_size"],
            "Each layer has two norms: one before the attention, and one before the MLP.",
        ),
        Mistake(
            "no output projection",
            lambda config: _count(config, "o_proj"),
            "The attention has four matrices: q, k, v and o. You count only three.",
        ),
        Mistake(
            "one layer only",
            lambda config: _count(config, num_hidden_layers=1),
            "You count one layer. Multiply its parameters by `num_hidden_layers`.",
        ),
    ],
    hints=[
        "Count one layer, multiply by the layers, and then add what lies outside them.",
        "A head has `hidden_size // num_attention_heads` channels. `k_proj` and `v_proj` have "
        "that many rows for each KV head.",
    ],
)


def kv_cache_bytes(config: Config, context: int, batch: int, bits: int, **changes: object) -> int:
    model = from_config({"model_type": "llama", **config, **changes})
    return (kv_bytes(model, context, batch) or 0) * bits // 16


def _cache_cases(rng: np.random.Generator) -> Cases:
    toy, *others = _configs(rng, grouped=True)
    drawn = [
        (config, int(rng.integers(2, 10**5)), int(rng.integers(2, 64)), (16, 8, 4)[index % 3])
        for index, config in enumerate(others + _configs(rng, grouped=False, count=1))
    ]
    return {"all": [(toy, 1, 1, 8), (toy, 10, 3, 16), (toy, 0, 1, 16), *drawn]}


KV_CACHE_BYTES = Exercise(
    name="kv_cache_bytes",
    reference=kv_cache_bytes,
    cases=_cache_cases,
    compare=same_values,
    rules=PLAIN,
    mistakes=[
        Mistake(
            "K without V",
            lambda *given: kv_cache_bytes(*given) / 2,
            "That is exactly half. Each token leaves both a key and a value in each KV head.",
        ),
        Mistake(
            "query heads for KV heads",
            lambda *given: kv_cache_bytes(*given, num_key_value_heads=None),
            "Your keys and values are as wide as the queries. There are `num_key_value_heads` "
            "of them, and each is `hidden_size // num_attention_heads` wide.",
        ),
        Mistake(
            "bits for bytes",
            lambda *given: kv_cache_bytes(*given) * 8,
            "That is the size in bits. Divide by 8.",
        ),
        Mistake(
            "one cache for the whole batch",
            lambda config, context, batch, bits: kv_cache_bytes(config, context, 1, bits),
            "Each sequence has a cache of its own. Multiply by `batch`.",
        ),
        Mistake(
            "a head as wide as the model",
            lambda config, *rest: kv_cache_bytes(config, *rest) * config["num_attention_heads"],
            "A head has only `hidden_size // num_attention_heads` channels, not all of "
            "`hidden_size`.",
        ),
        Mistake(
            "whole bytes for each number",
            lambda config, context, batch, bits: kv_cache_bytes(
                config, context, batch, bits // 8 * 8
            ),
            "`4 // 8` is 0. Multiply by `bits` first, and divide by 8 last.",
        ),
    ],
    hints=[
        "Count the numbers that one token leaves in one layer. Then multiply by the layers, the "
        "tokens, the sequences and the bytes of a number.",
        "A token leaves a key and a value for each KV head, each with `hidden_size // "
        "num_attention_heads` numbers.",
    ],
)


def longest_context(config: Config, weights: int, device_gib: float, batch: int) -> int:
    return max(0, _room(weights, device_gib) // kv_cache_bytes(config, 1, batch, 16))


def _room(weights: int, device_gib: float) -> int:
    return round(device_gib * GiB) - 2 * GB - weights


def _context_cases(rng: np.random.Generator) -> Cases:
    _, llama, *others = _configs(rng, grouped=True)
    exactly_100 = _room(100 * 131_072, 24)
    chosen = [(16 * GB, 24, 1), (16 * GB, 24, 7), (16 * GB, 16, 1)]
    chosen += [(exactly_100, 24, 1), (exactly_100 + 1, 24, 1), (_room(1, 24), 24, 1)]
    drawn = [(config, *rng.integers([GB, 24, 1], [20 * GB, 81, 33]).tolist()) for config in others]
    return {"all": [(llama, *case) for case in chosen] + drawn}


LONGEST_CONTEXT = Exercise(
    name="longest_context",
    reference=longest_context,
    cases=_context_cases,
    compare=same_values,
    rules=PLAIN,
    mistakes=[
        Mistake(
            "GB for GiB",
            lambda config, weights, gib, batch: longest_context(
                config, weights, gib * GB / GiB, batch
            ),
            "The device has 7% more than you gave it. A GiB is 2**30 bytes.",
        ),
        Mistake(
            "no headroom",
            lambda config, weights, gib, batch: longest_context(
                config, weights - 2 * GB, gib, batch
            ),
            "Your cache fills the whole device. First take off the headroom, 2 * 10**9 bytes.",
        ),
        Mistake(
            "a negative context",
            lambda config, weights, gib, batch: (
                _room(weights, gib) // kv_cache_bytes(config, 1, batch, 16)
            ),
            "When the weights themselves do not fit, the answer is 0. Use `max(0, ...)`.",
        ),
        Mistake(
            "headroom in GiB",
            lambda config, weights, gib, batch: longest_context(
                config, weights - 2 * GB, gib - 2, batch
            ),
            "The device is in GiB, but the headroom is in GB: 2 * 10**9 bytes.",
        ),
        Mistake(
            "one sequence only",
            lambda config, weights, gib, batch: longest_context(config, weights, gib, 1),
            "All `batch` sequences share the room. Divide by what one token costs for all of them.",
        ),
    ],
    hints=[
        "Work out the bytes that are left for the cache, and what one more token costs the batch.",
        "Part of a token is no use, so divide with `//`. Then keep the result from going below 0.",
    ],
)


def _training(parameters: int, trainable: int, state: int = sum(TRAINING_STATE.values())) -> int:
    return 2 * (parameters - trainable) + state * trainable


TRAINING_BYTES = Exercise(
    name="training_bytes",
    reference=_training,
    cases=lambda rng: {
        "all": [(1, 1), (1, 0), (100, 10), (8_030_261_248, 8_030_261_248)]
        + [tuple(rng.integers([10**9, 1], [10**11, 10**9]).tolist()) for _ in range(4)]
    },
    compare=same_values,
    rules=PLAIN,
    traits=[
        Trait(
            "some parameters are trained",
            lambda parameters, trainable: trainable,
            "Each of those has a 16-bit weight and gradient, an FP32 master copy, and two FP32 "
            "averages for Adam.",
        ),
        Trait(
            "some parameters are frozen",
            lambda parameters, trainable: trainable < parameters,
            "There are `parameters - trainable` of those, and each takes 2 bytes.",
        ),
    ],
    mistakes=[
        Mistake(
            "one FP32 copy too few",
            lambda parameters, trainable: _training(parameters, trainable, 12),
            "You are 4 bytes short for each trained parameter. Count the master copy, and both "
            "of Adam's averages.",
        ),
        Mistake(
            "trained weights counted twice",
            lambda parameters, trainable: _training(parameters, trainable, 18),
            "`trainable` is a part of `parameters`. Each has one 16-bit copy, not two. The "
            "frozen ones number `parameters - trainable`.",
        ),
        Mistake(
            "frozen weights left out",
            lambda parameters, trainable: _training(trainable, trainable),
            "A frozen weight is never updated, but it is still stored. Add 2 bytes for each.",
        ),
        Mistake(
            "bits for bytes",
            lambda parameters, trainable: 8 * _training(parameters, trainable),
            "That is the size in bits. Divide by 8.",
        ),
        Mistake(
            "the gradient left out",
            lambda parameters, trainable: _training(parameters, trainable, 14),
            "You are 2 bytes short for each trained parameter. It has a 16-bit gradient as well "
            "as a 16-bit weight.",
        ),
    ],
    hints=[
        "A frozen parameter takes 2 bytes. There are `parameters - trainable` of those.",
        "A trained one has a weight and a gradient in 16 bits, and three numbers in FP32.",
    ],
)


def _draw_model(draw: Draw) -> dict[str, Any]:
    kv_heads = draw.choice([2, 4, 8])
    sizes = draw.integer(30, 150) * 1000, draw.integer(16, 60), draw.integer(24, 96) * 256
    config = _config(*sizes, kv_heads * draw.integer(2, 6), kv_heads, 128)
    return {
        "config": config,
        "bits": draw.choice([3, 4, 5, 6]),
        "group": draw.choice([32, 64, 128]),
    }


def _quantized(config: Config, bits: int, group: int) -> int:
    model = from_config({"model_type": "llama", **config})
    return weight_bytes(model, int_scheme(bits, group))


def _without_scales(config: Config, bits: int, group: int) -> int:
    parts = from_config({"model_type": "llama", **config}).parts
    return sum(part.parameters * (bits if part.role == "linear" else 16) for part in parts) // 8


MY_MODEL_BYTES = Question(
    name="my_model_bytes",
    reference=_quantized,
    draw=_draw_model,
    text=lambda config, bits, group: (
        "Your model has "
        + ", ".join(f"`{key}` = {value}" for key, value in config.items())
        + f". The seven matrices of each layer are stored as **int{bits}**, with one FP16 scale "
        f"for each **{group}** weights. Everything else stays in BF16. How many bytes is it?"
    ),
    compare=same_values,
    mistakes=[
        Mistake(
            "no scales",
            _without_scales,
            "The codes are counted, but not the scales. Add 2 bytes for each group.",
        ),
        Mistake(
            "everything quantized",
            lambda config, bits, group: _count(config) * (bits + 16 / group) / 8,
            "The embedding, the output head and the norms keep all 16 bits.",
        ),
        Mistake(
            "bits for bytes",
            lambda *given: 8 * _quantized(*given),
            "That is the size in bits. Divide by 8.",
        ),
    ],
    hints=[
        "Split the parameters in two: those in the seven matrices, and the rest.",
        "A quantized weight costs `bits + 16 / group` bits.",
    ],
)


def _times(
    parameters: int, weights: int, cache: int, batch: int, bandwidth: int, rate: int
) -> tuple[float, float]:
    return (weights + batch * cache) / bandwidth, 2 * parameters * batch / rate


def _drawn_server(rng: np.random.Generator) -> list[int]:
    """Parameters, bytes of weights, bytes of one cache, bandwidth, and operations a second."""
    parameters = int(rng.integers(10**9, 2 * 10**10))
    weights, cache = parameters * int(rng.choice([4, 8, 16])) // 8, int(10 ** rng.uniform(6, 9))
    return [
        parameters,
        weights,
        cache,
        *rng.integers([10**12, 10**14], [4 * 10**12, 10**15]).tolist(),
    ]


def _step_cases(rng: np.random.Generator) -> Cases:
    chosen = [(10, 20, 0, 1, 10, 100), (10, 20, 5, 4, 10, 100), (10, 20, 1, 33, 10, 100)]
    chosen += [(10, 20, 0, 64, 10, 100), (10, 20, 1, 8, 100, 10)]  # nearly all arithmetic
    servers = [(_drawn_server(rng), 2**n) for n in range(12)]
    return {"all": chosen + [(*server[:3], batch, *server[3:]) for server, batch in servers]}


def seconds_per_step(
    parameters: int, weights: int, cache: int, batch: int, bandwidth: int, rate: int
) -> float:
    return max(_times(parameters, weights, cache, batch, bandwidth, rate))


SECONDS_PER_STEP = Exercise(
    name="seconds_per_step",
    reference=seconds_per_step,
    cases=_step_cases,
    compare=CLOSE,
    rules=PLAIN,
    traits=[
        Trait(
            "the arithmetic takes longer than the reading",
            lambda *given: _times(*given)[1] > _times(*given)[0],
            "That time is 2 operations, times the parameters, times the batch, divided by `rate`.",
        ),
    ],
    shrink=Shrink(digits=["parameters", "weights", "cache", "bandwidth", "rate"]),
    mistakes=[
        Mistake(
            "reading and arithmetic added",
            lambda *given: sum(_times(*given)),
            "The device reads and computes at the same time. Take the larger of the two times, "
            "not their sum.",
        ),
        Mistake(
            "arithmetic ignored",
            lambda *given: _times(*given)[0],
            "With a large batch, the multiplying takes longer than the reading. Work out that "
            "time too, and take the larger.",
        ),
        Mistake(
            "weights read for each sequence",
            lambda p, weights, cache, batch, *device: max(
                _times(p, weights * batch, cache, batch, *device)
            ),
            "One read of the weights serves the whole batch. Multiply only the cache by `batch`.",
        ),
        Mistake(
            "one cache for the whole batch",
            lambda p, weights, cache, batch, *device: max(
                _times(p, weights, cache / batch, batch, *device)
            ),
            "`cache` is the bytes of one sequence, and a step reads every sequence's. Multiply "
            "it by `batch`.",
        ),
        Mistake(
            "the faster of the two",
            lambda *given: min(_times(*given)),
            "The step ends only when both the reading and the arithmetic have. Take the larger "
            "time.",
        ),
    ],
    hints=[
        "Work out two times: one to read the bytes, and one to do the operations. The step takes "
        "the larger.",
        "The weights are read once. The cache and the operations count once for each sequence.",
    ],
)


def _raw_limits(
    parameters: int, weights: int, cache: int, memory: int, bandwidth: int, rate: int, promise: int
) -> list[int]:
    """The largest batch that memory, bandwidth and arithmetic would each allow."""
    limits = (memory - weights) // cache, (bandwidth // promise - weights) // cache
    return [*limits, rate // (2 * parameters * promise)]


def _batch_limits(*given: int) -> list[int]:
    return [max(0, limit) for limit in _raw_limits(*given)]


def _promise_cases(rng: np.random.Generator) -> Cases:
    # Powers of two keep a step's time exact, so rounding cannot break a promise just kept.
    chosen = [(8, 16, 4, 56, 1024, 4096, 2), (8, 16, 4, 55, 1024, 4096, 2)]
    chosen += [(8, 16, 4, 999, 128, 4096, 2), (8, 16, 4, 999, 1024, 256, 2)]
    chosen += [(8, 16, 4, 10, 1024, 4096, 2), (8, 16, 4, 999, 16, 4096, 2)]
    servers = [_drawn_server(rng) for _ in range(20)]
    drawn = [(*s[:3], 80 * GB, *s[3:], int(rng.integers(5, 100))) for s in servers]
    return {"all": chosen + drawn}


def largest_batch(
    parameters: int, weights: int, cache: int, memory: int, bandwidth: int, rate: int, promise: int
) -> int:
    return min(_batch_limits(parameters, weights, cache, memory, bandwidth, rate, promise))


def _decided_by(limit: int) -> Callable[..., bool]:
    return lambda *given: _batch_limits(*given)[limit] == largest_batch(*given) > 0


LARGEST_BATCH = Exercise(
    name="largest_batch",
    reference=largest_batch,
    cases=_promise_cases,
    compare=same_values,
    rules=PLAIN,
    traits=[
        Trait(
            "memory decides the answer",
            _decided_by(0),
            "`weights + batch * cache` may be at most `memory`, and an exact fit counts.",
        ),
        Trait(
            "the reading decides the answer",
            _decided_by(1),
            "`weights + batch * cache` may be at most `bandwidth / promise`, and an exact fit "
            "counts.",
        ),
        Trait(
            "the arithmetic decides the answer",
            _decided_by(2),
            "`2 * parameters * batch` may be at most `rate / promise`, and an exact fit counts.",
        ),
    ],
    mistakes=[
        Mistake(
            "memory alone",
            lambda *given: _batch_limits(*given)[0],
            "They all fit, but the steps are too slow. A step may also take at most `1 / "
            "promise` seconds.",
        ),
        Mistake(
            "speed alone",
            lambda *given: min(_batch_limits(*given)[1:]),
            "That many would be fast enough, but do not fit. `weights + batch * cache` may be at "
            "most `memory`.",
        ),
        Mistake(
            "arithmetic ignored",
            lambda *given: min(_batch_limits(*given)[:2]),
            "The bytes fit, and can be read in time. The `2 * parameters * batch` operations "
            "must finish in time too.",
        ),
        Mistake(
            "a negative batch",
            lambda *given: min(_raw_limits(*given)),
            "If not even one sequence can be served, the answer is 0. Use `max(0, ...)`.",
        ),
        Mistake(
            "an exact fit not counted",
            lambda p, weights, cache, memory, bandwidth, rate, promise: largest_batch(
                p, weights, cache, memory - 1, bandwidth - 1, rate - 1, promise
            ),
            "Meeting a limit exactly counts. Compare with `<=`.",
        ),
    ],
    hints=[
        "Each sequence gets one token a step, so a step may take at most `1 / promise` seconds.",
        "Memory, reading and arithmetic each put a ceiling on the batch. Solve for each, round "
        "down, and take the lowest.",
    ],
)

TASKS = [
    WEIGHT_GB,
    TRAINING_BYTES,
    COUNT_PARAMETERS,
    MY_MODEL_BYTES,
    KV_CACHE_BYTES,
    LONGEST_CONTEXT,
    SECONDS_PER_STEP,
    LARGEST_BATCH,
]
