"""Practice for lesson 9: bytes, users and tokens a second."""

import math
from fractions import Fraction

from floatlab.checks.personal import Draw
from floatlab.checks.practice.keys import NumberKey
from floatlab.checks.practice.paper import counted, num
from floatlab.checks.practice.problem import Problem, WrongAnswer
from floatlab.formats import (
    E4M3,
    FP16,
)


def weights_size(draw: Draw) -> Problem:
    billions, size = draw.choice([4, 8, 12, 16, 24, 32, 40, 72]), draw.choice([16, 32, 64])
    code_bits = draw.choice([4, 4, 8])
    bits = code_bits + Fraction(16, size)
    return Problem(
        text=f"A model has **{billions}** billion weights, all in **int{code_bits}** with an FP16 "
        f"scale for each **{size}**. How large is it?",
        answer=NumberKey(billions * bits / 8, "GB", digits=3),
        mistakes=[
            WrongAnswer(
                "scales not counted",
                Fraction(billions * code_bits, 8),
                f"Add each weight's share of a scale first: 16 bits among {size}.",
            ),
            WrongAnswer("bits, not bytes", billions * bits, "Divide by 8 to turn bits into bytes."),
            WrongAnswer(
                "GiB, not GB",
                billions * bits / 8 * 10**9 / 2**30,
                "A GB is 10⁹ bytes, so there is no need to divide by 2³⁰.",
            ),
        ],
        working=[
            f"With its share of a scale, a weight costs {code_bits} + 16 / {size} = {num(bits)} "
            "bits.",
            f"At 8 bits, a billion weights is a GB. So these take {billions} × {num(bits)} / 8 = "
            f"{num(billions * bits / 8)} GB.",
        ],
    )


def layer_parameters(draw: Draw) -> Problem:
    heads, head_size = draw.choice([4, 6, 8, 10]), draw.choice([5, 10, 20, 25, 50])
    kv_heads, width = draw.integer(1, 2), heads * head_size
    mlp = width * draw.integer(2, 4)
    square, narrow, wide = width * width, kv_heads * head_size * width, width * mlp
    total = 2 * square + 2 * narrow + 3 * wide
    return Problem(
        text=f"A tiny transformer has **{width}** channels, split into **{heads}** heads that "
        f"share **{kv_heads}** KV head{'s' * (kv_heads > 1)}. Its MLP widens a row to **{mlp}**. "
        "How many parameters are in one layer's seven matrices?",
        answer=NumberKey(total, "parameters", whole=True),
        mistakes=[
            WrongAnswer(
                "k and v at full size",
                4 * square + 3 * wide,
                f"k and v have rows only for the KV heads. Give each KV head {head_size} rows.",
            ),
            WrongAnswer(
                "two MLP matrices", total - wide, "Count three in the MLP: gate, up and down."
            ),
            WrongAnswer("norms counted", total + 2 * width, "Leave out the norms this time."),
        ],
        working=[
            f"q and o are square: 2 × {width} × {width} = {2 * square}.",
            f"A head has {width} / {heads} = {head_size} rows, and k and v have them only for the "
            f"KV heads: 2 × {kv_heads} × {head_size} × {width} = {2 * narrow}.",
            f"gate, up and down have 3 × {width} × {mlp} = {3 * wide}.",
            f"In all, {2 * square} + {2 * narrow} + {3 * wide} = {total} parameters.",
        ],
    )


def cache_a_token(draw: Draw) -> Problem:
    layers, kv_heads = draw.choice([10, 20, 30, 40, 80]), draw.choice([2, 4, 8])
    head_size, fmt = draw.choice([64, 128]), draw.choice([FP16, FP16, E4M3])
    heads, each = kv_heads * draw.choice([4, 8]), fmt.bits // 8
    a_layer = 2 * kv_heads * head_size * each
    total = Fraction(layers * a_layer, 1024)
    return Problem(
        text=f"A model has **{layers}** layers, each with **{heads}** query heads and "
        f"**{kv_heads}** KV heads of **{head_size}** channels. How much does one token add to a "
        f"KV cache in **{fmt.name}**? A KiB is 1024 bytes.",
        answer=NumberKey(total, "KiB"),
        mistakes=[
            WrongAnswer(
                "query heads counted",
                total * heads / kv_heads,
                "Queries are not stored. Count only the KV heads.",
            ),
            WrongAnswer(
                "a factor of 2 missing",
                total / 2,
                "Count both a key and a value, and the bytes that each number takes.",
            ),
            WrongAnswer(
                "one layer only", total / layers, "Multiply by the layers: each has a cache."
            ),
        ],
        working=[
            f"A number in {fmt.name} takes {counted(each, 'byte')}.",
            f"In one layer, each KV head keeps a key and a value: 2 × {kv_heads} × {head_size} × "
            f"{each} = {a_layer} bytes. In KiB, {a_layer} / 1024 = {num(total / layers)}.",
            f"Over all layers, {layers} × {num(total / layers)} = {num(total)} KiB.",
        ],
    )


def users_that_fit(draw: Draw) -> Problem:
    device, cache = draw.choice([20, 40, 80]), draw.choice([2, 3, 4])
    headroom = device // 10
    weights = draw.integer(device // 4, device // 2)
    left = device - headroom - weights
    return Problem(
        text=f"A device has **{device}** GiB, of which a tenth is kept as headroom. The weights "
        f"take **{weights}** GiB, and each sequence's cache takes **{cache}** GiB. How many "
        "sequences fit?",
        answer=NumberKey(left // cache, "sequences", whole=True),
        mistakes=[
            WrongAnswer(
                "headroom forgotten",
                (device - weights) // cache,
                "Take away a tenth of the device as well as the weights.",
            ),
            WrongAnswer(
                "rounded up", math.ceil(left / cache), "Round down: part of a cache is no use."
            ),
            WrongAnswer(
                "weights for every user",
                (device - headroom) // (weights + cache),
                "The weights are shared. Take them away just once.",
            ),
        ],
        working=[
            f"The headroom is {device} / 10 = {headroom} GiB.",
            f"The caches live in what is left: {device} − {headroom} − {weights} = {left} GiB.",
            f"{left} / {cache} = {num(Fraction(left, cache), 4)}, so there is room for "
            f"{left // cache} sequences.",
        ],
    )


def speed_ceiling(draw: Draw) -> Problem:
    billions, bits = draw.choice([4, 8, 10, 20, 40]), draw.choice([4, 16])
    bandwidth, size = 400 * draw.integer(1, 8), Fraction(billions * bits, 8)
    return Problem(
        text=f"A model has **{billions}** billion parameters of **{bits}** bits each. The device "
        f"reads **{bandwidth}** GB a second. At most, how fast can it write for one user? Ignore "
        "the cache.",
        answer=NumberKey(bandwidth / size, "tokens a second"),
        mistakes=[
            WrongAnswer(
                "a byte a parameter",
                Fraction(bandwidth, billions),
                f"Divide by the bytes, not the parameters. Each takes {bits} / 8 bytes.",
            ),
            WrongAnswer(
                "bits, not bytes", bandwidth / size / 8, "Divide the bits by 8 to get the size."
            ),
        ],
        working=[
            f"The weights take {billions} × {bits} / 8 = {num(size)} GB.",
            f"All are read again for every token, so the ceiling is {bandwidth} / {num(size)} = "
            f"{num(bandwidth / size)} tokens a second.",
        ],
    )


def training_memory(draw: Draw) -> Problem:
    trained, frozen = draw.integer(1, 4), draw.integer(3, 12)
    total = 16 * trained + 2 * frozen
    return Problem(
        text=f"A BF16 model has **{trained + frozen}** billion parameters. We train **{trained}** "
        "billion of them with Adam in mixed precision, and freeze the rest. How much memory does "
        "that take, before any activations?",
        answer=NumberKey(total, "GB"),
        mistakes=[
            WrongAnswer(
                "frozen weights left out",
                16 * trained,
                "The forward pass still needs the frozen weights. Add 2 bytes for each.",
            ),
            WrongAnswer(
                "everything trained",
                16 * (trained + frozen),
                "A frozen weight needs no gradient, master copy or averages. Give it 2 bytes.",
            ),
            WrongAnswer(
                "one FP32 copy missing",
                total - 4 * trained,
                "Count three numbers in FP32: the master copy, and both of Adam's averages.",
            ),
        ],
        working=[
            "A trained parameter has a weight and a gradient in BF16, and a master copy and two "
            "averages in FP32: 2 + 2 + 4 + 4 + 4 = 16 bytes.",
            f"The other {frozen} billion need only their own 2 bytes. A billion bytes is a GB.",
            f"In all, {trained} × 16 + {frozen} × 2 = {total} GB.",
        ],
    )


GENERATORS = [
    weights_size,
    layer_parameters,
    cache_a_token,
    users_that_fit,
    speed_ceiling,
    training_memory,
]
