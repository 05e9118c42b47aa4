"""A format and a way of rounding, with the operations of a machine that works in them."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from floatlab.arithmetic import sums, unrounded
from floatlab.arithmetic.sums import METHODS, Method
from floatlab.arithmetic.unrounded import Unrounded, is_narrow
from floatlab.casting import Floats, Mode, Number, round_to
from floatlab.casting.grid import grid_for
from floatlab.casting.modes import Rounding
from floatlab.casting.rounding import chunks
from floatlab.casting.scalar import round_float
from floatlab.errors import InputError
from floatlab.formats import FP64, FloatFormat

Operand = ArrayLike | Number
Result = Any  # a float where every operand is a number, and otherwise an array


@dataclass(frozen=True)
class Arithmetic:
    """Correctly rounded operations in `fmt`, with the options of `round_to`.

    An operation stores its operands in the format, works out the exact result, and rounds that
    once. Operands broadcast. Infinities, NaNs and signed zeros follow IEEE 754, and then the
    format's own rules: 1/0 is NaN in E4M3, and 0/0 is a ValueError in E2M1.
    """

    fmt: FloatFormat
    mode: Mode = "nearest_even"
    saturate: bool = False
    flush_subnormals: bool = False
    rng: np.random.Generator | int | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        # One generator serves every operation. A seed used afresh would repeat its first draw.
        vars(self)["rng"] = np.random.default_rng(self.rng)
        self.store([])  # refuses a wrong format or mode now, not at the first operation

    def store(self, x: Operand) -> Result:
        """`x` rounded to the format."""
        return round_to(x, self.fmt, self.mode, self.saturate, self.flush_subnormals, self.rng)

    def add(self, a: Operand, b: Operand) -> Result:
        return self._apply(unrounded.add, self.store(a), self.store(b))

    def subtract(self, a: Operand, b: Operand) -> Result:
        return self._apply(unrounded.add, self.store(a), -self.store(b))

    def multiply(self, a: Operand, b: Operand) -> Result:
        return self._apply(unrounded.multiply, self.store(a), self.store(b))

    def divide(self, a: Operand, b: Operand) -> Result:
        return self._apply(unrounded.divide, self.store(a), self.store(b))

    def sqrt(self, a: Operand) -> Result:
        return self._apply(unrounded.sqrt, self.store(a))

    def fma(self, a: Operand, b: Operand, c: Operand) -> Result:
        """The fused multiply-add: a * b + c with one rounding, not two."""
        return self._apply(unrounded.fma, self.store(a), self.store(b), self.store(c))

    def sum(
        self, terms: Operand, method: Method = "sequential", accumulator: FloatFormat | None = None
    ) -> Result:
        """The sum along the last axis.

        The terms are stored in this format. Each addition rounds to `accumulator`, this format
        by default, and so the result is a value of that. The "compensated" method is Kahan's,
        which turns an infinite total into NaN if more terms follow.
        """
        into, stored = self._into(accumulator), self._terms(terms)
        if len(stored) == 0:
            return into.store(np.zeros(stored.shape[1:], stored.dtype))
        if method == "pairwise":
            return into.store(sums.pairwise(stored, into._adder(self.fmt))[0])
        return into.store(into._totals(stored, method, self.fmt)[-1])

    def running_sum(
        self, terms: Operand, method: Method = "sequential", accumulator: FloatFormat | None = None
    ) -> Result:
        """What `sum` gives for the first term, the first two, and so on, along the last axis."""
        into = self._into(accumulator)
        totals = into._totals(self._terms(terms), method, self.fmt)
        return np.moveaxis(into.store(totals), 0, -1)

    @np.errstate(all="ignore")
    def dot(self, a: Operand, b: Operand, accumulator: FloatFormat | None = None) -> Result:
        """The dot product along the last axis, from left to right, by fused multiply-adds.

        `a` and `b` are stored in this format. Each product is exact, and each total is rounded
        to `accumulator`, this format by default.
        """
        into, left, right = self._into(accumulator), self._terms(a), self._terms(b)
        if len(left) != len(right):
            raise InputError(f"a dot product needs equal lengths, not {len(left)} and {len(right)}")
        shape = np.broadcast_shapes(left.shape[1:], right.shape[1:])
        if len(left) == 0:
            return into.store(np.zeros(shape, np.result_type(left, right)))
        total = into._apply(unrounded.multiply, left[0], right[0], source=self.fmt)
        if shape == () and is_narrow(self.fmt):
            products = np.multiply(left[1:], right[1:], dtype=np.float64)  # exact
            return list(sums.sequential(total, products.tolist(), into._float_adder(self.fmt)))[-1]
        for x, y in zip(left[1:], right[1:], strict=True):
            total = into._apply(unrounded.fma, x, y, total, source=self.fmt)
        return total

    def _into(self, accumulator: FloatFormat | None) -> "Arithmetic":
        return self if accumulator is None else replace(self, fmt=accumulator)

    def _terms(self, terms: Operand) -> Floats:
        """Stored terms, with the axis to add along moved to the front."""
        stored: Floats = self.store(terms)
        if np.ndim(stored) == 0:
            raise InputError(f"expected a list or array of terms, not the one number {terms!r}")
        return np.moveaxis(stored, -1, 0)

    def _totals(self, terms: Floats, method: Method, source: FloatFormat) -> Floats:
        if method not in METHODS:
            raise InputError(f"method is one of {', '.join(METHODS)}; not {method!r}")
        if method == "compensated" and not self.fmt.signed:
            raise InputError(f"a compensated sum needs negative numbers, which {self.fmt!r} lacks")
        if len(terms) == 0:
            return terms
        terms = terms.astype(grid_for(self.fmt, terms.dtype).floats)
        if method == "pairwise":
            return sums.running_pairwise(terms, self._adder(source))
        totals = sums.sequential if method == "sequential" else sums.compensated
        rest, add = terms[1:], self._adder(source)
        if terms.ndim == 1:
            rest, add = rest.tolist(), self._float_adder(source)
        return np.array(list(totals(self.store(terms[0]), rest, add)), terms.dtype)

    def _adder(self, source: FloatFormat) -> sums.Add:
        return partial(self._apply, unrounded.add, source=source)

    def _float_adder(self, source: FloatFormat) -> sums.Add:
        """`_adder` for two Python floats, which spares a long sum NumPy's cost for each call."""
        fmt, general = self.fmt, self._adder(source)
        rule = Rounding(self.mode, self.saturate, self.flush_subnormals, self.rng)
        if not fmt.signed:
            return general
        if (fmt, self.mode) == (FP64, "nearest_even") and not (
            self.saturate or self.flush_subnormals
        ):
            return operator.add

        def add(a: float, b: float) -> float:
            # x - x is -0 in this mode alone. Negating twice changes nothing else.
            total = -(-a - b) if rule.mode == "toward_negative" else a + b
            if total - a == b and total - b == a:  # float64 holds the sum exactly
                return round_float(total, fmt, rule)
            return total if math.isnan(total) and fmt.has_nan else float(general(a, b))

        return add

    @np.errstate(all="ignore")
    def _apply(
        self, operation: Callable[..., Unrounded], *values: Any, source: FloatFormat | None = None
    ) -> Result:
        """Round `operation` of `values`, which belong to this format or to `source`."""
        narrow = is_narrow(self.fmt) and is_narrow(source or self.fmt)
        # To nearest, float64's own result is right for FP64. It serves for two values of one
        # narrow format too: with over twice the bits, rounding twice cannot go wrong.
        float64_serves = self.fmt == FP64 or (narrow and source is None)
        native = float64_serves and self.mode == "nearest_even" and operation in _NATIVE
        if native and all(isinstance(value, float) for value in values):
            return self.store(_NATIVE[operation](*values))
        arrays = np.broadcast_arrays(*values)
        flat = [array.ravel() for array in arrays]
        result = np.empty(arrays[0].size, grid_for(self.fmt, np.result_type(*values)).floats)
        for part in chunks(result):
            operands = [array[part].astype(np.float64, copy=False) for array in flat]
            if native:
                exact = _NATIVE[operation](*operands)
            elif self.mode == "toward_negative" and operation in (unrounded.add, unrounded.fma):
                # x - x is -0 in this mode alone. Negating twice changes nothing else.
                first, *middle, last = operands
                exact = -operation(-first, *middle, -last, narrow)
            else:
                exact = operation(*operands, narrow)
            result[part] = self.store(exact)
        return result.reshape(arrays[0].shape) if arrays[0].ndim else result.item()


_NATIVE: dict[Callable[..., Unrounded], np.ufunc] = {
    unrounded.add: np.add,
    unrounded.multiply: np.multiply,
    unrounded.divide: np.divide,
    unrounded.sqrt: np.sqrt,
}
