"""The controls of an explorer, as plain data. `explorer.js` draws them.

A control's *setting* is what the page knows of it: a place on a slider or in a menu, 0 or 1 for a
toggle, or the text of a box or a row of bits. `read` turns a setting into the view's argument.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from floatlab.errors import InputError
from floatlab.formats import FloatFormat
from floatlab.parsing import parse_number
from floatlab.views.html import FIELDS

Setting = int | str


class Control:
    """`start` is the first setting. `settings` is all of them, or None if they are too many."""

    label: str
    start: Setting
    settings: Sequence[Setting] | None = None

    def spec(self) -> dict[str, Any]:
        """What the script needs to draw the control."""
        raise NotImplementedError

    def read(self, setting: Any) -> Any:
        """The value for the view. A ValueError says what the learner should change."""
        raise NotImplementedError

    def setting_for(self, value: Any) -> Setting:
        """The setting that `Explorer.set` means by `value`."""
        raise NotImplementedError

    def describe(self, setting: Any) -> str:
        """A setting in words, for the still picture."""
        return str(setting)


class _Listed(Control):
    """One of a list of values, each with a text. The setting is a place in the list.

    With `ahead` off, a setting is drawn only once it is chosen. That suits one that is slow.
    """

    kind: str
    ahead = True

    def __init__(self, label: str, values: Iterable[Any], texts: Iterable[str], start: Any) -> None:
        self.label = label
        self.values = list(values)
        self.texts = list(texts)
        self.settings = range(len(self.values))
        self.start = self.setting_for(start)

    def spec(self) -> dict[str, Any]:
        return {"kind": self.kind, "label": self.label, "texts": self.texts, "ahead": self.ahead}

    def read(self, setting: int) -> Any:
        return self.values[setting]

    def setting_for(self, value: Any) -> Setting:
        return self._place(value, self.values)

    def describe(self, setting: int) -> str:
        return self.texts[setting]

    def _place(self, wanted: Any, offered: list[Any]) -> int:
        if wanted not in offered:
            raise InputError(f"{self.label} has no setting {wanted!r}")
        return offered.index(wanted)


class Slider(_Listed):
    """A slider over `values`, which need not be evenly spaced. `text` words each one."""

    kind = "slider"

    def __init__(
        self, label: str, values: Iterable[Any], start: Any, text: Callable[[Any], str] = str
    ) -> None:
        values = list(values)
        super().__init__(label, values, map(text, values), start)


class Choice(_Listed):
    """A menu. The view gets the value that `options` holds for the chosen name."""

    kind = "choice"

    def __init__(
        self, label: str, options: Mapping[str, Any], start: str | None = None, ahead: bool = True
    ) -> None:
        super().__init__(label, options.values(), options, start or next(iter(options), None))
        self.ahead = ahead

    def setting_for(self, value: str) -> Setting:
        return self._place(value, self.texts)


def format_choice(*formats: FloatFormat, start: FloatFormat | None = None) -> Choice:
    return Choice("Format", {fmt.name: fmt for fmt in formats}, start.name if start else None)


class Toggle(_Listed):
    kind = "toggle"

    def __init__(self, label: str, start: bool = False, ahead: bool = True) -> None:
        super().__init__(label, (False, True), ("off", "on"), start)
        self.ahead = ahead


class NumberBox(Control):
    """A typed number. The view gets it exactly: a Fraction, or a float for inf, NaN and -0."""

    def __init__(self, label: str, start: str) -> None:
        self.label = label
        self.start = start

    def spec(self) -> dict[str, Any]:
        return {"kind": "number", "label": self.label, "hint": "0.1, 1/3, 2^-24, 1e-8, inf"}

    def read(self, setting: str) -> Any:
        return parse_number(setting)

    def setting_for(self, value: Any) -> Setting:
        return str(value)


class Bits(Control):
    """One button for each bit of a code, grouped by field. The view gets the code.

    The setting is text, such as "00111100", since JavaScript's numbers cannot hold 64 bits.
    """

    def __init__(self, fmt: FloatFormat, start: int) -> None:
        self.fmt = fmt
        self.label = f"{fmt.name} bits"
        self.start = self.setting_for(start)
        if fmt.bits <= 8:
            self.settings = [self.setting_for(code) for code in range(2**fmt.bits)]

    def spec(self) -> dict[str, Any]:
        widths = (int(self.fmt.signed), self.fmt.exponent_bits, self.fmt.fraction_bits)
        fields = [[name, width] for name, width in zip(FIELDS, widths, strict=True) if width]
        return {"kind": "bits", "label": self.label, "fields": fields}

    def read(self, setting: str) -> int:
        return int(setting, 2)

    def setting_for(self, value: int) -> Setting:
        if not 0 <= value < 2**self.fmt.bits:
            raise InputError(f"{value} is not a code of {self.fmt.name}")
        return f"{value:0{self.fmt.bits}b}"
