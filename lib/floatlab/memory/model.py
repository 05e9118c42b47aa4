"""A model as memory sees it: the shapes of its tensors, and what it keeps for each token."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

MAX_PARAMETERS = 10**18

# A "tower" is the part of a chat model that reads images or sound. Like the "vector" role, which
# also covers routers and other small matrices, it is left at 16 bits by the usual recipes.
Role = Literal["embedding", "linear", "vector", "tower"]
Kind = Literal["full", "sliding", "chunked", "latent", "state", "cross"]


@dataclass(frozen=True)
class Part:
    """`copies` tensors of one shape, of which one token reads the share `used`.

    They are spread evenly over `layers`. `stored` is the bytes that they all take in the
    model's own checkpoint, with their scales, where that is known.
    """

    name: str
    role: Role
    shape: tuple[int, ...]
    copies: int = 1
    used: float = 1.0
    layers: tuple[int, ...] = field(default=(), repr=False)
    stored: int = field(default=0, repr=False)

    @property
    def parameters(self) -> int:
        return self.copies * math.prod(self.shape)

    @property
    def is_expert(self) -> bool:
        return self.role != "embedding" and 0 < self.used < 1


@dataclass(frozen=True)
class CacheLayers:
    """`count` layers that each keep `values` numbers for each of their last `limit` tokens.

    A "state" is `values` numbers, whatever the context. A "cross" layer keeps the encoder's
    output, which is `limit` tokens, or is taken to be as long as the context.
    """

    kind: Kind
    count: int
    values: int
    limit: int | None = None

    def cached_values(self, context: int) -> int:
        tokens = min(context, self.limit or context)
        tokens = {"state": 1, "cross": self.limit or context}.get(self.kind, tokens)
        return self.count * self.values * tokens


@dataclass(frozen=True)
class Attention:
    """What decides the size of the cache.

    Ordinary `layers` keep a key and a value for each head and token. Of those, the windowed
    ones keep only their latest tokens. Layers of any other kind or size are in `others`.
    """

    layers: int
    kv_heads: int
    head_size: int
    max_context: int
    windowed_layers: int = 0
    window: int = 0
    others: tuple[CacheLayers, ...] = ()

    @property
    def kinds(self) -> list[CacheLayers]:
        """All the layers that keep anything."""
        values = 2 * self.kv_heads * self.head_size
        full = CacheLayers("full", self.layers - self.windowed_layers, values)
        sliding = CacheLayers("sliding", self.windowed_layers, values, self.window)
        return [layers for layers in (full, sliding, *self.others) if layers.count]

    def cached_values(self, context: int) -> int:
        """The numbers held for one sequence."""
        return sum(layers.cached_values(context) for layers in self.kinds)


@dataclass(frozen=True)
class Model:
    """`attention` is None where the cache is unknown, as it is for a bare parameter count.

    `unknown` says why, for any of "parameters", "cache", "experts", "speed" and "stored" that
    could not be worked out. `stored_as` names the format of the checkpoint. A model that
    classifies or embeds, and so has neither a cache nor a speed of writing, has `writes` false.
    """

    name: str
    parts: tuple[Part, ...]
    attention: Attention | None = None
    writes: bool = True
    stored_as: str = ""
    unknown: Mapping[str, str] = field(default_factory=dict, hash=False)

    def __repr__(self) -> str:
        return f"<{self.name}: {self.parameters:,} parameters>"

    @property
    def parameters(self) -> int:
        return sum(part.parameters for part in self.parts)

    @property
    def active_parameters(self) -> int:
        """All but the experts that a token is not sent to, and any encoder or tower."""
        shares = (1 if part.role == "embedding" else part.used for part in self.parts)
        return sum(round(p.parameters * share) for p, share in zip(self.parts, shares, strict=True))

    @property
    def has_experts(self) -> bool:
        return any(part.is_expert for part in self.parts)

    @property
    def has_known_speed(self) -> bool:
        return self.writes and not self.unknown.keys() & {"experts", "speed"}

    @property
    def is_bare_count(self) -> bool:
        return [part.name for part in self.parts] == ["weights"] and not self.stored_as

    @classmethod
    def of_count(cls, parameters: int, name: str = "", active: int | None = None) -> "Model":
        """A model of which only the count is known. All of it is taken to be quantized."""
        part = Part("weights", "linear", (1, parameters), used=(active or parameters) / parameters)
        unknown = {"cache": "a bare count does not tell it"}
        return cls(name or f"{parameters:,}", (part,), unknown=unknown)
