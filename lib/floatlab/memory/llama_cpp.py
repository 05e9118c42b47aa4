"""The size of llama.cpp's GGUF files. A name such as Q4_K_M stands for a mix of types.

These are the rules of llama-quantize, without an importance matrix.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from floatlab.memory.model import Model, Part

# The weights and the bytes in one block of each type.
BLOCKS = {
    "F32": (1, 4),
    "F16": (1, 2),
    "Q8_0": (32, 34),
    "Q6_K": (256, 210),
    "Q5_1": (32, 24),
    "Q5_0": (32, 22),
    "Q5_K": (256, 176),
    "Q4_0": (32, 18),
    "Q4_K": (256, 144),
    "MXFP4": (32, 17),
}
# What takes a type's place in a matrix whose rows are not a whole number of its blocks.
_FALLBACKS = {"Q6_K": "Q8_0", "Q5_K": "Q5_1", "Q4_K": "Q5_0"}

_VALUES = re.compile(r"(v_proj|kv_b_proj|c_attn|query_key_value)$")
_DOWN = re.compile(r"(down_proj|\.w2|mlp\.c_proj|fc2|dense_4h_to_h|output_linear)$")
_POSITIONS = re.compile(r"position|wpe")


@dataclass(frozen=True)
class _Outline:
    """What the rules ask about the model as a whole."""

    depth: int
    has_eight_experts: bool
    is_mxfp4: bool

    @classmethod
    def of(cls, model: Model) -> "_Outline":
        matrices = [part for part in model.parts if part.role == "linear" and part.layers]
        return cls(
            1 + max((part.layers[-1] for part in matrices), default=0),
            any(part.is_expert and part.copies == 8 * len(part.layers) for part in matrices),
            model.stored_as.startswith("MXFP4"),
        )


@dataclass(frozen=True, repr=False)
class GgufMix:
    """Most matrices are in the type `usual`. A bare count is given `typical_bits` a parameter."""

    name: str
    usual: str
    typical_bits: float

    def __repr__(self) -> str:
        return self.name

    def part_sizes(self, model: Model) -> list[int]:
        """The bytes of each of the model's parts."""
        if model.is_bare_count:
            return [round(model.parameters * self.typical_bits / 8)]
        sizes, outline = [], _Outline.of(model)
        for part in model.parts:
            types = [_fitting(wanted, part.shape[-1]) for wanted in self._types(part, outline)]
            each = part.parameters // len(types)
            sizes.append(sum(each // BLOCKS[name][0] * BLOCKS[name][1] for name in types))
        return sizes

    def _types(self, part: Part, outline: _Outline) -> Iterator[str]:
        """One type for all the part's copies, or one for each of its layers."""
        if part.role == "tower":  # it goes into a second file, which is not quantized
            yield "F16"
        elif part.role == "vector" or _POSITIONS.search(part.name):
            yield "F32"
        elif part.role == "embedding":
            is_head = part.used == 1
            yield "Q6_K" if is_head and self.usual != "Q8_0" else self.usual
        elif part.is_expert and outline.is_mxfp4:  # converted as they are
            yield "MXFP4"
        elif outline.has_eight_experts and (special := self._with_eight_experts(part)):
            yield special
        elif self.name.endswith("_M") and part.layers and _is_sensitive(part):
            # The matrices of values are counted among themselves, which differs in a hybrid.
            layers = range(len(part.layers)) if _VALUES.search(part.name) else part.layers
            depth = len(layers) if _VALUES.search(part.name) else outline.depth
            yield from ("Q6_K" if _gets_more_bits(n, depth) else self.usual for n in layers)
        else:
            yield self.usual

    def _with_eight_experts(self, part: Part) -> str:
        """Mixtral's attention is so small beside its experts that it is given more bits."""
        if _VALUES.search(part.name) or part.name.endswith("k_proj"):
            return "Q8_0"
        return "Q5_K" if part.name.endswith("o_proj") and self.usual == "Q4_K" else ""


def is_for_llama_cpp(model: Model) -> bool:
    """These rules are for a model that writes text, and has no encoder."""
    has_head = any(part.role == "embedding" and part.used == 1 for part in model.parts)
    has_encoder = any(part.role == "linear" and not part.used for part in model.parts)
    return model.is_bare_count or (model.writes and has_head and not has_encoder)


def _is_sensitive(part: Part) -> bool:
    return bool(_VALUES.search(part.name) or _DOWN.search(part.name))


def _gets_more_bits(layer: int, depth: int) -> bool:
    """The first and last eighths of the layers do, and every third one between them."""
    return not depth // 8 <= layer < 7 * depth // 8 or (layer - depth // 8) % 3 == 2


def _fitting(wanted: str, row: int) -> str:
    choices = (wanted, _FALLBACKS.get(wanted, wanted), "F16")
    return next(name for name in choices if row % BLOCKS[name][0] == 0)


# The typical bits lie among those of the presets of 7B and more.
MIXES = {
    mix.name: mix
    for mix in (
        GgufMix("Q8_0", "Q8_0", 8.5),
        GgufMix("Q6_K", "Q6_K", 6.57),
        GgufMix("Q5_K_M", "Q5_K", 5.68),
        GgufMix("Q4_K_M", "Q4_K", 4.85),
        GgufMix("Q4_0", "Q4_0", 4.58),
    )
}
