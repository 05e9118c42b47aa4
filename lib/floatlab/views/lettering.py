"""How much room a chart's text takes, judged without a font to measure."""

FONT_SIZE = 11
LINE_HEIGHT = 14

# Widths as a share of the font size. They follow DejaVu Sans, the widest font that a page is
# likely to pick, so text that fits here fits in the others.
_WIDTHS = {
    **dict.fromkeys("ijlI.,:;' ", 0.32),
    **dict.fromkeys("frt()/-⁰¹²³⁴⁵⁶⁷⁸⁹", 0.41),
    **dict.fromkeys("cszvxyk_⁻", 0.56),
    **dict.fromkeys("ABCDGHNOQRUVXZ", 0.76),
    **dict.fromkeys("mwMW%+−×÷=…", 0.95),
}
_USUAL_WIDTH = 0.64


def text_width(text: str) -> float:
    return FONT_SIZE * sum(_WIDTHS.get(letter, _USUAL_WIDTH) for letter in text)


def wrap(text: str, room: float) -> tuple[str, ...]:
    """`text` broken at its spaces, into lines at most `room` pixels wide."""
    lines: list[str] = []
    for word in text.split():
        if lines and text_width(f"{lines[-1]} {word}") <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return tuple(lines)
