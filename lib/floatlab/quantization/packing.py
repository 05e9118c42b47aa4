"""Codes and scales as the bytes that would go in a file, and back."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from floatlab.quantization.elements import Bytes
from floatlab.quantization.rules import AbsMax
from floatlab.quantization.tiling import Tiling, ceil_divide

Unsigned = NDArray[np.unsignedinteger[Any]]

_RUN = 32 * 1024  # codes packed at once: a multiple of 8, so that each run ends on a byte
_LOW_HALVES = 0x0F0F_0F0F_0F0F_0F0F  # of eight bytes


class Parts(NamedTuple):
    """Everything stored, as flat arrays of unsigned codes. A part that is not used is empty."""

    codes: Bytes
    scales: Unsigned
    zero_points: Bytes
    tensor_scale: Unsigned


def _sizes_of_parts(rule: AbsMax, tiling: Tiling) -> list[tuple[int, int]]:
    """For each of the `Parts`, how many codes it holds and their width in bits."""
    return [
        (tiling.size, rule.element.bits),
        (tiling.groups, rule.scale_format.bits),
        (tiling.groups * rule.has_zero_point, rule.element.bits),
        (int(rule.has_tensor_scale and tiling.size > 0), 32),
    ]


def _code_type(bits: int) -> np.dtype[Any]:
    return np.min_scalar_type(2**bits - 1).newbyteorder("<")


@dataclass(frozen=True)
class PartByPart:
    """All the codes, then the scales, the zero points and the tensor's scale."""

    def nbytes(self, rule: AbsMax, tiling: Tiling) -> int:
        return sum(ceil_divide(count * bits, 8) for count, bits in _sizes_of_parts(rule, tiling))

    def empty_parts(self, rule: AbsMax, tiling: Tiling) -> Parts:
        return Parts(*(np.empty(n, _code_type(bits)) for n, bits in _sizes_of_parts(rule, tiling)))

    def pack(self, parts: Parts, rule: AbsMax, tiling: Tiling) -> Bytes:
        packed, start = np.empty(self.nbytes(rule, tiling), np.uint8), 0
        for part, (count, bits) in zip(parts, _sizes_of_parts(rule, tiling), strict=True):
            for first in range(0, count, _RUN):
                piece = pack_bits(part[first : first + _RUN], bits)
                packed[start : start + piece.size] = piece
                start += piece.size
        return packed

    def unpack(self, packed: Bytes, part: str, rule: AbsMax, tiling: Tiling) -> Unsigned:
        *earlier, (count, bits) = _sizes_of_parts(rule, tiling)[: Parts._fields.index(part) + 1]
        start = sum(ceil_divide(count * bits, 8) for count, bits in earlier)
        codes = np.empty(count, _code_type(bits))
        for first in range(0, count, _RUN):
            piece = codes[first : first + _RUN]
            piece[:] = unpack_bits(packed[start + first * bits // 8 :], bits, piece.size)
        return codes


@dataclass(frozen=True)
class GgufBlocks:
    """As llama.cpp has it: each block is an FP16 scale and then its 32 codes.

    With 4-bit codes, byte j holds code j in its low half and code j + 16 in its high half.
    A short last block is filled out with zero weights.
    """

    def nbytes(self, rule: AbsMax, tiling: Tiling) -> int:
        return tiling.groups * self._block_type(rule).itemsize

    def empty_parts(self, rule: AbsMax, tiling: Tiling) -> Parts:
        codes, unused = np.empty(32 * tiling.groups, np.uint8), np.empty(0, np.uint8)
        return Parts(codes, np.empty(tiling.groups, np.uint16), unused, unused)

    def pack(self, parts: Parts, rule: AbsMax, tiling: Tiling) -> Bytes:
        if tiling.columns % 32:
            padding = parts.codes.reshape(tiling.rows, -1)[:, tiling.columns :]
            padding[:] = rule.element.encode(np.zeros(1))
        blocks = np.empty(tiling.groups, self._block_type(rule))
        blocks["scale"] = parts.scales
        words = parts.codes.reshape(-1, 32).view("<u8")  # eight codes move at once
        if rule.element.bits == 8:
            blocks["words"] = words
        else:
            for run in _runs_of_blocks(tiling):
                for j in (0, 1):
                    blocks["words"][run, j] = words[run, j] | words[run, j + 2] << 4
        return blocks.view(np.uint8)

    def unpack(self, packed: Bytes, part: str, rule: AbsMax, tiling: Tiling) -> Unsigned:
        blocks = packed.view(self._block_type(rule))
        if part == "scales":
            return blocks["scale"].copy()
        words = np.empty((tiling.groups, 4), "<u8")
        if rule.element.bits == 8:
            words[:] = blocks["words"]
        else:
            for run in _runs_of_blocks(tiling):
                for j in (0, 1):
                    words[run, j] = blocks["words"][run, j] & _LOW_HALVES
                    words[run, j + 2] = blocks["words"][run, j] >> 4 & _LOW_HALVES
        return words.view(np.uint8).reshape(tiling.rows, -1)[:, : tiling.columns].ravel()

    def _block_type(self, rule: AbsMax) -> np.dtype[Any]:
        return np.dtype([("scale", "<u2"), ("words", "<u8", rule.element.bits // 2)])


def _runs_of_blocks(tiling: Tiling) -> list[slice]:
    length = _RUN // 4
    return [slice(first, first + length) for first in range(0, tiling.groups, length)]


def pack_bits(codes: Unsigned, bits: int) -> Bytes:
    """Codes end to end, each starting at the lowest free bit. Zeros fill out the last byte."""
    raw = codes.view(np.uint8)
    if bits == 8 * codes.itemsize:
        return raw
    if bits == 4 and codes.size % 2 == 0:  # the common case, without taking each bit apart
        pairs = raw.view("<u2")
        return np.asarray(pairs | pairs >> 4, np.uint8)
    each_bit = np.unpackbits(raw, bitorder="little").reshape(codes.size, -1)
    return np.packbits(each_bit[:, :bits], bitorder="little")


def unpack_bits(packed: Bytes, bits: int, count: int) -> Unsigned:
    """The first `count` codes of what `pack_bits` made."""
    packed, dtype = packed[: ceil_divide(count * bits, 8)], _code_type(bits)
    if bits == 8 * dtype.itemsize:
        return packed.view(dtype)
    if bits == 4:
        pairs = packed.astype(np.uint16)
        return ((pairs | pairs << 4) & 0x0F0F).astype("<u2", copy=False).view(np.uint8)[:count]
    each_bit = np.zeros((count, 8 * dtype.itemsize), np.uint8)
    each_bit[:, :bits] = np.unpackbits(packed, count=count * bits, bitorder="little").reshape(
        -1, bits
    )
    return np.packbits(each_bit, bitorder="little").view(dtype)
