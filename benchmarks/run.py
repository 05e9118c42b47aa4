"""Run the benchmarks, and print each as a Markdown table.

    python benchmarks/run.py [NAME ...]

A name is a module here, or `module:function` for one of its parts.
"""

import importlib
import sys

from timing import Row

ALL = ["rounding", "quantization", "arithmetic", "models", "explorers", "pages", "browser"]
ALL += ["waiting", "grading", "grading:full_rows", "size", "capstone", "quiz", "term", "container"]


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def cells(row: Row) -> list[str]:
    if row.theirs is None:
        peer = ratio = ""
        target, met = (duration(row.target), row.ours <= row.target) if row.target else ("", True)
    else:
        peer, ratio = f"{row.peer}, {duration(row.theirs)}", f"{row.theirs / row.ours:.2f}x"
        target = f"{row.target:g}x" if row.target else ""
        met = row.theirs / row.ours >= (row.target or 0)
    return [row.what, duration(row.ours), peer, ratio, target if met else f"{target}, **missed**"]


for name in sys.argv[1:] or ALL:
    module, _, function = name.partition(":")
    print(f"\n## {name}\n\n| What | floatlab | Peer | Ratio | Target |\n|---|---|---|---|---|")
    for row in getattr(importlib.import_module(module), function or "rows")():
        print(f"| {' | '.join(cells(row))} |", flush=True)
