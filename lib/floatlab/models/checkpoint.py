"""Which of a checkpoint's tensors are weights. Masks are not, and nor are codes and scales.

A quantized layer is several tensors: its codes, such as `up.qweight`, and beside them what decodes
them, such as `up.scales` and `up.qzeros`. Some models are published only in FP8 or MXFP4, so those
are decoded. The other kinds were made from a checkpoint that can be surveyed instead.
"""

import re
from bisect import bisect_left
from collections.abc import Mapping
from functools import partial
from itertools import takewhile

import numpy as np

from floatlab.casting import Floats, decode
from floatlab.formats import E2M1, E8M0
from floatlab.models.tensors import Tensor
from floatlab.quantization.tiling import ceil_divide

MASK, PACKED, SCALE = "an attention mask", "packed codes", "a part of a quantized layer"

# How the name of a layer's codes ends, and how the names of its other parts do.
_CODES = re.compile(r"(?:(?<=\.)|^)(q_?weight|weight(_packed|\._data)?|W_q)$|_blocks$")
_PART = re.compile(r"[._]?(weight\.)?\w*(scale|zero|absmax|quant_|SCB|biases|g_idx|_shape|_format)")
# These are scales whatever lies beside them: of weights, of inputs, or of the KV cache.
_ALWAYS_A_SCALE = re.compile(r"\.(weight|input|output|k|v|kv)_(global_)?scale(_inv|_2)?$")
_FP8_SCALE = re.compile(r"_?(weight_)?scale(_inv)?|scale_weight")


def is_mask(name: str, shape: tuple[int, ...]) -> bool:
    """GPT-2 and its kin store their causal mask, and call it `bias`."""
    module, _, last = name.rpartition(".")
    square = len(shape) > 1 and shape[-1] == shape[-2]
    if last == "bias":
        return square and len(shape) == 4
    named = last in ("mask", "attn_mask", "causal_mask")
    return bool(module) and (last == "masked_bias" or (named and square))


def weights_of(tensors: Mapping[str, Tensor]) -> tuple[list[Tensor], dict[Tensor, str]]:
    """The tensors that hold real values, and what each of the others is."""
    found, names = dict(tensors), sorted(tensors)
    left_out: dict[Tensor, str] = {}
    for codes in tensors.values():
        parts = _parts_beside(codes, tensors, names)
        if not parts:
            continue
        for part in parts.values():
            found.pop(part.name, None)
        if decoded := _from_fp8(codes, parts) or _from_mxfp4(codes, parts):
            found[codes.name] = decoded
        else:
            found.pop(codes.name, None)
            left_out |= {codes: PACKED, **dict.fromkeys(parts.values(), SCALE)}
    left_out |= {tensor: why for tensor in found.values() if (why := _why_not_values(tensor))}
    return [tensor for tensor in found.values() if tensor not in left_out], left_out


def _why_not_values(tensor: Tensor) -> str:
    if is_mask(tensor.name, tensor.shape):
        return MASK
    if _ALWAYS_A_SCALE.search(tensor.name):
        return SCALE
    return "empty" if not tensor.size else "" if tensor.is_float else tensor.dtype


def _parts_beside(
    codes: Tensor, tensors: Mapping[str, Tensor], names: list[str]
) -> dict[str, Tensor]:
    """The scales and so on that go with `codes`, by how their names end. `names` is sorted."""
    # bitsandbytes can pack its codes into a tensor of any type, floats included.
    narrow = not codes.is_float or codes.is_fp8 or f"{codes.name}.absmax" in tensors
    if not narrow or len(codes.shape) < 2 or _PART.match(codes.name.rpartition(".")[2]):
        return {}
    layer = _CODES.sub("", codes.name)
    following = (names[i] for i in range(bisect_left(names, layer), len(names)))
    endings = (n.removeprefix(layer) for n in takewhile(lambda n: n.startswith(layer), following))
    whole_word = layer == "" or layer.endswith(".")  # or else w1 would take w13_scale
    return {
        ending: tensors[layer + ending]
        for ending in endings
        if _PART.match(ending) and (whole_word or ending[0] in "._")
    }


def _decoded(
    codes: Tensor, scale: Tensor, dtype: str, shape: tuple[int, ...], load: "partial[Floats]"
) -> Tensor:
    return Tensor(codes.name, dtype, shape, codes.nbytes + scale.nbytes, load, is_quantized=True)


def _from_fp8(codes: Tensor, parts: dict[str, Tensor]) -> Tensor | None:
    """A weight is its code times a scale, even where the scale is called `weight_scale_inv`."""
    of_weights = [ending for ending in parts if not re.search("input|activation|output", ending)]
    if not codes.is_fp8 or len(of_weights) != 1 or not _FP8_SCALE.fullmatch(of_weights[0]):
        return None
    scale = parts[of_weights[0]]
    # One scale, or one for each row or matrix, may come without its last axes.
    counts = scale.shape + (1,) * (len(codes.shape) - len(scale.shape))
    if not (scale.is_float and scale.size and codes.size) or len(counts) != len(codes.shape):
        return None
    # A block's sides are powers of two, and the last block may be short: 576 rows have 5 of 128.
    block = [1 << (n - 1).bit_length() for n in map(ceil_divide, codes.shape, counts)]
    if tuple(map(ceil_divide, codes.shape, block)) != counts:
        return None
    load = partial(_times_scales, codes, scale, counts, block)
    return _decoded(codes, scale, f"scaled {codes.dtype}", codes.shape, load)


def _times_scales(
    codes: Tensor, scale: Tensor, counts: tuple[int, ...], block: list[int]
) -> Floats:
    scales = scale.read().reshape(counts)
    for axis in reversed(range(len(counts))):
        if counts[axis] > 1:
            scales = scales.take(np.arange(codes.shape[axis]) // block[axis], axis)
    return codes.read() * scales


def _from_mxfp4(codes: Tensor, parts: dict[str, Tensor]) -> Tensor | None:
    """As gpt-oss has it: `x_blocks` holds 32 codes in each 16 bytes, and `x_scales` their E8M0."""
    scale = parts.get("_scales")
    if scale is None or not codes.name.endswith("_blocks") or len(codes.shape) < 3:
        return None
    if codes.shape != (*scale.shape, 16) or {codes.dtype, scale.dtype} - {"U8", "uint8"}:
        return None
    shape = (*scale.shape[:-1], 32 * scale.shape[-1])
    return _decoded(codes, scale, "MXFP4", shape, partial(_unpacked_mxfp4, codes, scale, shape))


def _unpacked_mxfp4(codes: Tensor, scale: Tensor, shape: tuple[int, ...]) -> Floats:
    byte = np.arange(256)
    pairs = decode(np.stack([byte & 15, byte >> 4], axis=1), E2M1, np.float32)
    values: Floats = pairs[codes.load()].reshape(*scale.shape, 32)
    values *= decode(scale.load(), E8M0).astype(np.float32)[..., None]
    return values.reshape(shape)
