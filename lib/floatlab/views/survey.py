"""A survey as tables: one for each tensor, and one for the whole file."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from markupsafe import Markup

from floatlab.formats import E4M3, E5M2
from floatlab.memory.costs import Precision
from floatlab.models import survey as measuring
from floatlab.models.checkpoint import PACKED, SCALE
from floatlab.models.survey import FP8, USUAL, Loss, Survey, TensorSurvey
from floatlab.models.tensors import Tensor
from floatlab.progress_bar import progress_bar
from floatlab.quantization import Scheme
from floatlab.views.html import join, paragraph, strong, styled, table
from floatlab.views.sizes import in_bytes
from floatlab.views.text import text_table

HEADER = ("Format", "Overflows", "Underflows", "Error", "Size")
WORST_HEADER = ("Format", "Worst tensor", "Its loss")
LEGEND = (
    "Overflows and underflows are shares of the values. A tensor's error is the size of its "
    "change over its own size, as root mean squares, with overflows held at the format's largest."
)


class ShownSurvey(Survey):
    """A survey that is a page of tables in a notebook, and text anywhere else."""

    def __repr__(self) -> str:
        return survey_text(self)

    def _repr_html_(self) -> str:
        title, *notes = _about(self)
        first, *others = found = self.tensors.values()
        if others:
            each = join(_fold(_breakable(heading(one)), tensor_html(one)) for one in found)
            worst = [[name, _breakable(tensor), harm] for name, tensor, harm in _worst_rows(self)]
            page = [table(HEADER, _totals(self)), table(WORST_HEADER, worst)]
            page += [*map(paragraph, notes), _fold("Each tensor", each)]
        else:
            page = [
                paragraph(_breakable(heading(first))),
                tensor_html(first),
                *map(paragraph, notes),
            ]
        return str(styled(join([paragraph(strong(title)), *page])))


def _breakable(text: str) -> Markup:
    """A tensor's name is one long word, which a narrow screen may break after its dots."""
    return Markup("<wbr>").join(re.split(r"(?<=\.)(?=[^\W\d])", text))


def _fold(summary: str, body: Markup) -> Markup:
    fold = Markup('<details><summary>{}</summary><div style="margin-left:1em">{}</div></details>')
    return fold.format(summary, body)


def survey(
    source: Any,
    formats: Iterable[Precision | str] | Precision | str = USUAL,
    only: str | Iterable[str] = (),
) -> ShownSurvey:
    """What each format would lose of each tensor in a file or in memory.

    `source` is a .safetensors, .gguf, .npy or .npz file, a model's folder, or the id of a hub model
    that is already downloaded. It may also be an array, a PyTorch tensor or model, or a mapping of
    names to tensors, such as a state dict or captured activations. It is never changed.
    `formats` are formats, schemes or their names. `only` keeps the tensors whose names hold
    that text, or any of several. The numbers are in `.tensors[name].losses[format]` and
    `.total(format)`.
    """
    return ShownSurvey(**vars(measuring.survey(source, formats, only, _with_progress)))


def _with_progress(tensors: Sequence[Tensor]) -> Iterable[Tensor]:
    total = sum(tensor.nbytes for tensor in tensors)
    quick = total < 20_000_000
    with progress_bar(tensors, shown=not quick, total=total, unit="B", unit_scale=True) as bar:
        for tensor in tensors:
            yield tensor
            bar.update(tensor.nbytes)


def survey_text(result: Survey, each_tensor: bool = True) -> str:
    """The totals come last, where a terminal leaves them in sight."""
    blocks = [
        "\n".join([heading(found), text_table(HEADER, _rows(found)), *_remarks(found)])
        for found in (result.tensors.values() if each_tensor else ())
    ]
    title, *notes = _about(result)
    if len(blocks) == 1:
        return "\n\n".join([title, *blocks, "\n".join(notes)])
    totals = f"{title}\n{text_table(HEADER, _totals(result))}"
    worst = text_table(WORST_HEADER, _worst_rows(result))
    return "\n\n".join([*blocks, totals, worst, "\n".join(notes)])


def tensor_html(found: TensorSurvey) -> Markup:
    return join([table(HEADER, _rows(found)), *map(paragraph, _remarks(found))])


def heading(found: TensorSurvey) -> str:
    tensor = found.tensor
    shape = _sides(tensor.shape)
    if tensor.output_axes:
        shape += f" (a row for each output: {_sides(tensor.rows_shape)})"
    return (
        f"{_printable(tensor.name)}: {shape}, {tensor.dtype}, {in_bytes(tensor.nbytes)}, "
        f"largest magnitude {found.largest:.5g}"
    )


def _sides(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape)) or "scalar"


def percent(share: float) -> str:
    """Only none is "0" and only all is "100%", since one overflow can ruin a model."""
    if share in (0, 1):
        return "100%" if share else "0"
    if share < 1e-5:
        return "<0.001%"
    return ">99.9%" if 0.999 < share < 1 else f"{100 * share:.3g}%"


def _cells(name: str, loss: Loss) -> list[str]:
    shares = [percent(share) for share in (loss.overflow, loss.underflow, loss.error)]
    return [
        name,
        *(["scale overflows", "-", "-"] if loss.refused else shares),
        in_bytes(loss.nbytes),
    ]


def _rows(found: TensorSurvey) -> list[list[str]]:
    return [_cells(name, loss) for name, loss in found.losses.items()]


def _remarks(found: TensorSurvey) -> list[str]:
    count = found.not_finite
    return [f"Already NaN or infinite, and taken as 0: {count:,} of its values."] if count else []


def _totals(result: Survey) -> list[list[str]]:
    return [_cells(name, result.total(name)) for name in result.formats]


def _worst_rows(result: Survey) -> list[list[str]]:
    return [[name, *_worst(result, name)] for name in result.formats]


def _worst(result: Survey, name: str) -> tuple[str, str]:
    """With scales, the worst matrix. A bias or a norm would win, and nobody quantizes those."""
    found = result.distinct
    if isinstance(result.precisions[name], Scheme) and not result.total(name).refused:
        found = [each for each in found if len(each.tensor.shape) > 1] or found
    worst = max(found, key=lambda each: _harm(each.losses[name]))
    loss, called = worst.losses[name], _printable(worst.tensor.name)
    if loss.refused:
        return called, "scale overflows"
    harm = (
        f"{percent(loss.overflow)} overflows" if loss.overflow else f"error {percent(loss.error)}"
    )
    return (called, harm) if any(_harm(loss)) else ("-", "none")


def _harm(loss: Loss) -> tuple[bool, bool, float]:
    return bool(loss.refused), loss.overflow > 0, 0 if loss.refused else loss.error


def _about(result: Survey) -> list[str]:
    """A title, then notes."""
    tensors = [each.tensor for each in result.distinct]
    values, size = sum(t.size for t in tensors), sum(t.nbytes for t in tensors)
    name = _printable(result.name or "In memory")
    if PACKED in result.skipped.values():
        name += ", without its packed layers"
    title = f"{name}: {_count(len(tensors), 'tensor')}, {_count(values, 'value')}, {in_bytes(size)}"
    return [title, *_notes(result), LEGEND, *_on_fp8(result)]


def _on_fp8(result: Survey) -> Iterable[str]:
    if bare := [fmt.name for fmt in (E4M3, E5M2) if fmt.name in result.formats]:
        row = FP8.name if FP8.name in result.formats else 'add the format "FP8"'
        yield f"A plain {' or '.join(bare)} has no scale. FP8 as models use it has one: {row}."


def _notes(result: Survey) -> Iterable[str]:
    found = result.tensors.values()
    if packed := [t.name for t, what in result.skipped.items() if what == PACKED]:
        yield (
            f"Already quantized, and left out with their scales: {_some(packed)}.\n"
            "To rank formats for those layers, survey the checkpoint that this one was made from."
        )
    if decoded := [f"{f.tensor.name} ({f.tensor.dtype})" for f in found if f.tensor.is_quantized]:
        yield (
            f"Already quantized, and decoded first: {_some(decoded)}.\n"
            "Their errors are what a second rounding would add, which favours their own format."
        )
    if bad := [each.tensor.name for each in found if each.not_finite]:
        yield f"NaN or infinity is already in {_some(bad)}."
    if tied := [name for name, f in result.tensors.items() if f.tensor.same_as in result.tensors]:
        yield f"Tied to an earlier tensor, and not counted again: {_some(tied)}."
    said = (PACKED, SCALE) if packed else ()
    if rest := [f"{t.name} ({what})" for t, what in result.skipped.items() if what not in said]:
        yield f"Not surveyed: {_some(rest)}."


def _some(names: list[str]) -> str:
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return _printable(", ".join(names[:3])) + more


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _printable(name: str) -> str:
    """A name from a file must not be able to send commands to a terminal."""
    return name if name.isprintable() else ascii(name)
