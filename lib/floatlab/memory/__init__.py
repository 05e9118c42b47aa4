"""Does it fit, and how fast? Start reading at `model.py`, then `costs.py`."""

from floatlab.memory.configs import from_config
from floatlab.memory.costs import (
    AS_STORED,
    PRECISIONS,
    Budget,
    Setup,
    budget,
    kv_bytes,
    training_bytes,
    weight_bytes,
)
from floatlab.memory.llama_cpp import MIXES
from floatlab.memory.model import Attention, CacheLayers, Model, Part
from floatlab.memory.presets import CONFIGS, DEVICES, GB, MODELS, Device, GiB
from floatlab.memory.settings import read_config

__all__ = [
    "AS_STORED",
    "CONFIGS",
    "DEVICES",
    "GB",
    "MIXES",
    "MODELS",
    "PRECISIONS",
    "Attention",
    "Budget",
    "CacheLayers",
    "Device",
    "GiB",
    "Model",
    "Part",
    "Setup",
    "budget",
    "from_config",
    "kv_bytes",
    "read_config",
    "training_bytes",
    "weight_bytes",
]
