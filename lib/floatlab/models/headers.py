"""A model from the names, shapes and sizes in its safetensors headers, for any family."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from floatlab.errors import InputError
from floatlab.memory.configs import cache_of, noting_unknown, writes
from floatlab.memory.model import Attention, Model, Part, Role
from floatlab.memory.recipes import Recipe, recipe_of
from floatlab.memory.settings import LanguageSettings
from floatlab.models.channels import output_axes
from floatlab.models.checkpoint import is_mask

MAX_NAME = 500

# What is saved with the parameters, and is not one: statistics, and tables of positions.
_BUFFER = re.compile(
    r"(running_(mean|var)|num_batches_tracked|inv_freq|position_ids|position_index"
    r"|final_logits_bias|e_score_correction_bias|_float_tensor|coder\.version)$"
)
# What a quantized matrix keeps beside its codes, after the name of its module.
_COMPANION = re.compile(
    r"[._](scales|qzeros|g_idx|biases|SCB|weight_format|scale_inv"
    r"|(weight|input|activation|output)_(global_)?(scale(_inv|_2|_ub)?|zero_point|shape|g_idx)"
    r"|weight\.(nested_)?(absmax|quant_map)|weight\.quant_state\.\w+)$"
)
_CODES = re.compile(r"(\.(weight|qweight|weight_packed)|_blocks)$")
_LAYER = re.compile(r"(?:^|\.)(\d{1,6})(?=\.|$)")

_HEAD = re.compile(
    r"(^|\.)(lm_head(\.decoder)?|embed_out|predictions\.decoder)$|^(output|proj_out)$"
)
_TABLE = re.compile(r"(^|\.)(embed_\w+|\w*emb(ed|eddings?)?|wte|wpe|shared|relative_\w*bias\w*)$")
_TOKENS = re.compile(
    r"(^|\.)(embed_tokens|embed_in|(word_|tok_)?embeddings?|wte|shared|tok(ens)?_emb(ed)?)$"
)
_ROUTER = re.compile(r"(^|\.)(gate|router|shared_expert_gate)(\.(layer|proj|classifier))?$")
_TOWER = re.compile(r"vision|visual|audio|multi_?modal|mm_projector")
_READ_ONCE = re.compile(r"(^|\.)encoder\.|(encoder_attn|EncDecAttention)\.[kv]")
_EXPERT = re.compile(r"(^|\.)(experts|switch_mlp)\.|(moe|\.mlp)\.(in|out)put_linear")


@dataclass(frozen=True)
class Listed:
    """One tensor, as a header lists it."""

    dtype: str
    shape: tuple[int, ...]
    nbytes: int

    @classmethod
    def checked(cls, dtype: object, shape: Sequence[int], nbytes: int) -> "Listed":
        """A header from the hub comes without its data, so nothing else vouches for it."""
        is_whole = len(shape) <= 64 and all(
            type(n) is int and 0 <= n < 2**50 for n in (*shape, nbytes)
        )
        is_named = isinstance(dtype, str) and re.fullmatch(r"\w{1,20}", dtype)
        if not (is_whole and is_named and nbytes / 16 <= math.prod(shape) <= 8 * nbytes):
            raise InputError(
                "a tensor's type, shape and size do not agree: download the file again"
            )
        return cls(str(dtype), tuple(shape), nbytes)

    @property
    def is_float(self) -> bool:
        """Each element is one value. That is so of GGUF's types too, such as Q4_K."""
        return not re.fullmatch(r"[IU]\d+|BOOL", self.dtype)


@dataclass(frozen=True)
class Weight:
    """One parameter tensor at its real shape, outputs first, and its bytes with any scales."""

    name: str
    shape: tuple[int, ...]
    nbytes: int


def from_headers(entries: Mapping[str, Listed], config: Mapping[str, Any], name: str) -> Model:
    """The weights come from `entries`. The cache and the use of experts come from `config`."""
    s, unknown = LanguageSettings(config), dict[str, str]()
    if max(map(len, entries), default=0) > MAX_NAME:
        raise InputError(f"{name} has a tensor whose name is over {MAX_NAME} characters long")
    recipe, share_of_experts = None, 1.0
    with suppress(InputError):  # the sizes are in the headers, so an unknown method may not matter
        recipe = recipe_of(s)
    try:
        weights = _weights_in(entries, recipe, s)
    except InputError as error:
        unknown["parameters"] = str(error)
        weights = [
            Weight(_CODES.sub("", n), e.shape, e.nbytes) for n, e in entries.items() if e.nbytes
        ]
    if not weights:
        raise InputError(f"{name} holds no weights")
    if any(_EXPERT.search(weight.name) for weight in weights):
        with noting_unknown(unknown, "experts"):
            share_of_experts = s.share_of_experts
    parts = _parts(weights, s, writes(s), share_of_experts)
    attention = cache_of(s, unknown)
    if attention and _contradicts(parts, attention) and "parameters" not in unknown:
        attention, unknown["cache"] = None, "the configuration's heads do not match the weights"
    return Model(name, parts, attention, writes(s), _format(entries, recipe), unknown)


def _contradicts(parts: tuple[Part, ...], attention: Attention) -> bool:
    """A config.json may leave out what its family assumes, and our guess can then be wrong."""
    keys = [p.shape for p in parts if p.name.endswith("self_attn.k_proj") and p.role == "linear"]
    rows = attention.kv_heads * attention.head_size
    return bool(keys and rows) and all(shape[0] != rows for shape in keys)


def _format(entries: Mapping[str, Listed], recipe: Recipe | None) -> str:
    sizes = bytes_by_type(entries)
    main = [dtype for dtype, size in sizes.items() if size >= sum(sizes.values()) / 100]
    return str(recipe) if recipe else " + ".join(main[:4]) or "many types"


def bytes_by_type(entries: Mapping[str, Listed]) -> dict[str, int]:
    """The bytes in each type, largest first."""
    totals: Counter[str] = Counter()
    for entry in entries.values():
        totals[entry.dtype] += entry.nbytes
    return dict(totals.most_common())


def _weights_in(
    entries: Mapping[str, Listed], recipe: Recipe | None, s: LanguageSettings
) -> list[Weight]:
    """The parameters among the tensors. A packing that we cannot undo is an InputError."""
    companions: dict[str, dict[str, Listed]] = defaultdict(dict)
    modules = {_CODES.sub("", name) for name in entries}
    main = {}
    for name, entry in entries.items():
        match = _COMPANION.search(name)
        if match and name[: match.start()] in modules:
            companions[name[: match.start()]][match[1]] = entry
        elif not _is_buffer(name, entry):
            main[_CODES.sub("", name)] = name, entry
    weights = []
    for name, (full_name, entry) in main.items():
        beside = companions.get(name, {})
        shape = _real_shape(name, entry, beside, recipe, s)
        if not 0 < math.prod(shape) <= 8 * entry.nbytes:
            raise InputError(f"the scales of {name!r:.80} do not match its codes")
        if shape == entry.shape:  # unpacking has already put the outputs first
            axes = output_axes(full_name, shape, entries)
            shape = (*(shape[i] for i in axes), *(n for i, n in enumerate(shape) if i not in axes))
        weights.append(Weight(name, shape, sum(e.nbytes for e in (entry, *beside.values()))))
    return _loaded(weights, s)


def _is_buffer(name: str, entry: Listed) -> bool:
    named = (
        _BUFFER.search(name)
        or is_mask(name, entry.shape)
        or name.endswith((".k_scale", ".v_scale"))
    )
    is_short_list = not entry.is_float and len(entry.shape) < 2 and entry.nbytes < 10_000
    return bool(named) or is_short_list or entry.dtype in ("I64", "BOOL") or 0 in entry.shape


def _real_shape(
    name: str,
    codes: Listed,
    beside: Mapping[str, Listed],
    recipe: Recipe | None,
    s: LanguageSettings,
) -> tuple[int, ...]:
    """The shape of a matrix before its codes were packed into wider integers."""
    shape, bits = codes.shape, 8 * codes.nbytes
    if "weight.absmax" in beside:  # bitsandbytes flattens, so we take one side to be the width
        count, width = bits // 4, s.number("hidden_size", 1)
        return (count // width, width) if count % width == 0 else (1, count)
    if codes.is_float or (codes.dtype == "I8" and beside):
        return shape
    if "qzeros" in beside and "scales" in beside and len(shape) == 2:  # GPTQ and AWQ
        scales = beside["scales"].shape
        each = round(8 * beside["qzeros"].nbytes / max(1, math.prod(scales)))
        if len(scales) == 2 and scales[1] and 2 <= each <= 8:
            return scales[1], bits // each // scales[1]
    elif codes.dtype == "U8" and len(shape) > 2 and "scales" in beside:  # MXFP4's blocks
        return (*shape[:-2], 2 * shape[-2] * shape[-1])
    elif len(shape) > 1 and "biases" in beside and recipe and "scales" in beside:  # MLX
        return (*shape[:-1], math.prod(beside["scales"].shape[-1:]) * recipe.block[1])
    elif len(shape) > 1 and "weight_scale" in beside:  # compressed-tensors and ModelOpt
        if codes.dtype == "U8" and (recipe or beside["weight_scale"].dtype == "F8_E4M3"):
            return (*shape[:-1], 2 * shape[-1])
        if recipe:
            return (*shape[:-1], bits // recipe.bits // math.prod(shape[:-1]))
    raise InputError(f"floatlab cannot tell how {name!r:.80} is packed into {codes.dtype:.10}")


def _loaded(weights: list[Weight], s: LanguageSettings) -> list[Weight]:
    """Without second copies of a tied table, and the extra layers that only draft tokens."""
    tables = [w for w in weights if _TOKENS.search(w.name) and len(w.shape) == 2]
    shared = next((w for w in tables if w.name.endswith("shared")), None)
    tied = {w.shape for w in tables} if s.flag("tie_word_embeddings") else set()
    drafts = s.layers if s.number("num_nextn_predict_layers", 0, lowest=0) else math.inf

    def is_spare(w: Weight) -> bool:
        if w.name.startswith("mtp.") or (_layer_of(w.name) or 0) >= drafts:
            return True
        if shared and w.name.endswith("embed_tokens"):
            return w.shape == shared.shape
        return bool(_HEAD.search(w.name)) and w.shape in tied

    return [w for w in weights if not is_spare(w)]


def _layer_of(name: str) -> int | None:
    match = _LAYER.search(name)
    return int(match[1]) if match else None


def _parts(
    weights: list[Weight], s: LanguageSettings, is_writer: bool, share_of_experts: float
) -> tuple[Part, ...]:
    """One part for all the tensors that differ only in their layer or expert."""
    alike: dict[tuple[str, tuple[int, ...]], list[Weight]] = defaultdict(list)
    for weight in weights:
        alike[_LAYER.sub("", weight.name).lstrip("."), weight.shape].append(weight)
    has_head = any(_HEAD.search(name) for name, _ in alike)
    parts = []
    for (name, shape), group in alike.items():
        layers = tuple(sorted({n for w in group if (n := _layer_of(w.name)) is not None}))
        stored = sum(weight.nbytes for weight in group)
        part = Part(name, "vector", shape or (1,), len(group), layers=layers, stored=stored)
        if _EXPERT.search(name):
            part = replace(_one_expert_each(part, s), used=share_of_experts)
        parts.append(_with_role(part, s, is_writer, has_head))
    return tuple(parts)


def _one_expert_each(part: Part, s: LanguageSettings) -> Part:
    """Experts that are stacked in one tensor, as matrices with a row for each output."""
    if len(part.shape) != 3 and not (len(part.shape) == 2 and part.name.endswith("bias")):
        return part
    experts, *shape = part.shape
    side_of_width = 0 if re.search("down|w2|output", part.name) else -1
    if shape[side_of_width] != s.number("hidden_size", shape[side_of_width]):
        shape.reverse()
    return replace(part, shape=tuple(shape), copies=part.copies * experts)


def _with_role(part: Part, s: LanguageSettings, is_writer: bool, has_head: bool) -> Part:
    name, shape, used = part.name, part.shape, part.used
    role: Role = "vector"
    if is_writer and _TOWER.search(name):
        return replace(part, role="tower", used=0)
    if len(shape) == 2 and _HEAD.search(name):
        role = "embedding"
    elif len(shape) == 2 and _TABLE.search(name):
        scores_tokens = _TOKENS.search(name) and not has_head
        role, used = "embedding", 1 if scores_tokens else 1 / shape[0]
    elif len(shape) > 1 and min(shape[:2]) > 1 and not _ROUTER.search(name):
        role, shape = "linear", (shape[0], math.prod(shape[1:]))  # a filter is one row
    if is_writer and s.whole.flag("is_encoder_decoder") and _READ_ONCE.search(name):
        used = 0
    return replace(part, role=role, shape=shape, used=used)
