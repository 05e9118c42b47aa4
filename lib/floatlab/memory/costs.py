"""What a model costs: bytes for weights, cache and training, and time to read them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Literal

from floatlab.errors import InputError
from floatlab.formats import BF16, FP16, FP32, FloatFormat, whole_number
from floatlab.memory.llama_cpp import MIXES, GgufMix, is_for_llama_cpp
from floatlab.memory.model import CacheLayers, Model, Part
from floatlab.memory.presets import Device
from floatlab.quantization import MXFP4, NVFP4, Scheme, fp8_scheme, int_scheme

Precision = FloatFormat | Scheme
# A way to store a whole model: one precision, one of llama.cpp's mixes, or as its checkpoint does.
Storage = Precision | GgufMix | Literal["as stored"]
AS_STORED: Final = "as stored"

PRECISIONS: tuple[Precision | GgufMix, ...] = (
    FP32,
    BF16,
    int_scheme(8, "channel"),
    fp8_scheme(),
    NVFP4,
    MXFP4,
    int_scheme(4, 128, zero_point=True),
    int_scheme(4, 128),
    *MIXES.values(),
)

# Bytes for each parameter, in mixed-precision training with Adam.
TRAINING_STATE = {
    "16-bit weights": 2,
    "16-bit gradients": 2,
    "FP32 master copy": 4,
    "Adam's mean": 4,
    "Adam's mean square": 4,
}


def tensor_bytes(shape: Sequence[int], precision: Precision) -> int:
    """The size of one tensor, with its scales if it has any."""
    if isinstance(precision, Scheme):
        return precision.nbytes(shape)
    return -(-math.prod(shape) * precision.bits // 8)


def part_bytes(part: Part, precision: Precision, quantize_embeddings: bool = False) -> int:
    """Below 16 bits only the linear layers shrink, and the embeddings too if that is asked."""
    narrow = isinstance(precision, Scheme) or precision.bits < 16
    quantized = part.role == "linear" or (part.role == "embedding" and quantize_embeddings)
    return part.copies * tensor_bytes(part.shape, BF16 if narrow and not quantized else precision)


def part_sizes(model: Model, precision: Storage, quantize_embeddings: bool = False) -> list[int]:
    """The bytes of each of the model's parts."""
    if isinstance(precision, GgufMix):
        return precision.part_sizes(model)
    if not isinstance(precision, str):
        return [part_bytes(part, precision, quantize_embeddings) for part in model.parts]
    if precision != AS_STORED or not model.stored_as:
        raise InputError(f"the size of {model.name} {precision:.40} is not known")
    return [part.stored for part in model.parts]


def weight_bytes(model: Model, precision: Storage, quantize_embeddings: bool = False) -> int:
    """The size of all the weights, with their scales and the tensors that stay at 16 bits."""
    return sum(part_sizes(model, precision, quantize_embeddings))


def kv_bytes(model: Model, context: int, batch: int = 1, fmt: Precision = FP16) -> int | None:
    """The cache for `batch` sequences of `context` tokens, or None where it is unknown."""
    if model.attention is None:
        return None if model.writes else 0
    return batch * sum(cache_bytes(layers, context, fmt) for layers in model.attention.kinds)


def cache_bytes(layers: CacheLayers, context: int, fmt: Precision) -> int:
    """A recurrent state gathers rounding errors, so it is kept in FP32 whatever `fmt` is."""
    values = layers.cached_values(context)
    if layers.kind == "state":
        return tensor_bytes((values,), FP32)
    return tensor_bytes((values // layers.values, layers.values), fmt)


def training_bytes(model: Model) -> int:
    """Weights, gradients and Adam's state in mixed precision. Activations come on top."""
    return model.parameters * sum(TRAINING_STATE.values())


@dataclass(frozen=True)
class Setup:
    """How a model is run. `headroom` is the bytes that each device keeps for activations."""

    device: Device
    context: int = 4096
    batch: int = 1
    headroom: int | None = None  # None keeps a tenth of the device
    kv_format: Precision = FP16
    quantize_embeddings: bool = False

    def __post_init__(self) -> None:
        whole_number("the context", self.context, 1, 10**9)
        whole_number("the batch", self.batch, 1, 10**9)
        if not 0 <= self.reserved < self.memory:
            raise InputError("the headroom must be at least 0 and less than the device's memory")

    @property
    def memory(self) -> int:
        return self.device.count * self.device.memory

    @property
    def reserved(self) -> int:
        each = self.device.memory // 10 if self.headroom is None else self.headroom
        return self.device.count * each


@dataclass(frozen=True)
class Budget:
    """One model at one precision on one device. Sizes are in bytes."""

    setup: Setup
    weights: int
    kv_cache: int | None
    read_per_step: float | None  # None for a model without a known speed

    @property
    def total(self) -> int:
        return self.weights + (self.kv_cache or 0) + self.setup.reserved

    @property
    def spare(self) -> int:
        return self.setup.memory - self.total

    @property
    def devices_needed(self) -> int:
        """The fewest that could hold it, each with its own headroom."""
        room = (self.setup.memory - self.setup.reserved) // self.setup.device.count
        return -(-(self.total - self.setup.reserved) // room)

    @property
    def largest_batch(self) -> int | None:
        """The most sequences of this context that fit, or None if no cache is known."""
        if not self.kv_cache:
            return None
        return max(0, (self.spare + self.kv_cache) * self.setup.batch // self.kv_cache)

    @property
    def tokens_per_second(self) -> float | None:
        """The most that the bandwidth allows, over the whole batch, with the context full."""
        device = self.setup.device
        if device.bandwidth is None or not self.read_per_step:
            return None
        return self.setup.batch * device.count * device.bandwidth / self.read_per_step


def budget(model: Model, precision: Storage, setup: Setup) -> Budget:
    """The memory that `model` needs, and what one step of decoding reads."""
    cache = kv_bytes(model, setup.context, setup.batch, setup.kv_format)
    sizes = part_sizes(model, precision, setup.quantize_embeddings)
    if not model.has_known_speed:
        return Budget(setup, sum(sizes), cache, None)
    # A step reads whatever any token of the batch uses, such as the experts that it is sent to.
    shares = [1 - (1 - part.used) ** setup.batch for part in model.parts]
    read = sum(size * share for size, share in zip(sizes, shares, strict=True))
    return Budget(setup, sum(sizes), cache, read + (cache or 0))


def budgets(model: Model, setup: Setup) -> dict[str, Budget]:
    """A budget for each way of storing `model` that applies to it, by name."""
    stored: dict[str, Budget] = (
        {AS_STORED: budget(model, AS_STORED, setup)} if model.stored_as else {}
    )
    if "parameters" in model.unknown:
        return stored
    wanted = [p for p in PRECISIONS if not isinstance(p, GgufMix) or is_for_llama_cpp(model)]
    return stored | {precision.name: budget(model, precision, setup) for precision in wanted}
