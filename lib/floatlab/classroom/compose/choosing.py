"""From what the instructor typed to the exercises, in order, with those that they need."""

import difflib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from floatlab.classroom.compose.pieces import Piece, Source
from floatlab.errors import InputError

MOST_POINTS = 1000


@dataclass(frozen=True)
class Chosen:
    piece: Piece
    points: float
    needed_by: Piece | None = None  # Set if the instructor did not ask for it.


def choose_pieces(sources: Sequence[Source], typed: Sequence[str]) -> list[Chosen]:
    """Each of `typed` is like `split_code` or `1.2`, and may end in `=POINTS`."""
    asked: dict[Piece, float] = {}
    for word in typed:
        name, has_points, points = word.strip(",").partition("=")
        piece = _find(sources, name.strip())
        if piece in asked:
            raise InputError(f"{piece.name} is named twice")
        asked[piece] = _points(points, word) if has_points else piece.points
    chosen: dict[Piece, Chosen] = {}

    def add(piece: Piece, needed_by: Piece | None) -> None:
        if piece not in chosen:
            for earlier in piece.needs:
                add(earlier, piece)
            reason = None if piece in asked else needed_by
            chosen[piece] = Chosen(piece, asked.get(piece, piece.points), reason)

    for piece in asked:
        add(piece, None)
    return list(chosen.values())


def _find(sources: Sequence[Source], typed: str) -> Piece:
    pieces = [piece for source in sources for piece in source.pieces]
    wanted = typed.casefold().lstrip("0")
    found = [p for p in pieces if wanted in map(str.casefold, [p.label, *p.answers])]
    if len(found) > 1:
        raise InputError(f"{typed} is {' and '.join(p.label for p in found)}; give one of those")
    if not found:
        close = difflib.get_close_matches(typed, [piece.name for piece in pieces], 1)
        advice = f"did you mean {close[0]}?" if close else "`floatlab compose` lists them"
        raise InputError(f"there is no exercise called {typed!r:.60}; {advice}")
    return found[0]


def _points(text: str, word: str) -> float:
    try:
        points = float(text.replace(",", "."))
    except ValueError:
        points = math.nan
    if not 0 <= points <= MOST_POINTS:
        raise InputError(f"in {word!r:.60}, the points must be a number from 0 to {MOST_POINTS}")
    return points


def listing(sources: Sequence[Source]) -> Iterator[str]:
    """All that there is to choose from, as lines to print."""
    yield f"{'':8}{'name':<28}{'points':>6}{'minutes':>9}  title"
    for source in sources:
        yield f"\n{source.name}"
        for piece in source.pieces:
            needs = ", ".join(each.label for each in piece.needs)
            yield (
                f"  {piece.label:<5} {piece.name:<28}{piece.points:>6g}{piece.minutes or '?':>9}"
                f"  {piece.title}{f' [brings {needs}]' if needs else ''}"
            )
