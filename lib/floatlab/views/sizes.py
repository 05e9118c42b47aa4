"""The answer to "does it fit, and how fast", as a report to read and as data for a script."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from floatlab.memory import (
    AS_STORED,
    GB,
    PRECISIONS,
    Budget,
    CacheLayers,
    GiB,
    Model,
    Setup,
    budget,
)
from floatlab.memory.costs import TRAINING_STATE, cache_bytes, kv_bytes, training_bytes
from floatlab.memory.llama_cpp import MIXES, GgufMix
from floatlab.models.lookup import Found
from floatlab.views.text import text_table

HEADER = ("Weights in", "Bits", "Weights", "Total", "Fits?", "Tokens/s", "Max batch")
LARGE_BATCH = 32  # from about here, narrow weights can be read faster than they are multiplied
WIDTH = 100
_NAMES = {"BF16": "BF16 or FP16", "E4M3, per tensor": "FP8 (E4M3), per tensor"}
_NAMES |= {AS_STORED: "As stored"}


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
        return f"no, {in_bytes(-plan.spare)} over: needs {plan.devices_needed:,} devices"
    if plan.kv_cache is None:
        return f"{in_bytes(plan.spare)} left for the cache"
    return f"yes, {in_bytes(plan.spare)} spare"


def plans(model: Model, setup: Setup) -> dict[str, Budget]:
    """The budget of each row of the table, by the name of its precision."""
    rows = {AS_STORED: budget(model, AS_STORED, setup)} if model.stored_as else {}
    if "parameters" in model.unknown:
        return rows
    # llama.cpp's rules are for language models, and go by the layers' matrices.
    is_for_llama_cpp = model.is_bare_count or (
        model.writes
        and any(part.role == "embedding" and part.used == 1 for part in model.parts)
        and not any(part.role == "linear" and not part.used for part in model.parts)
    )
    wanted = [each for each in PRECISIONS if is_for_llama_cpp or not isinstance(each, GgufMix)]
    return rows | {each.name: budget(model, each, setup) for each in wanted}


def size_data(found: Found, setup: Setup) -> dict[str, Any]:
    """What `floatlab size --json` prints. Sizes are in bytes, and what is unknown is None."""
    model, device = found.model, setup.device
    counted = "parameters" not in model.unknown
    layers = model.attention and [
        {
            "kind": each.kind,
            "layers": each.count,
            "limit": each.limit,
            "bytes": setup.batch * cache_bytes(each, setup.context, setup.kv_format),
        }
        for each in model.attention.kinds
    ]
    return {
        "model": model.name,
        "parameters": model.parameters if counted else None,
        "active_parameters": _active(model),
        "stored_as": model.stored_as or None,
        "file_bytes": sum(found.stored.values()) or None,
        "device": vars(device),
        "context": setup.context,
        "batch": setup.batch,
        "headroom_bytes": setup.reserved,
        "kv_format": setup.kv_format.name,
        "kv_cache_bytes": kv_bytes(model, setup.context, setup.batch, setup.kv_format),
        "kv_cache_layers": layers,
        "training_bytes": training_bytes(model) if counted else None,
        "rows": [_row_data(name, plan) for name, plan in plans(model, setup).items()],
        "unknown": dict(model.unknown) | ({"files": found.unread} if found.unread else {}),
        "notes": list(_notes(found, setup)),
    }


def _active(model: Model) -> int | None:
    if model.unknown.keys() & {"parameters", "experts"}:
        return None
    return model.active_parameters if _has_experts(model) else model.parameters


def _has_experts(model: Model) -> bool:
    return any(part.is_expert for part in model.parts)


def _row_data(name: str, plan: Budget) -> dict[str, Any]:
    return {
        "name": name,
        "weight_bytes": plan.weights,
        "total_bytes": plan.total,
        "fits": plan.spare >= 0 and (None if plan.kv_cache is None else True),
        "spare_bytes": plan.spare,
        "devices_needed": plan.devices_needed,
        "tokens_per_second": plan.tokens_per_second if plan.spare >= 0 else None,
        "largest_batch": plan.largest_batch,
    }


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
    lines = [_wrapped(fact, f"{name:10}", 10) for name, fact in facts.items() if fact]
    if rows := [_row(name, plan, model) for name, plan in plans(model, setup).items()]:
        lines += ["", text_table(HEADER, rows)]
    return "\n".join([*lines, "", *(_wrapped(note, "", 2) for note in _notes(found, setup))])


def _wrapped(text: str, start: str, indent: int) -> str:
    whole_words = {"break_long_words": False, "break_on_hyphens": False}
    wrapper = textwrap.TextWrapper(WIDTH, start, " " * indent, **whole_words)  # type: ignore[arg-type]
    return "\n".join(
        [
            wrapper.fill(text.partition("\n")[0]),
            *(" " * indent + line for line in text.split("\n")[1:]),
        ]
    )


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
    return f"{text}, {_active(model):,} active for a token" if _has_experts(model) else text


def _stored(found: Found) -> str:
    model = found.model
    if found.stored:
        total = sum(found.stored.values())
        text = f"{model.stored_as}: {total:,} bytes of tensors"
        extra = total - sum(part.stored for part in model.parts)
        return (
            f"{text}, of which {extra:,} are buffers or spares, left out below" if extra else text
        )
    unread = found.unread and f"The files were not read: {found.unread}"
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
        "sliding": f"a sliding window, which keep only their last {tokens}",
        "chunked": f"chunked attention, which keep at most {tokens}",
        "latent": f"latent attention, which keep {layers.values:,} numbers a token",
        "state": "a state of fixed size, in FP32",
        "cross": f"attention to an input of {tokens}",
    }
    size = in_bytes(setup.batch * cache_bytes(layers, setup.context, setup.kv_format))
    return f"{size} in {layers.count} layer{'s' * (layers.count > 1)} with {keeps[layers.kind]}"


def _notes(found: Found, setup: Setup) -> Iterator[str]:
    model, attention = found.model, found.model.attention
    if attention and setup.context > attention.max_context:
        yield f"The model is configured for at most {attention.max_context:,} tokens."
    if not model.parts or ("stored" in model.unknown and not found.unread):
        yield "For the weights as they are stored, name a folder or hub id that has safetensors."
    if model.parts:
        yield from _notes_on_weights(found, setup)
        yield from _notes_on_speed(model, setup)


def _notes_on_weights(found: Found, setup: Setup) -> Iterator[str]:
    model = found.model
    if "parameters" in model.unknown:
        return
    if found.expected not in (None, model.parameters):
        yield f"Its config.json describes {found.expected:,} parameters, unlike its files."
    if model.is_bare_count:
        yield "Every parameter is taken to be quantized. Real models keep some at 16 bits."
        yield "The llama.cpp rows are typical of models of 7B and more."
        return
    wide = ["Norms", "biases"] + ["any vision or audio tower"] * any(
        p.role == "tower" for p in model.parts
    )
    has_tables = any(part.role == "embedding" for part in model.parts)
    tables = ", and so do embeddings (see --quantize-embeddings)" * (
        has_tables and not setup.quantize_embeddings
    )
    yield f"Sizes include the scales. {', '.join(wide[:-1])} and {wide[-1]} stay at 16 bits{tables}."
    if MIXES.keys() & plans(model, setup).keys():
        yield "The llama.cpp rows follow its own rules, which quantize the embeddings too."


def _notes_on_speed(model: Model, setup: Setup) -> Iterator[str]:
    if setup.device.count > 1:
        yield "Weights and cache are taken to be split evenly over the devices, which read at once."
    if not model.writes:
        yield "Activations grow with the batch, and only the headroom allows for them."
    if not model.writes or "experts" in model.unknown:
        return
    if model.attention:
        yield f"Max batch is the most sequences of {setup.context:,} tokens that fit."
    if setup.device.bandwidth is None:
        yield "Give --bandwidth to see the speed."
        return
    yield "Tokens/s is the bandwidth's limit for the whole batch. Real runs are slower."
    if model.is_bare_count and not _has_experts(model):
        yield "A mixture of experts is faster than this: give its active count too, as in 30B-A3B."
    if setup.batch >= LARGE_BATCH:
        yield "With a batch this large, arithmetic can set a far lower limit (lesson 9)."
