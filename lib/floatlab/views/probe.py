"""`probe`: a table of what each line of a function stores."""

from typing import Any

import numpy as np
from markupsafe import Markup
from numpy.typing import NDArray

from floatlab.arithmetic.tracing import Program, Stored, in_fp64, trace, trace_in_fp64
from floatlab.views import html

__all__ = ["in_fp64", "probe", "probe_table"]

HEADER = ("variable", "dtype", "smallest", "largest", "zeros", "inf or NaN", "distinct", "vs FP64")


def probe(program: Program, *arguments: Any) -> html.Shown:
    """Run `program(*arguments)`, and describe each variable that it stores, in order.

    "smallest" and "largest" are the finite magnitudes other than zero. "vs FP64" is the largest
    difference from the same variable under `in_fp64(program)`, as a share of its largest magnitude.
    """
    return probe_table(trace(program, *arguments), trace_in_fp64(program, *arguments))


def probe_table(narrow: list[Stored], wide: list[Stored]) -> html.Shown:
    in_wide = {(each.line, each.name): each.values for each in wide}
    with np.errstate(all="ignore"):
        rows = [_row(each, in_wide.get((each.line, each.name))) for each in narrow]
    table = html.shown_table(HEADER, rows)
    return html.Shown(Markup('<div class="fl-probe">{}</div>').format(table.html), table.text)


def _row(stored: Stored, wide: NDArray[Any] | None) -> list[str]:
    values = stored.values.astype(np.float64)
    finite = values[np.isfinite(values)]
    sizes = np.abs(finite[finite != 0])
    ends = [f"{sizes.min():.5g}", f"{sizes.max():.5g}"] if sizes.size else ["", ""]
    counts = {"inf": np.isinf(values).sum(), "NaN": np.isnan(values).sum()}
    not_finite = ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)
    zeros = finite.size - sizes.size
    return [
        stored.name,
        stored.values.dtype.name,
        *ends,
        str(zeros) if zeros else "",
        html.strong(not_finite) if not_finite else "",
        f"{len(np.unique(values))} of {values.size}",
        _difference(values, wide) if wide is not None and wide.shape == values.shape else "",
    ]


def _difference(values: NDArray[Any], wide: NDArray[Any]) -> str:
    differ = (values != wide) & ~(np.isnan(values) & np.isnan(wide))
    if not differ.any():
        return "same"
    gap = np.abs(values - wide)[differ].max()
    if not np.isfinite(gap):
        return "not finite"
    share = 100 * gap / np.abs(wide[np.isfinite(wide)].astype(np.float64)).max()
    return "<0.001%" if share < 0.001 else ">1000%" if share > 1000 else f"{share:.3g}%"
