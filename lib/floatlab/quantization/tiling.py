"""Which weights share a scale, and how to visit them a cache-sized piece at a time.

A tensor is seen as one matrix whose rows run along its last axis. Every kind of group is then
a block of that matrix: 1 x n for a length, one row for "channel", all of it for "tensor".
"""

import math
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from floatlab.errors import InputError
from floatlab.formats import whole_number

Group = int | Literal["channel", "tensor"] | tuple[int, int]
Window = tuple[slice, slice]
Array = NDArray[Any]

PIECE = 256 * 1024  # the most weights handled at once, which bounds the working memory
_LONGEST = 2**62


def checked_group(group: Group) -> Group:
    """`group` in its plain spelling, or a ValueError that says what a group may be."""
    if isinstance(group, str) and group in ("channel", "tensor"):
        return group
    try:
        if isinstance(group, tuple | list):
            rows, columns = (whole_number("side", side, 1, _LONGEST) for side in group)
            return rows, columns
        return whole_number("length", group, 1, _LONGEST)
    except ValueError:
        raise InputError(
            f'group is a length of 1 or more, "channel", "tensor" or (rows, columns), not {group!r}'
        ) from None


class Tiling:
    """The blocks that `group` cuts from a tensor of this shape. Those at the edges may be short."""

    def __init__(self, shape: tuple[int, ...], group: Group) -> None:
        *stack, rows, self.columns = (1, 1, *shape)
        self.rows = math.prod(stack) * rows
        self.size = self.rows * self.columns
        # Smaller tensors get smaller pieces, so that their working memory stays in proportion.
        self.piece = min(PIECE, max(PIECE // 6, self.size // 16))
        if group == "tensor":
            height, width = self.rows, self.columns
        elif group == "channel":
            height, width = 1, self.columns
        else:
            height, width = group if isinstance(group, tuple) else (1, group)
            height = min(height, rows)
        self.block = (max(1, height), max(1, min(width, self.columns)))
        # A block never spans two matrices of a stack, such as two experts' weights.
        self._matrix_rows = rows if group != "tensor" and rows % self.block[0] else self.rows

        counts = (
            *stack,
            ceil_divide(rows, self.block[0]),
            ceil_divide(self.columns, self.block[1]),
        )
        if group == "tensor" and self.size:
            counts = (1,) * len(counts)
        self.scales_shape = counts[len(counts) - len(shape) :]
        self.groups = math.prod(counts)

    def regions(self) -> Iterator[tuple[list[Window], slice]]:
        """Runs of whole blocks: the pieces of the matrix that hold each, and its scales' places.

        A run of small blocks is a single piece. A large block is a run of its own, in many pieces.
        """
        done = 0
        for top in range(0, self.rows, self._matrix_rows):
            matrix = slice(top, top + self._matrix_rows), slice(0, self.columns)
            for region in _windows(matrix, self.block, self.piece):
                count = math.prod(map(ceil_divide, _shape_of(region), self.block))
                is_large = math.prod(self.block) > self.piece
                pieces = list(_windows(region, (1, 1), self.piece)) if is_large else [region]
                yield pieces, slice(done, done + count)
                done += count

    def read(self, tensor: Array, window: Window) -> Array:
        """A piece of the tensor's matrix, without ever copying the whole of a strided tensor."""
        rows, columns = window
        if tensor.flags.c_contiguous or tensor.shape == (self.rows, self.columns):
            return tensor.reshape(self.rows, self.columns)[window]
        if self.rows == 1:
            return tensor.flat[columns][None]
        return tensor[..., columns][
            np.unravel_index(np.arange(rows.start, rows.stop), tensor.shape[:-1])
        ]

    def to_groups(self, piece: Array) -> Array:
        """One row for each block of a piece. Zeros fill out short blocks, and change no scale."""
        height, width, down, across = self._cut(piece.shape)
        if piece.shape != (down * height, across * width):
            padded = np.zeros((down * height, across * width), piece.dtype)
            padded[: piece.shape[0], : piece.shape[1]] = piece
            piece = padded
        blocks = piece.reshape(down, height, across, width).swapaxes(1, 2)
        return np.ascontiguousarray(blocks).reshape(down * across, height * width)

    def from_groups(self, groups: Array, window: Window) -> Array:
        """Undo `to_groups` for the piece that came from `window`."""
        rows, columns = _shape_of(window)
        height, width, down, across = self._cut((rows, columns))
        blocks = groups.reshape(down, across, height, width).swapaxes(1, 2)
        return blocks.reshape(down * height, across * width)[:rows, :columns]

    def _cut(self, shape: tuple[int, ...]) -> tuple[int, int, int, int]:
        height, width = min(self.block[0], shape[0]), min(self.block[1], shape[1])
        return height, width, ceil_divide(shape[0], height), ceil_divide(shape[1], width)


def ceil_divide(amount: int, unit: int) -> int:
    return -(-amount // unit)


def _windows(area: Window, block: tuple[int, int], size: int) -> Iterator[Window]:
    """Cut `area` between blocks, in reading order, into windows of about `size` weights."""
    (rows, columns), (height, width) = area, block
    blocks_at_once = max(1, size // (height * width))
    blocks_across = ceil_divide(columns.stop - columns.start, width)
    down, across = height * max(1, blocks_at_once // blocks_across), width * blocks_at_once
    for top in range(rows.start, rows.stop, down):
        for left in range(columns.start, columns.stop, across):
            yield (
                slice(top, min(top + down, rows.stop)),
                slice(left, min(left + across, columns.stop)),
            )


def _shape_of(window: Window) -> tuple[int, int]:
    rows, columns = window
    return rows.stop - rows.start, columns.stop - columns.start
