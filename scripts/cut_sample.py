"""Cut the sample of SmolLM2-135M that floatlab ships: `python scripts/cut_sample.py`.

Layer 11 is where the model's huge activation first appears. Row 507 of its down_proj writes
that activation, so the rows that we keep include it.

The three layers for lesson 15 are among those where GPTQ helps most, so that the capstone's
tiers lie well apart. The first 192 input channels of an o_proj are three whole heads.
"""

import shutil
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

from floatlab.models import sample
from floatlab.models.pretrained import Pretrained, load

LAYER = "layers.11"
TOKENS = 64
DOWN_ROWS = slice(384, 512)
COLUMNS = {"o_proj": 192, "q_proj": 256}
TOKENS_OF_A_PASSAGE = slice(1, 81)  # Token 0 would drown the rest.


def cut(model: Pretrained, out: Path) -> None:
    weights, seen = model.network.weights, model.activations(model.encode(sample.text())[:TOKENS])
    tensors = {f"{p}_proj.weight": weights[f"{LAYER}.self_attn.{p}_proj"] for p in "qkv"} | {
        "down_proj.weight": weights[f"{LAYER}.mlp.down_proj"][DOWN_ROWS],
        "attention.input": seen[f"{LAYER}.self_attn.q_proj"],
        "down_proj.input": seen[f"{LAYER}.mlp.down_proj"],
        "residual": seen[f"{LAYER}.residual"],
    }
    save(tensors, out / sample.PATH.name)

    shutil.copyfile(model.folder / "config.json", out / sample.CONFIG.name)
    with (model.folder / "model.safetensors").open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        (out / sample.HEADER.name).write_bytes(file.read(length))


def cut_layers(model: Pretrained, out: Path) -> None:
    seen = [model.activations(tokens[: TOKENS_OF_A_PASSAGE.stop]) for tokens in sample.written()]
    tensors = {}
    for name in sample.LAYERS:
        layer, matrix = name.split(".")
        full_name, columns = f"layers.{layer}.self_attn.{matrix}", slice(COLUMNS[matrix])
        x = np.vstack([each[full_name][TOKENS_OF_A_PASSAGE, columns] for each in seen])
        tensors[f"{name}.weight"] = model.network.weights[full_name][:, columns]
        tensors[f"{name}.input"] = np.random.default_rng(0).permutation(x)
    save(tensors, out / sample.LAYERS_PATH.name)


def save(tensors: dict[str, np.ndarray], path: Path) -> None:
    narrow = {name: np.ascontiguousarray(x, ml_dtypes.bfloat16) for name, x in tensors.items()}
    credit = "Cut from HuggingFaceTB/SmolLM2-135M, Apache License 2.0. See NOTICE.txt."
    save_file(narrow, path, metadata={"credit": credit})


if __name__ == "__main__":
    smollm2 = load()
    cut(smollm2, sample.FOLDER)
    cut_layers(smollm2, sample.FOLDER)
