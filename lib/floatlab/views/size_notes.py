"""What a reader of `floatlab size` should know before trusting its table."""

from collections.abc import Iterator

from floatlab.memory import AS_STORED, Model, Setup, weight_bytes
from floatlab.memory.llama_cpp import is_for_llama_cpp
from floatlab.models.lookup import Found

LARGE_BATCH = 32  # from about here, narrow weights can be read faster than they are multiplied


def notes(found: Found, setup: Setup) -> Iterator[str]:
    model, attention = found.model, found.model.attention
    if attention and setup.context > attention.max_context:
        yield f"The model is configured for at most {attention.max_context:,} tokens."
    if not model.parts or ("stored" in model.unknown and not found.unread):
        yield "For the weights as they are stored, name a folder or hub id that has safetensors."
    if model.parts:
        yield from _on_weights(found, setup)
        yield from _on_speed(model, setup)


def _on_weights(found: Found, setup: Setup) -> Iterator[str]:
    model = found.model
    if "parameters" in model.unknown:
        return
    if found.expected not in (None, model.parameters):
        yield f"Its config.json describes {found.expected:,} parameters, unlike its files."
    if "stored" in model.unknown:
        yield "No row is this checkpoint. They are for the same model, quantized afresh."
    elif model.stored_as and weight_bytes(model, AS_STORED) < 2 * model.parameters:
        yield "The first row is this checkpoint. The others are for the model quantized afresh."
    if model.is_bare_count:
        yield "Every parameter is taken to be quantized. Real models keep some at 16 bits."
        yield "The llama.cpp rows are typical of models of 7B and more."
        return
    roles, wide = {part.role for part in model.parts}, ["norms", "biases"]
    if "tower" in roles:
        wide.append("the vision or audio tower")
    if "embedding" in roles and not setup.quantize_embeddings:
        wide.append("embeddings (see --quantize-embeddings)")
    yield f"Scales are counted. Left at 16 bits: {', '.join(wide)}."
    if is_for_llama_cpp(model):
        yield "The llama.cpp rows follow its own rules, which quantize the embeddings too."
        if model.stored_as.startswith("MXFP4"):
            yield "In those rows the experts stay in MXFP4, as llama.cpp's converter leaves them."


def _on_speed(model: Model, setup: Setup) -> Iterator[str]:
    if setup.device.count > 1:
        yield "Weights and cache are taken to be split evenly over the devices, which read at once."
        if model.attention and model.attention.kv_heads < setup.device.count:
            yield "With so few KV heads, tensor parallelism copies the cache and needs more."
    if not model.writes:
        yield "Activations grow with the batch, and only the headroom allows for them."
    if not model.has_known_speed:
        return
    if model.attention:
        yield f"Batch is the most sequences of {setup.context:,} tokens that fit."
    if setup.device.bandwidth is None:
        yield "Give --bandwidth to see the speed."
        return
    yield "Tok/s is the bandwidth's limit for the whole batch. Real runs are slower."
    if model.is_bare_count and not model.has_experts:
        yield "A mixture of experts is faster than this: give its active count too, as in 30B-A3B."
    if setup.batch >= LARGE_BATCH:
        yield "With a batch this large, arithmetic can set a far lower limit (lesson 9)."
