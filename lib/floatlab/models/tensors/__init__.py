"""Tensors in a file or in memory, listed without their values and then read one at a time."""

from floatlab.models.tensors.files import list_tensors
from floatlab.models.tensors.in_memory import held_tensors
from floatlab.models.tensors.tensor import Tensor

__all__ = ["Tensor", "held_tensors", "list_tensors"]
