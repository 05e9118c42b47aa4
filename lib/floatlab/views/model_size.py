"""The table of a model's parameters, for lesson 9."""

from floatlab.memory import Model
from floatlab.views import html


def parts_table(model: Model) -> html.Shown:
    """Where a model's parameters are."""
    rows = [
        [
            part.name,
            " × ".join(map(str, part.shape)),
            str(part.copies),
            f"{part.parameters:,}",
            f"{part.parameters / model.parameters:.1%}",
        ]
        for part in model.parts
    ]
    rows.append(["all", "", "", f"{model.parameters:,}", "100%"])
    return html.shown_table(["Tensor", "Shape", "Copies", "Parameters", "Share"], rows)
