"""What a config.json's `quantization_config` says of how its checkpoint is stored."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from fnmatch import translate

from floatlab.errors import InputError
from floatlab.memory.model import Part
from floatlab.memory.settings import LanguageSettings, Settings

MAX_SKIPPED, MAX_PATTERNS = 100_000, 100
_WHOLE = 2**62  # a side of a block that takes in all the rows, or all the columns
_SKIP_LISTS = (
    "modules_to_not_convert",
    "llm_int8_skip_modules",
    "ignore",
    "ignored_layers",
    "exclude_modules",
)


@dataclass(frozen=True)
class Recipe:
    """Codes of `bits` each, and `block_bits` of scale and zero point for each block of them."""

    method: str
    bits: int
    block: tuple[int, int]
    block_bits: float
    input_bits: int = 0  # for each column
    only_experts: bool = False

    def __str__(self) -> str:
        rows, columns = self.block
        groups = f"groups of {columns}" if rows == 1 else f"{rows}×{columns} blocks"
        if columns == _WHOLE:
            groups = "per channel" if rows == 1 else "per tensor"
        bits = "" if self.method.endswith(str(self.bits)) else f" {self.bits}-bit"
        return f"{self.method}{bits}, {groups}"

    def nbytes(self, shape: tuple[int, ...]) -> int:
        rows, columns = shape
        blocks = -(-rows // self.block[0]) * -(-columns // self.block[1])
        codes = rows * columns * self.bits + columns * self.input_bits
        return -(-(codes + round(blocks * self.block_bits)) // 8)


def recipe_of(s: LanguageSettings) -> Recipe | None:
    """The checkpoint's recipe, or None if it is not quantized. An unknown one is an InputError."""
    if not s.values.get("quantization_config"):
        return None
    q = s.section("quantization_config")
    # The first checkpoints of bitsandbytes, ModelOpt and MLX did not name their method.
    unnamed = {"load_in_4bit": "bitsandbytes", "load_in_8bit": "bitsandbytes"}
    unnamed |= {"quant_algo": "modelopt"} | ({"bits": "mlx"} if s.whole.has("quantization") else {})
    method = q.text("quant_method", next((m for key, m in unnamed.items() if q.has(key)), ""))
    method = method.strip().lower()
    if method not in _METHODS:
        raise InputError(f"floatlab does not know the quantization method {method!r:.40}")
    return _METHODS[method](q)


def _groups(q: Settings, default: int = 128) -> tuple[int, int]:
    size = q.number("group_size", default, lowest=-1)
    return 1, size if size > 0 else _WHOLE


def _blocks(q: Settings, key: str) -> tuple[int, int]:
    sides = q.items(key, int) or [_WHOLE, _WHOLE]
    if len(sides) != 2 or min(sides) < 1:
        raise InputError(f"in the configuration, {key} must be the two sides of a block")
    return sides[0], sides[1]


def _awq(q: Settings) -> Recipe:
    bits = q.number("bits", 4, highest=8)
    return Recipe("AWQ", bits, _groups(q), 16 + bits)


def _gptq(q: Settings) -> Recipe:
    """Even a symmetric checkpoint stores its zero points, and the group of each column."""
    return replace(_awq(q), method="GPTQ", input_bits=32)


def _bitsandbytes(q: Settings) -> Recipe:
    if not q.flag("load_in_4bit"):
        return Recipe("bitsandbytes", 8, (1, _WHOLE), 32)
    scale = 8 + 32 / 256 if q.flag("bnb_4bit_use_double_quant") else 32
    return Recipe("bitsandbytes", 4, (1, 64), scale)


def _compressed_tensors(q: Settings) -> Recipe:
    groups = q.section("config_groups")
    recipes = {_compressed_group(groups.section(name)) for name in groups.values}
    if len(recipes) != 1:
        raise InputError("the configuration does not quantize all its matrices alike")
    return recipes.pop()


def _compressed_group(group: Settings) -> Recipe:
    weights = group.section("weights")
    bits, strategy = weights.number("num_bits", highest=16), weights.text("strategy", "group")
    blocks = {"tensor": (_WHOLE, _WHOLE), "channel": (1, _WHOLE)}
    block = _blocks(weights, "block_structure") if strategy == "block" else blocks.get(strategy)
    is_float = weights.text("type") == "float"
    scale = 8 if is_float and "group" in strategy else 16  # E4M3 in NVFP4, and E8M0 in MX
    zero_point = 0 if weights.flag("symmetric", True) else bits
    name = f"compressed-tensors {'FP' if is_float else 'int'}{bits}"
    return Recipe(name, bits, block or _groups(weights), scale + zero_point)


def _modelopt(q: Settings) -> Recipe:
    recipes = {
        "FP8": Recipe("FP8", 8, (_WHOLE, _WHOLE), 64),
        "NVFP4": Recipe("NVFP4", 4, (1, 16), 8),
    }
    if q.text("quant_algo") not in recipes:
        raise InputError(f"floatlab does not know ModelOpt's {q.text('quant_algo')!r:.40}")
    return recipes[q.text("quant_algo")]


def _mlx(q: Settings) -> Recipe:
    if q.text("mode", "affine") != "affine" or any(type(v) is dict for v in q.values.values()):
        raise InputError("the configuration does not quantize all its matrices to integers alike")
    return Recipe("MLX", q.number("bits", highest=8), _groups(q, 64), 32)


_METHODS: dict[str, Callable[[Settings], Recipe]] = {
    "awq": _awq,
    "gptq": _gptq,
    "auto-round": lambda q: replace(_awq(q), method="AutoRound"),
    "bitsandbytes": _bitsandbytes,
    "compressed-tensors": _compressed_tensors,
    "modelopt": _modelopt,
    "fp8": lambda q: Recipe("FP8", 8, _blocks(q, "weight_block_size"), 32),
    "fbgemm_fp8": lambda q: Recipe("FP8", 8, (1, _WHOLE), 32),
    "mxfp4": lambda q: Recipe("MXFP4", 4, (1, 32), 8, only_experts=True),
    "mlx": _mlx,
}


def with_stored_sizes(
    parts: tuple[Part, ...], recipe: Recipe, s: LanguageSettings
) -> tuple[Part, ...]:
    """The parts, each with the bytes that it would take in a checkpoint made by `recipe`."""
    q = s.section("quantization_config")
    for key in ("dynamic", "extra_config", "modules_in_block_to_quantize"):
        if q.values.get(key):
            raise InputError(f"the configuration's {key} sets the format matrix by matrix")
    is_skipped = _skip_list(q)

    def quantized_copies(part: Part) -> int:
        if part.role == "embedding" and recipe.method == "MLX":
            return 1
        if part.name == "output head":
            by_default = recipe.method.startswith("compressed") and not is_skipped("lm_head")
            return int(q.flag("lm_head", by_default))
        if part.role != "linear" or (recipe.only_experts and "experts" not in part.name):
            return 0
        block = "mlp" if re.search("gate|up_|down|mlp", part.name) else "self_attn"
        kept = [n for n in part.layers if not is_skipped(f"model.layers.{n}.{block}.{part.name}")]
        return part.copies // len(part.layers) * len(kept)

    def stored(part: Part) -> int:
        narrow = quantized_copies(part)
        wide = 2 * part.parameters // part.copies * (part.copies - narrow)
        return wide + (narrow and narrow * recipe.nbytes(part.shape))

    return tuple(replace(part, stored=stored(part)) for part in parts)


def _skip_list(q: Settings) -> Callable[[str], bool]:
    """Tells whether a module is left at 16 bits. A file's regular expressions are never run."""
    listed = {entry for key in _SKIP_LISTS for entry in q.items(key, str, MAX_SKIPPED)}
    entries = set(map(_as_wildcards, listed))
    patterns = [entry for entry in entries if "*" in entry]
    if len(patterns) > MAX_PATTERNS:
        raise InputError(f"the configuration skips modules by more than {MAX_PATTERNS} patterns")
    any_pattern = re.compile("|".join(translate(p + end) for p in patterns for end in ("", ".*")))

    def is_skipped(module: str) -> bool:
        words = module.split(".")
        runs = (".".join(words[i:j]) for j in range(1, len(words) + 1) for i in range(j))
        return any(run in entries for run in runs) or bool(patterns and any_pattern.match(module))

    return is_skipped


def _as_wildcards(entry: str) -> str:
    """An entry of a skip list, with * as its only special sign and Llama's names for modules."""
    if entry.startswith("re:"):
        entry = entry[3:].lstrip("^").replace(".*", "*").replace("\\.", ".").replace("\\d+", "*")
        entry = entry.removesuffix("$") if entry.endswith("$") else f"{entry}*"
    if len(entry) > 300 or re.search(r"[][()|?+{\\]", entry):
        raise InputError(f"the configuration skips modules by the pattern {entry!r:.60}")
    entry = re.sub(r"^(model\.)?language_model\.(model\.)?", "model.", entry)
    entry = re.sub(r"feed_forward|block_sparse_moe", "mlp", entry)
    return re.sub(r"shared_expert\b", "shared_experts", re.sub(r"experts\.\d+", "experts", entry))
