"""From a config.json to a model, and what to say of the parts of it that cannot be known."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from floatlab.errors import InputError
from floatlab.memory.cache import attention_of
from floatlab.memory.families import parts_of, why_not_countable
from floatlab.memory.model import MAX_PARAMETERS, Attention, Model
from floatlab.memory.recipes import recipe_of, with_stored_sizes
from floatlab.memory.settings import LanguageSettings

_WRITER = re.compile(r"CausalLM|LMHead|Generation|Seq2Seq|ToText|EncoderDecoder|MT(Model)?$")


def from_config(config: Mapping[str, Any], name: str = "the model") -> Model:
    """The model that `config` describes. An architecture that we cannot count is a ValueError."""
    s = LanguageSettings(config)
    parts, stored_as, unknown = parts_of(s), "", dict[str, str]()
    with noting_unknown(unknown, "stored"):
        if recipe := recipe_of(s):
            parts, stored_as = with_stored_sizes(parts, recipe, s), str(recipe)
    if sum(part.parameters for part in parts) > MAX_PARAMETERS:
        raise InputError("the configuration describes more than 1e18 parameters: check its sizes")
    return Model(name, parts, cache_of(s, unknown), stored_as=stored_as, unknown=unknown)


def known_from_config(config: Mapping[str, Any], name: str) -> Model:
    """As much as `config` tells. Of a family that we cannot count, that is at most the cache."""
    s = LanguageSettings(config)
    if not (reason := why_not_countable(s)):
        return from_config(config, name)
    unknown = {"parameters": reason}
    return Model(name, (), cache_of(s, unknown), writes(s), unknown=unknown)


def cache_of(s: LanguageSettings, unknown: dict[str, str]) -> Attention | None:
    """The model's cache, or None, with the reason in `unknown` if it does have one."""
    if not writes(s):
        return None
    if not (s.architecture or s.has("vocab_size")):
        unknown["cache"] = unknown["speed"] = "no config.json says whether the model writes text"
        return None
    with noting_unknown(unknown, "cache"):
        return attention_of(s)
    return None


def writes(s: LanguageSettings) -> bool:
    """False for a model that is known to answer in one pass, as a classifier or embedder does."""
    if not s.architecture:
        return not s.has("num_classes")  # timm's classifiers name no class
    if s.architecture.endswith("Model") and s.whole.has("auto_map"):
        return True  # a class from outside transformers, whose name says nothing
    is_whole_translator = s.whole.flag("is_encoder_decoder") and re.search(
        r"(?<!Encoder)Model$", s.architecture
    )
    return bool(_WRITER.search(s.architecture) or is_whole_translator)


@contextmanager
def noting_unknown(unknown: dict[str, str], what: str) -> Iterator[None]:
    """Record why `what` could not be worked out, and carry on with the rest."""
    try:
        yield
    except InputError as error:
        unknown[what] = str(error)
