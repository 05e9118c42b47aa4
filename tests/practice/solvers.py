"""A second way to answer each kind of question, from nothing but its text.

A solver is named after its generator, and takes whatever the text has in bold or as code. It uses
the oracle, NumPy's and ml_dtypes' own types, or a plain search, and none of the generators' code.
"""

import itertools
import math
import re
import statistics
import struct
from fractions import Fraction

import numpy as np
from ml_dtypes import bfloat16, float4_e2m1fn, float8_e4m3fn, float8_e4m3fnuz

import oracle
from floatlab.formats import E4M3, FORMATS, FloatFormat
from oracle import TWO
from practice import solvers_beyond_rounding, solvers_clinic, solvers_pytorch

half = np.float16
RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")


def number(text):
    """A number as the questions write it: 3, −0.5, 1/8, 2⁻⁹ or 1.5 × 2⁻⁹."""
    value = Fraction(1)
    for factor in text.replace("−", "-").split(" × "):
        base, raised = re.fullmatch(r"([-\d./]+)([⁰¹²³⁴⁵⁶⁷⁸⁹⁻]*)", factor).groups()
        value *= Fraction(base) ** int(raised.translate(RAISED) or 1)
    return value


def _read(bold):
    if ", " in bold:
        return [_read(item) for item in bold.split(", ")]
    if bold[0].isalpha():
        return FORMATS.get(bold, bold)
    value = number(bold)
    return int(value) if value.denominator == 1 else value


def solve(name, text):
    marked = re.findall(r"\*\*(.+?)\*\*|`(.+?)`", text)
    solvers = vars(solvers_pytorch) | vars(solvers_clinic) | vars(solvers_beyond_rounding)
    return (solvers | globals())[name](*(code or _read(bold) for bold, code in marked))


def first(test, candidates):
    return next(filter(test, candidates))


def powers_of_two(lowest):
    return (2.0**n for n in itertools.count(lowest))


def nearest(x, levels):
    ranked = sorted(levels, key=lambda level: abs(level - x))
    assert abs(ranked[0] - x) < abs(ranked[1] - x), "a tie that the question does not settle"
    return ranked[0]


def e4m3(x):
    return float(float8_e4m3fn(float(x)))


def decode_normal(fmt, bits):
    return oracle.decode(int(bits.replace(" ", ""), 2), fmt)


decode_subnormal = decode_element = decode_normal


def round_to_mark(fmt, x):
    return oracle.round_to(x, fmt)


round_tiny = stored_position = round_to_mark


# Lessons 1 to 3


def read_binary(bits):
    return Fraction(int(bits.replace(".", ""), 2), 2 ** len(bits.partition(".")[2]))


def write_binary(x):
    return math.floor(x * 32)


def find_significand(x):
    return 2 * math.frexp(x)[0]


def encode_normal(x, fmt):
    if fmt is E4M3:
        return float8_e4m3fn(float(x)).tobytes()[0]
    return int(half(float(x)).view(np.uint16)) >> (16 - fmt.bits)  # E5M2 is FP16's top half.


def decimal_digits(exponent_bits, fraction_bits):
    return math.log10(2 ** (fraction_bits + 1))


def step_size(fmt, x):
    low, high = oracle.neighbours(x, fmt)
    assert high <= fmt.max
    return high - low


def count_steps(fmt, low, high):
    assert all(oracle.round_to(x, fmt) == x for x in (low, high))
    return encode_normal(high, fmt) - encode_normal(low, fmt)


def counter_stops(bits, added):
    fmt = FloatFormat(8, bits)
    return first(lambda x: oracle.round_to(x + added, fmt) == x, powers_of_two(0))


def largest_value(*fields):
    fmt = FloatFormat(*fields)
    return oracle.decode(oracle.finite_codes(fmt) - 1, fmt)


def smallest_normal(*fields):
    return oracle.decode(1 << fields[1], FloatFormat(*fields))


def choose_bias(x):
    return first(lambda bias: smallest_normal(5, 2, bias) <= x, itertools.count())


def smallest_subnormal(*fields):
    return oracle.decode(1, FloatFormat(*fields))


def bits_left(fmt, x):
    kind = half if fmt.name == "FP16" else bfloat16
    return int(np.array(float(x), kind).view(np.uint16)).bit_length()


def kind_of_code(fmt, bits):
    size = abs(decode_normal(fmt, bits))
    if not math.isfinite(size):
        return "NaN" if math.isnan(size) else "infinity"
    return "zero" if size == 0 else "subnormal" if size < fmt.smallest_normal else "normal"


def special_arithmetic(expression):
    result = eval(re.sub(r"[\d.]+|inf|nan", r"half('\g<0>')", expression))
    return {"0.0": "zero", "-0.0": "zero", "nan": "NaN"}.get(str(result), str(result))


# Lessons 4 to 6


def overflow_threshold(bits, largest):
    fmt = FloatFormat(5, bits, 31 - largest.bit_length())
    edge = sum(oracle.neighbours(largest, fmt)) / 2
    assert oracle.round_to(edge, fmt) == math.inf
    assert oracle.round_to(edge - TWO**-20, fmt) == largest
    return edge


def underflow_threshold(*fields):
    fmt = FloatFormat(*fields)
    edge = oracle.formula(1, fmt) / 2
    assert oracle.round_to(edge, fmt) == 0 < oracle.round_to(edge * (1 + TWO**-20), fmt)
    return edge


def doublings_left(x):
    return first(lambda n: np.isinf(half(x * 2.0 ** (n + 1))), itertools.count())


def failing_stage(vector):
    a, b = half(vector) * half(vector)
    return "square" if np.isinf([a, b]).any() else "sum" if np.isinf(a + b) else "neither"


def softmax_shift(scores, _exp):
    assert np.isinf(np.exp(half(scores))).all()
    return math.exp(scores[-1]) / sum(map(math.exp, scores))


def adam_update(gradient, epsilon):
    gradient = half(float(gradient))
    return float(gradient / (np.sqrt(gradient * gradient) + half(float(epsilon))))


def scale_to_normal(x):
    assert half(float(x)) == 0
    return first(lambda s: half(x * s) >= np.finfo(half).smallest_normal, powers_of_two(0))


def scale_round_trip(x, scale):
    return float(half(float(x * scale))) / scale / 2.0 ** math.floor(math.log2(x))


def largest_scale(x):
    return first(lambda scale: np.isinf(half(x * scale)), powers_of_two(0)) / 2


def steps_skipped(scale, ceiling):
    return math.ceil(math.log2(scale / ceiling))


def follow_scaler(scale, interval, steps):
    streaks = "".join(step[0] for step in steps).split("o")
    return scale * TWO ** (sum(len(s) // interval for s in streaks) - steps.count("overflow"))


def clip_too_soon(norm, scale, limit):
    return Fraction(min(norm * scale, limit), scale)


def round_top_half(code):
    (value,) = struct.unpack(">f", bytes.fromhex(code))
    return int(np.array(value, bfloat16).view(np.uint16))


def decode_hexadecimal(_fmt, code):
    return struct.unpack(">f", bytes.fromhex(f"{code}0000"))[0]


def different_positions(last, _fmt):
    return len(np.unique(np.arange(1.0, last + 1).astype(bfloat16).astype(float)))


def repeated_update(weight, _fmt, update, times):
    for _ in range(times):
        weight = float(bfloat16(weight + float(update)))
    return weight


def stuck_mean(count, loss, _fmt):
    return float(np.full(count, float(loss), bfloat16).cumsum()[-1]) / count


# Lessons 7 to 9


def decode_fp8(fmt, bits):
    kind = float8_e4m3fn if fmt is E4M3 else float8_e4m3fnuz
    return float(np.array(int(bits.replace(" ", ""), 2), np.uint8).view(kind))


def amax_scale(tensor):
    return max(map(abs, tensor)) / E4M3.max


def scaled_round_trip(x, fmt, scale):
    return oracle.round_to(Fraction(x) / scale, fmt, saturate=True) * scale


def count_scales(rows, columns, sharing):
    return rows * columns // number(sharing.partition(" of ")[2])


def scaled_product(a, scale_a, b, scale_b):
    assert all(e4m3(x) == x for x in a + b)
    return sum(x * scale_a * y * scale_b for x, y in zip(a, b, strict=True))


def delayed_clip(length, margin, amaxes, spike):
    multiplier = Fraction(448, max(amaxes[-length:])) / 2**margin
    return Fraction(oracle.round_to(spike * multiplier, E4M3, saturate=True)) / multiplier


def symmetric_round_trip(group):
    return nearest(group[0], [max(map(abs, group)) * Fraction(n, 7) for n in range(-7, 8)])


def lost_to_outlier(amax, name):
    return Fraction(amax) / (2 ** int(name[3:]) - 2)  # Both signs together span that many steps.


def zero_point_code(low, high, weight):
    levels = [low + (high - low) * Fraction(code, 15) for code in range(16)]
    assert 0 in levels
    return levels.index(nearest(weight, levels))


def bits_a_weight(bits, size, scale_bits, zero_bits):
    return (bits * size + scale_bits + zero_bits) / size


def pack_byte(codes):
    return codes[0] & 0xF | (codes[1] & 0xF) << 4


def q4_0_nibble(extreme, weight):
    return min(15, int(weight * (1 / (extreme / -8)) + 8.5))  # as llama.cpp has it


def weights_size(billions, name, size):
    return billions * 1e9 / size * (size * int(name[3:]) / 8 + 2) / 1e9


def layer_parameters(width, heads, kv_heads, mlp):
    rows = [width, width * kv_heads // heads, width * kv_heads // heads, width, mlp, mlp, mlp]
    return sum(count * width for count in rows)


def cache_a_token(layers, _heads, kv_heads, size, fmt):
    kind = float8_e4m3fn if fmt is E4M3 else half
    return np.empty((2, layers, kv_heads, size), kind).nbytes / 1024


def users_that_fit(device, weights, cache):
    return max(n for n in range(99) if weights + n * cache <= Fraction(9, 10) * device)


def speed_ceiling(billions, bits, bandwidth):
    return Fraction(8 * bandwidth, billions * bits)


def training_memory(billions, trained):
    return (billions * 16 + trained * (16 + 3 * 32)) / 8


# Lessons 10 to 12


def one_product(_fmt, a, b):
    assert (e4m3(a), e4m3(b)) == (a, b)
    return e4m3(a * b)


def sequential_sum(terms, _fmt):
    assert list(map(e4m3, terms)) == terms
    return float(np.array(terms, float8_e4m3fn).cumsum()[-1])


def pairwise_sum(terms, _fmt):
    a, b, c, d = np.array(terms, float8_e4m3fn)
    return float((a + b) + (c + d))


def compensated_term(_fmt, *given):
    assert tuple(map(e4m3, given)) == given
    total, term, next_term = np.array(given, float8_e4m3fn)
    return float(next_term - (((total + term) - total) - term))


def directed_rounding(x, fmt, mode):
    mode = mode.replace(" ", "_").replace("+∞", "positive").replace("−∞", "negative")
    return oracle.round_to(x, fmt, mode)


def chance_of_up(x, fmt):
    low, high = oracle.neighbours(x, fmt)
    return (x - low) / (high - low)


def shared_exponent(fmt, amax):
    return math.floor(math.log2(amax)) - math.floor(math.log2(fmt.max))


def mxfp4_round_trip(amax, weight):
    assert weight <= amax
    scale = TWO ** shared_exponent(FORMATS["E2M1"], amax)
    return Fraction(float(float4_e2m1fn(float(weight / scale)))) * scale


def clipped_amax(amax):
    return amax - mxfp4_round_trip(amax, amax)


def nvfp4_block_scale(tensor_scale, amax, _fmt):
    return e4m3(amax / (6 * tensor_scale))


def block_bytes(name, count):
    return count * {"MXFP4": 4.25, "MXFP6": 6.25, "MXFP8": 8.25, "NF4": 4.5, "Q4_0": 4.5}[name] / 8


def perplexity(probabilities):
    return math.exp(-statistics.fmean(map(math.log, probabilities)))


def perplexity_after(before, every, factor):
    return perplexity([1 / before / factor] + [1 / before] * (every - 1))


def quantized_size(matrices, embedding, size):
    return weights_size(matrices, "int4", size) + embedding * 2


def protect_matrix(rows, columns, name):
    return (rows * columns * int(name[3:]) // 8 - rows * columns // 2) / 1e6


def _to_a_tenth(x):
    return nearest(x, [Fraction(n, 10) for n in range(25)])


def output_error(weights, inputs):
    return np.dot(list(map(_to_a_tenth, weights)), inputs) - np.dot(weights, inputs)


def scaled_column(weight, loud, s):
    return _to_a_tenth(weight * s) * Fraction(loud, s)
