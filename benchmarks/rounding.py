"""`round_to` and `encode` against the casts of NumPy and ml_dtypes, and against gfloat."""

from collections.abc import Iterator
from dataclasses import replace

import gfloat
import ml_dtypes
import numpy as np
from gfloat import formats
from timing import Row, best_times

import floatlab as fl

CASTS = [
    (fl.FP16, np.float16, "NumPy", 2),
    (fl.BF16, ml_dtypes.bfloat16, "ml_dtypes", 2),
    (fl.E4M3, ml_dtypes.float8_e4m3fn, "ml_dtypes", 4),
    (fl.E5M2, ml_dtypes.float8_e5m2, "ml_dtypes", 4),
    (fl.E2M1, ml_dtypes.float4_e2m1fn, "ml_dtypes", 4),
]
INVENTED = fl.FloatFormat(6, 5)
IN_GFLOAT = {
    fl.FP16: formats.format_info_binary16,
    fl.E4M3: formats.format_info_ocp_e4m3,
    INVENTED: replace(formats.format_info_binary16, k=12, precision=6, bias=31, num_high_nans=31),
}
MODES = {
    "nearest_even": gfloat.RoundMode.TiesToEven,
    "nearest_away": gfloat.RoundMode.TiesToAway,
    "toward_zero": gfloat.RoundMode.TowardZero,
    "toward_positive": gfloat.RoundMode.TowardPositive,
    "stochastic": gfloat.RoundMode.Stochastic,
}
rng = np.random.default_rng()  # new numbers on every run


def against_casts(x: np.ndarray, what: str, targets: bool, calls: int = 1) -> Iterator[Row]:
    for fmt, dtype, peer, target in CASTS:
        ours, theirs = best_times(
            lambda fmt=fmt: fl.round_to(x, fmt),
            lambda dtype=dtype: x.astype(dtype).astype(np.float32),
            calls=calls,
        )
        yield Row(f"round_to {fmt.name}, {what}", ours, peer, theirs, target if targets else None)


def one_at_a_time(fmt: fl.FloatFormat) -> Iterator[Row]:
    """Python floats, some of which overflow and underflow, against gfloat's scalar functions."""
    info = IN_GFLOAT[fmt]
    numbers = (rng.standard_normal(1000) * np.exp(4 * rng.standard_normal(1000))).tolist()
    jobs = [
        lambda: [fl.round_to(x, fmt) for x in numbers],
        lambda: [gfloat.round_float(info, x) for x in numbers],
        lambda: [fl.encode(x, fmt) for x in numbers],
        lambda: [gfloat.encode_float(info, gfloat.round_float(info, x)) for x in numbers],
    ]
    assert np.array_equal(jobs[0](), jobs[1](), equal_nan=True)
    times = [time / len(numbers) for time in best_times(*jobs)]
    yield Row(f"round_to {fmt.name}, one float", times[0], "gfloat.round_float", times[1], 2)
    yield Row(f"encode {fmt.name}, one float", times[2], "gfloat.encode_float", times[3], 2)


def against_gfloat(
    x: np.ndarray, fmt: fl.FloatFormat, mode: str, what: str, target: float
) -> Iterator[Row]:
    info = IN_GFLOAT[fmt]

    def their_round():
        bits = rng.integers(0, 2**16, x.shape) if mode == "stochastic" else None
        return gfloat.round_ndarray(info, x, MODES[mode], srbits=bits, srnumbits=16)

    if mode != "stochastic":
        assert np.array_equal(their_round(), fl.round_to(x, fmt, mode), True)
    times = best_times(
        lambda: fl.round_to(x, fmt, mode, rng=rng),
        their_round,
        lambda: fl.encode(x, fmt, mode, rng=rng),
        lambda: gfloat.encode_ndarray(info, their_round()),
        calls=1 if x.size > 10**4 else 200,
    )
    yield Row(f"round_to {fmt.name}, {what}", times[0], "gfloat", times[1], target)
    yield Row(f"encode {fmt.name}, {what}", times[2], "gfloat", times[3], target)


def rows() -> Iterator[Row]:
    np.seterr(all="ignore")  # the peers warn of the overflow that we ask for
    x = rng.standard_normal(12_000_000, np.float32)
    yield from against_casts(x, "12M float32", targets=True)
    wide = x * np.exp(4 * rng.standard_normal(x.size, np.float32))
    yield from against_casts(wide, "12M float32 that overflow and underflow", targets=False)
    yield from list(against_casts(x[:1000], "1k float32", targets=False, calls=200))[:3]

    sizes = {"1k": (x[:1000], 8), "1M": (x[: 10**6], 20)}
    for fmt in IN_GFLOAT:
        yield from one_at_a_time(fmt)
        for what, (values, target) in sizes.items():
            yield from against_gfloat(values, fmt, "nearest_even", what, target)
    doubles = rng.standard_normal(10**6)
    yield from against_gfloat(doubles, fl.FP16, "nearest_even", "1M float64", 20)
    for mode in list(MODES)[1:]:
        yield from against_gfloat(x[: 10**6], fl.FP16, mode, f"1M, {mode}", 1)
