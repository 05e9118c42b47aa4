"""The parameters with which Gemma 3 and Llama 4 read images, counted from a config.json."""

from collections.abc import Iterator

from floatlab.memory.model import Part
from floatlab.memory.settings import LanguageSettings, Settings

_USUAL = {"hidden_size": 768, "num_channels": 3}
_SIGLIP = _USUAL | {"intermediate_size": 3072, "num_hidden_layers": 12}
_SIGLIP |= {"image_size": 224, "patch_size": 16}
_LLAMA4 = _USUAL | {"intermediate_size": 5632, "num_hidden_layers": 34}
_LLAMA4 |= {"image_size": 448, "patch_size": 14, "vision_output_dim": 7680}
_LLAMA4 |= {"projector_input_dim": 4096, "projector_output_dim": 4096}


def tower_parts(s: LanguageSettings) -> Iterator[Part]:
    """One part for the whole tower, which is never quantized and is not read while writing."""
    family = s.whole.text("model_type")
    if family == "gemma3":
        count = _gemma3(s.whole.section("vision_config", **_SIGLIP), s.width)
    elif family == "llama4":
        count = _llama4(s.whole.section("vision_config", **_LLAMA4), s.width)
    else:
        return
    yield Part("vision tower", "tower", (count,), used=0)


def _gemma3(v: Settings, text_width: int) -> int:
    width = v.number("hidden_size")
    bias_and_last_norm, projector = 3 * width, width * text_width + width
    # The pooling head is one more layer, with a learned query and one norm fewer.
    head = _layer(v) - width if v.flag("vision_use_head", True) else 0
    return _encoder(v) + bias_and_last_norm + head + projector


def _llama4(v: Settings, text_width: int) -> int:
    class_token_and_norms = 6 * v.number("hidden_size")
    adapter = v.number("intermediate_size") * v.number("projector_input_dim")
    adapter += v.number("projector_output_dim") ** 2
    projector = v.number("vision_output_dim") * text_width
    return _encoder(v) + class_token_and_norms + adapter + projector


def _encoder(v: Settings) -> int:
    """The projection of a patch, a position for each patch, and the layers."""
    patch = v.number("patch_size")
    rows = v.number("num_channels") * patch**2 + (v.number("image_size") // patch) ** 2
    return rows * v.number("hidden_size") + v.number("num_hidden_layers") * _layer(v)


def _layer(v: Settings) -> int:
    width, inner = v.number("hidden_size"), v.number("intermediate_size")
    attention, mlp, norms = 4 * (width + 1) * width, 2 * width * inner + width + inner, 4 * width
    return attention + mlp + norms
