"""Well-known models and devices, to try without a download."""

from dataclasses import dataclass
from typing import Any

from floatlab.memory.configs import from_config

GB = 10**9
GiB = 2**30
MiB = 2**20


@dataclass(frozen=True)
class Device:
    """Memory in bytes, and bandwidth in bytes a second where it is known, for each of `count`."""

    name: str
    memory: int
    bandwidth: float | None = None
    count: int = 1


def _config(family: str, *sizes: int, **more: object) -> dict[str, Any]:
    keys = (
        "vocab_size",
        "hidden_size",
        "num_hidden_layers",
        "intermediate_size",
        "num_attention_heads",
        "num_key_value_heads",
        "max_position_embeddings",
    )
    sized = dict(zip(keys, sizes, strict=True))
    return {"model_type": family, **sized, "tie_word_embeddings": False, **more}


CONFIGS = {
    "GPT-2": _config("gpt2", 50257, 768, 12, 3072, 12, 12, 1024, tie_word_embeddings=True),
    "SmolLM2-135M": _config("llama", 49152, 576, 30, 1536, 9, 3, 8192, tie_word_embeddings=True),
    "Llama-2-7B": _config("llama", 32000, 4096, 32, 11008, 32, 32, 4096),
    "Mistral-7B": _config("mistral", 32000, 4096, 32, 14336, 32, 8, 32768, sliding_window=4096),
    "Llama-3-8B": _config("llama", 128256, 4096, 32, 14336, 32, 8, 8192),
    "Mixtral-8x7B": _config("mixtral", 32000, 4096, 32, 14336, 32, 8, 32768)
    | {"num_local_experts": 8, "num_experts_per_tok": 2},
    "Llama-3-70B": _config("llama", 128256, 8192, 80, 28672, 64, 8, 8192),
}
MODELS = {name: from_config(config, name) for name, config in CONFIGS.items()}

# Memory is the total that nvidia-smi reports. The "24 GB" on a box is 24 GiB of chips, but the
# T4, L4 and L40S keep about a sixteenth of theirs for error correction. Bandwidth is decimal.
DEVICES = {
    device.name: device
    for device in (
        Device("T4", 15_360 * MiB, 320 * GB),
        Device("L4", 23_034 * MiB, 300 * GB),
        Device("RTX 4090", 24_564 * MiB, 1008 * GB),
        Device("A100 40GB", 40_960 * MiB, 1555 * GB),
        Device("L40S", 46_068 * MiB, 864 * GB),
        Device("A100", 81_920 * MiB, 2039 * GB),  # this and the next two are the SXM cards
        Device("H100", 81_559 * MiB, 3350 * GB),
        Device("H200", 143_771 * MiB, 4800 * GB),
    )
}
