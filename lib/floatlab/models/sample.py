"""Real numbers that need no download: a slice through layer 11 of SmolLM2-135M.

    weights("q_proj")      (576, 576)   the attention's query matrix, whole
    weights("k_proj")      (192, 576)   its key matrix, whole
    weights("v_proj")      (192, 576)   its value matrix, whole
    weights("down_proj")   (128, 1536)  rows 384 to 511 of the MLP's last matrix
    activations("q_proj")  (64, 576)    what q_proj multiplies; k_proj and v_proj get the same
    activations("down_proj") (64, 1536) what down_proj multiplies; token 0 is far above the rest
    activations("residual")  (64, 576)  the residual stream as it leaves the layer

Lesson 15 needs many more tokens, so `layer(name)` gives a piece of each of three other layers.

Weights are (outputs, inputs) and activations are (tokens, channels), so a layer's output is
`activations(name) @ weights(name).T`. Each call gives a fresh float32 array of BF16 values.
The model is Hugging Face's, under the Apache License 2.0: see data/NOTICE.txt.
"""

import json
from functools import cache
from pathlib import Path

from floatlab.casting import Floats
from floatlab.errors import InputError
from floatlab.models.tensors import Tensor, list_tensors

FOLDER = Path(__file__).parent / "data"
PATH = FOLDER / "smollm2_sample.safetensors"
CONFIG = FOLDER / "smollm2_config.json"  # the whole model's config.json
HEADER = FOLDER / "smollm2_header.json"  # the header of the whole model's safetensors file
LAYERS_PATH = FOLDER / "smollm2_layers.safetensors"
WRITTEN = FOLDER / "smollm2_written.json"
MATRICES = ("q_proj", "k_proj", "v_proj", "down_proj")
LAYERS = ("17.o_proj", "25.q_proj", "28.o_proj")  # after the number of the layer


def weights(name: str = "q_proj") -> Floats:
    """One of the weight matrices named in `MATRICES`."""
    if name not in MATRICES:
        raise InputError(f"the sample has the weights of {', '.join(MATRICES)}, not {name!r}")
    return _tensors()[f"{name}.weight"].read()


def activations(name: str = "q_proj") -> Floats:
    """The input to the matrix called `name`, or the "residual" stream, for 64 tokens."""
    if name == "residual":
        return _tensors()[name].read()
    if name not in MATRICES:
        raise InputError(f"the sample has activations for {', '.join(MATRICES)} and residual")
    return _tensors()["down_proj.input" if name == "down_proj" else "attention.input"].read()


def layer(name: str = LAYERS[0]) -> tuple[Floats, Floats]:
    """`w, x`: the first 192 or 256 input channels of a matrix in `LAYERS`, and of its input.

    `w` has all 576 rows. `x` has 1,280 tokens of `written()`, in a shuffled order.
    """
    if name not in LAYERS:
        raise InputError(f"the sample has the layers {', '.join(LAYERS)}, not {name!r}")
    tensors = _tensors(LAYERS_PATH)
    return tensors[f"{name}.weight"].read(), tensors[f"{name}.input"].read()


def written() -> list[list[int]]:
    """The tokens of 16 passages, each 128 long, that the model wrote by itself."""
    return list(json.loads(WRITTEN.read_bytes()))


def text(name: str = "passage") -> str:
    """The "passage" that models are scored on, or an unrelated one for "calibration"."""
    return (FOLDER / f"{name}.txt").read_text(encoding="utf-8").strip()


@cache
def _tensors(path: Path = PATH) -> dict[str, Tensor]:
    return list_tensors(path)
