"""Counts, sizes and names as people type them: 7B, 30B-A3B, 32k, 24 GB, 10%, 2xH100."""

import re
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import TypeVar

from floatlab.errors import InputError
from floatlab.formats import E4M3, FORMATS, find_format, whole_number
from floatlab.memory.costs import Precision
from floatlab.memory.model import MAX_PARAMETERS, Model
from floatlab.memory.presets import DEVICES, GB, Device, GiB
from floatlab.quantization import Q4_0, Q8_0, int_scheme

T = TypeVar("T")

_AMOUNT = re.compile(r"((?:\d{1,30}\.?\d{0,30}|\.\d{1,30})(?:e[+-]?\d{1,2})?)([a-z%/]*)")
_COUNTS = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "g": 10**9, "bn": 10**9, "t": 10**12}
_COUNTS |= {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_BYTES = {"mb": 10**6, "gb": GB, "tb": 10**12, "mib": 2**20, "gib": GiB, "tib": 2**40}
_CHIPS = {"mb": 2**20, "gb": GiB, "g": GiB, "tb": 2**40, "mib": 2**20, "gib": GiB, "tib": 2**40}
_OTHER_NAMES = {
    "4090": DEVICES["RTX 4090"],
    "A100 80GB": DEVICES["A100"],
    "H100 80GB": DEVICES["H100"],
}
_INT8 = replace(int_scheme(8, "tensor"), name="int8")
_CACHE_FORMATS: dict[str, Precision] = {"FP8": E4M3, "int8": _INT8, "Q8_0": Q8_0, "Q4_0": Q4_0}
_CACHE_FORMATS |= {"8": _INT8, "8bit": _INT8}
MAX_DEVICES = 100_000


def amount(text: str, units: Mapping[str, float]) -> Decimal | None:
    """A number times one of `units`, or None if `text` is not that."""
    plain = re.sub(r"[\s_']", "", text.lower())
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", plain):
        plain = plain.replace(",", "")
    plain = re.sub(r"^(\d+),(\d{1,2})(?=[a-z%])", r"\1.\2", plain)  # a decimal comma: 1,5B
    match = _AMOUNT.fullmatch(plain)
    return Decimal(match[1]) * Decimal(units[match[2]]) if match and match[2] in units else None


def parameter_count(text: str) -> int | None:
    """7B, 7b, 6.97e9, 135M, 7 billion or 7,000,000,000; None for what is not a number at all."""
    count = amount(re.sub(r"(?i)param(eter)?s?\s*$", "", text), _COUNTS)
    if count is not None and not 1000 <= count <= MAX_PARAMETERS:
        raise InputError(
            f"{text!r:.40} is not a likely number of parameters: give one from 1000 to 1e18, "
            "with its unit, such as 7B or 135M"
        )
    return None if count is None else round(count)


def model_of_count(text: str) -> Model | None:
    """A model of 7B parameters, or 30B-A3B for a mixture of experts that uses 3B for a token."""
    if re.fullmatch(r"(?i)\s*\d+\s*[x×]\s*[\d.]+\s*[bm]\s*", text):
        raise InputError(
            f"{text!r:.40} is not a count, since experts share the other layers: give the total "
            "and the active parameters, as in 47B-A13B for Mixtral-8x7B"
        )
    mixture = re.fullmatch(r"(?i)\s*([\d.]+ ?[mbt])[ _-]*a([\d.]+ ?[mbt])\s*", text)
    total = parameter_count(mixture[1] if mixture else text)
    active = parameter_count(mixture[2]) if mixture else total
    if total is None or active is None:
        return None
    if active > total:
        raise InputError(f"{text!r:.40} has more active parameters than it has in all: try 30B-A3B")
    return Model.of_count(total, text.strip(), active)


def cache_format(text: str) -> Precision:
    if found := preset_named(text, _CACHE_FORMATS | FORMATS) or find_format(text):
        return found
    raise InputError(
        f"there is no cache format called {text!r:.40}: choose from FP16, BF16, FP8, int8, "
        "Q8_0, Q4_0, or a format such as E5M2"
    )


def token_count(text: str) -> int:
    """A context length, where k is 1024 as it is in the names of models."""
    count = amount(text, {"": 1, "k": 2**10, "m": 2**20})
    if count is None or count != int(count):
        raise InputError(f"cannot read {text!r:.40} as a number of tokens: try 4096 or 32k")
    return int(count)


def headroom_bytes(text: str, device: Device) -> int:
    """A size such as 2GB, or a share of the device such as 10%."""
    size = amount(text, _BYTES | {"%": device.memory / 100})
    if size is None and amount(text, {"": 1}) != 0:
        raise InputError(f"cannot read {text!r:.40} as headroom: give a unit, as in 2GB or 10%")
    return round(size or 0)


def device_named(text: str, bandwidth: str | None = None) -> Device:
    """A preset, or any device by its memory, or several: 2xH100. Bandwidth is GB/s by default."""
    several = re.fullmatch(r"(?i)\s*(?P<count>\d{1,9})\s*[x×*](?P<one>.+)", text)
    several = several or re.fullmatch(r"(?i)(?P<one>.*[\dbs] ?)[x×*:] ?(?P<count>\d{1,9})", text)
    if not several:
        return _one_device(text, bandwidth)
    count = whole_number("the number of devices", int(several["count"]), 1, MAX_DEVICES)
    return replace(_one_device(several["one"].strip(), bandwidth), count=count)


def _one_device(text: str, bandwidth: str | None) -> Device:
    memory = amount(text, _CHIPS)
    name = re.sub(r"(?i)nvidia|geforce|tesla|sxm\d?|hbm\de?", "", text)  # as nvidia-smi has it
    device = preset_named(name, DEVICES | _OTHER_NAMES)
    if device is None and not 1 <= (memory or 0) <= 10**18:
        raise InputError(
            f"there is no device called {text!r:.40}: choose from {', '.join(DEVICES)}, "
            "or give its memory, such as 12GB"
        )
    device = device or Device("your device", round(memory or 0))
    if bandwidth is None:
        return device
    speed = amount(bandwidth, {"": GB, "gb/s": GB, "gb": GB, "tb/s": 10**12, "tb": 10**12})
    if not speed:
        raise InputError(f"cannot read {bandwidth!r:.40} as a bandwidth: try 400GB/s or 3.35TB/s")
    return replace(device, bandwidth=float(speed))


def preset_named(text: str, presets: Mapping[str, T]) -> T | None:
    """The preset called `text`, whatever its case, spaces and dashes."""

    def key(name: str) -> str:
        return re.sub(r"[\s_-]", "", name.lower())

    return {key(name): preset for name, preset in presets.items()}.get(key(text))
