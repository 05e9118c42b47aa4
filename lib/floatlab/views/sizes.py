"""The answer to "does it fit, and how fast", as a report."""

import math
from collections.abc import Iterator, Sequence

from floatlab.memory import (
    AS_STORED,
    GB,
    Budget,
    CacheLayers,
    GiB,
    Model,
    Setup,
)
from floatlab.memory.costs import (
    TRAINING_STATE,
    budgets,
    cache_bytes,
    kv_bytes,
    training_bytes,
)
from floatlab.memory.llama_cpp import MIXES
from floatlab.models.lookup import Found
from floatlab.views.size_notes import notes
from floatlab.views.text import text_table, wrapped

HEADER = ("Weights in", "Bits", "Weights", "Total", "Fits?", "Tok/s", "Batch")
WIDTH = 80
_NAMES = {"BF16": "BF16 or FP16", "E4M3, per tensor": "FP8, per tensor", AS_STORED: "As stored"}
_NAMES |= {"int4 zero point, groups of 128": "int4 + zero points"}


def in_bytes(size: float) -> str:
    """A size to three digits, in decimal units."""
    for unit, name in ((10**12, "TB"), (GB, "GB"), (10**6, "MB"), (1000, "kB")):
        if size >= 0.9995 * unit:
            return f"{three_digits(size / unit)} {name}"
    return f"{size:.0f} B"


def three_digits(value: float) -> str:
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.{max(0, 2 - math.floor(math.log10(rounded or 1)))}f}"


def verdict(plan: Budget) -> str:
    if plan.spare < 0:
        return f"no, {in_bytes(-plan.spare)} over"
    if plan.kv_cache is None:
        return f"{in_bytes(plan.spare)} for cache"
    return f"yes, {in_bytes(plan.spare)} spare"


def size_report(found: Found, setup: Setup) -> str:
    """Everything that `floatlab size` prints."""
    model, state = found.model, sum(TRAINING_STATE.values())
    facts = {
        "Model": f"{model.name}, {_parameters(model)}",
        "Stored": _stored(found),
        "Device": _device(setup),
        "KV cache": _cache(model, setup),
        "Headroom": f"{in_bytes(setup.reserved)} for activations and the framework (--headroom)",
    }
    if "parameters" not in model.unknown:
        size = in_bytes(training_bytes(model))
        facts["Training"] = f"{size} before activations ({state} bytes a parameter with Adam)"
    lines = [_fact(name, fact) for name, fact in facts.items() if fact]
    if plans := budgets(model, setup):
        lines += ["", *_table(plans, model)]
    return "\n".join([*lines, "", *(wrapped(note, WIDTH) for note in notes(found, setup))])


def _fact(name: str, text: str) -> str:
    first, *others = text.split("\n")
    labelled = [(name, first), *(("", line) for line in others)]
    return "\n".join(wrapped(line, WIDTH, f"{label:10}", 10) for label, line in labelled)


def _table(plans: dict[str, Budget], model: Model) -> Iterator[str]:
    """A row that has no speed and no batch uses their columns to say what it would take."""
    rows = [_row(name, plan, model) for name, plan in plans.items()]
    header, *lines = text_table(HEADER, rows).splitlines()
    yield header
    for line, plan in zip(lines, plans.values(), strict=True):
        is_short = plan.spare < 0 and not plan.largest_batch
        yield f"{line.rstrip(' -')}: needs {plan.devices_needed:,} devices" if is_short else line


def _row(name: str, plan: Budget, model: Model) -> Sequence[str]:
    rate = plan.tokens_per_second if plan.spare >= 0 else None
    return (
        f"{name} (llama.cpp)" if name in MIXES else _NAMES.get(name, name),
        "-" if "parameters" in model.unknown else f"{8 * plan.weights / model.parameters:.2f}",
        in_bytes(plan.weights),
        in_bytes(plan.total),
        verdict(plan),
        three_digits(rate) if rate else "-",
        f"{plan.largest_batch:,}" if plan.largest_batch else "-",
    )


def _parameters(model: Model) -> str:
    if "parameters" in model.unknown:
        return f"parameters unknown: {model.unknown['parameters']}"
    text = f"{model.parameters:,} parameters"
    if "experts" in model.unknown:
        return f"{text}, of which an unknown number are active: {model.unknown['experts']}"
    return f"{text}, {model.active_parameters:,} active" if model.has_experts else text


def _stored(found: Found) -> str:
    model = found.model
    if found.stored:
        total = sum(found.stored.values())
        text = f"{model.stored_as}: {total:,} bytes of tensors"
        extra = total - sum(part.stored for part in model.parts)
        return f"{text}, of which {extra:,} are buffers or unused" if extra else text
    unread = found.unread and f"The files were not used: {found.unread}"
    if model.stored_as:
        return f"{model.stored_as}, by its quantization_config. {unread}"
    if "stored" in model.unknown:
        return f"quantized, to an unknown size: {model.unknown['stored']}. {unread}"
    return unread


def _device(setup: Setup) -> str:
    device = setup.device
    speed = f"{device.bandwidth / GB:,g} GB/s" if device.bandwidth else "bandwidth not given"
    each = f"{three_digits(device.memory / GiB)} GiB ({in_bytes(device.memory)}), {speed}"
    if device.count == 1:
        return f"{device.name}, {each}"
    return f"{device.count} × {device.name}, {in_bytes(setup.memory)} in all. Each has {each}"


def _cache(model: Model, setup: Setup) -> str:
    size = kv_bytes(model, setup.context, setup.batch, setup.kv_format)
    if not model.writes:
        return "none, since this model answers in one pass"
    if size is None or model.attention is None:
        return f"unknown, and left out below: {model.unknown.get('cache', 'it was not given')}"
    sequences = f"{setup.batch:,} sequence{'s' * (setup.batch > 1)}"
    text = f"{in_bytes(size)} in {setup.kv_format}, for {sequences} of {setup.context:,} tokens"
    kinds = model.attention.kinds
    if [each.kind for each in kinds] == ["full"]:
        return text
    return "\n".join([text, *(_layers(each, setup) for each in kinds)])


def _layers(layers: CacheLayers, setup: Setup) -> str:
    tokens = f"{layers.limit or setup.context:,} tokens"
    keeps = {
        "full": "full attention",
        "sliding": f"a sliding window, so only their last {tokens}",
        "chunked": f"chunked attention, so at most {tokens}",
        "latent": f"latent attention, with {layers.values:,} numbers a token",
        "state": "a state of fixed size, in FP32",
        "cross": f"attention to an input of {tokens}",
    }
    size = in_bytes(setup.batch * cache_bytes(layers, setup.context, setup.kv_format))
    return f"{size} in {layers.count} layer{'s' * (layers.count > 1)}: {keeps[layers.kind]}"
