"""How to lay a tensor out so that each row is the weights of one output.

Scales are shared along a row. A linear layer's weight is stored like that, as (outputs, inputs),
and activations have a row for each token. The others are known by their names and shapes.
"""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Protocol

from floatlab.models.tensors import Tensor
from floatlab.quantization.quantizer import ends_in_a_kernel


class HasShape(Protocol):
    """A tensor, or its entry in a header."""

    @property
    def shape(self) -> tuple[int, ...]: ...


def with_output_axes(tensor: Tensor, tensors: Mapping[str, Tensor]) -> Tensor:
    """`tensor`, which is one of `tensors`, with its `output_axes` filled in."""
    axes = output_axes(tensor.name, tensor.shape, tensors)
    usual = tuple(range(len(tensor.shape) - 1))
    return tensor if axes == usual else replace(tensor, output_axes=axes)


def output_axes(
    name: str, shape: tuple[int, ...], tensors: Mapping[str, HasShape]
) -> tuple[int, ...]:
    """The axes that say which output a value belongs to. Its neighbours in `tensors` help."""
    if len(shape) < 2:
        return ()
    if re.search(r"[./]kernel$", name):  # Flax and Keras put the outputs last
        return (len(shape) - 1,)
    if len(shape) == 3 and _experts_are_transposed(name, tensors):
        return (0, 2)
    if len(shape) == 2 or _is_convolution(name, shape):
        return (1,) if _inputs_come_first(name, shape, tensors) else (0,)
    return tuple(range(len(shape) - 1))


def _is_convolution(name: str, shape: tuple[int, ...]) -> bool:
    """Three axes may also be a stack of experts, or a batch of activations."""
    if "weight" not in name:  # then only a kernel's short side can tell
        return ends_in_a_kernel(shape)
    if len(shape) > 3 or "conv" in name:
        return True
    return shape[-1] < 32 and not re.search("expert|_exps", name)


def _inputs_come_first(name: str, shape: tuple[int, ...], tensors: Mapping[str, HasShape]) -> bool:
    """As in GPT-2's matrices and in transposed convolutions."""
    if gpt2 := re.fullmatch(r"(.*)\b(c_attn|q_attn|c_fc|c_proj)\.weight", name):
        # Copies of GPT-2 keep its names and use ordinary layers. A square matrix cannot tell
        # which this is, but its neighbour can, since it has more outputs than inputs.
        for widening in (tensors.get(f"{gpt2[1]}{n}.weight") for n in ("c_attn", "c_fc")):
            if widening and len(widening.shape) == 2:
                return widening.shape[1] > widening.shape[0]
    if not name.endswith("weight"):
        return False
    bias = tensors.get(name.removesuffix("weight") + "bias")  # it has a value for each output
    if bias and shape[0] != shape[1]:
        return bias.shape == (shape[1],)
    return len(shape) > 2 and bool(re.search(r"deconv|conv_?tr|transposed_conv", name))


def _experts_are_transposed(name: str, tensors: Mapping[str, HasShape]) -> bool:
    """Llama 4 stacks its experts as (experts, inputs, outputs), and most others do not."""
    stack = re.fullmatch(r"(.*)\b(gate_up_proj|down_proj)", name)
    up, down = (stack and tensors.get(stack[1] + n) for n in ("gate_up_proj", "down_proj"))
    if not (up and down and len(up.shape) == len(down.shape) == 3):
        return False
    return up.shape[2] == 2 * down.shape[1]  # the gate and the up projection, side by side
