"""A learner's progress in words: `floatlab progress`, and `fl.progress()` in a notebook."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from markupsafe import Markup

from floatlab.study.files import FIRST_NOTEBOOK, own_course
from floatlab.study.standings import BLANK, IN_A_BROWSER, Standing, standings
from floatlab.views import html

BAR_WIDTH = 20


def progress(folder: str | os.PathLike[str] | None = None) -> html.Shown:
    """Which of your saved answers pass, and what to do next. Save your notebooks first.

    Where there is no course folder, as in Colab, it lists the checks that this notebook has run.
    """
    course = Path(folder or own_course())
    if folder is None and not (course / "exercises").is_dir():
        return _checks_run_here()
    seen = list(standings(course))
    lines = [line for standing in seen for line in _lines(standing)]
    ending = _total(seen), _next_step(seen, course.resolve(), shown_from=course.resolve())
    # A notebook shows the top of an output and a terminal the bottom, so the next step goes there.
    body = html.join([*map(html.paragraph, map(html.with_code, ending)), *map(_row, seen)])
    return html.Shown(body, "\n".join([*lines, "", *ending]))


def progress_report(course: Path) -> Iterator[str]:
    """Lines to print, each as soon as it is known."""
    seen = []
    for standing in standings(course):
        seen.append(standing)
        yield from _lines(standing)
    yield f"\n{_total(seen)}"
    yield _next_step(seen, course)


def _score(standing: Standing) -> str:
    if standing.problem:
        return standing.problem
    return f"{standing.points:g} of {standing.possible:g}" if standing.started else "not started"


def _details(standing: Standing) -> Iterator[str]:
    if standing.started:
        yield from (f"✗ {test}: {why}" for test, why in standing.to_do if why != BLANK)
        if blanks := [test for test, why in standing.to_do if why == BLANK]:
            yield f"to do: {', '.join(blanks)}"


def _lines(standing: Standing) -> Iterator[str]:
    filled = int(BAR_WIDTH * standing.points / (standing.possible or 1))
    bar = "" if standing.problem else f"{'█' * filled:·<{BAR_WIDTH}}  "
    yield f"{standing.name:<22} {bar}{_score(standing)}"
    yield from (f"    {detail}" for detail in _details(standing))


def _row(standing: Standing) -> Markup:
    """It wraps on a narrow screen, where a table's long cells would scroll out of sight."""
    row = Markup(
        '<div><a href="{link}" style="display:inline-block;width:13em">{name}</a> '
        '<progress value="{points}" max="{possible}" aria-label="{name}" style="width:7em">'
        '</progress> {score}<div style="margin-left:1.5em">{details}</div></div>'
    )
    return row.format(
        link=quote(Path(os.path.relpath(standing.notebook)).as_posix()),
        name=standing.name,
        points=standing.points,
        possible=standing.possible or 1,
        score=_score(standing),
        details=Markup("<br>").join(_details(standing)),
    )


def _total(seen: Sequence[Standing]) -> str:
    points, possible = sum(s.points for s in seen), sum(s.possible for s in seen)
    return f"{points:g} of {possible:g} points, from the notebooks as last saved."


def _next_step(seen: Sequence[Standing], course: Path, shown_from: Path | None = None) -> str:
    unfinished = [each for each in seen if each.to_do or each.problem]
    if not unfinished:
        return "Every exercise passes. Well done."
    standing = min(unfinished, key=lambda each: each.lacks_a_package)
    if standing.lacks_a_package:
        return f"Next: {standing.problem}"

    def shown(path: Path) -> Path:
        return Path(os.path.relpath(path, shown_from)) if shown_from else path

    if standing.problem and IN_A_BROWSER:
        return f"Next: download {shown(standing.notebook)} and delete it, and a new copy returns."
    if standing.problem:
        away = f"move {shown(standing.notebook)} away, and " if standing.notebook.exists() else ""
        return f"Next: {away}`floatlab start` gives you a new notebook."
    lesson = course / "notebooks" / f"{standing.name}.ipynb"
    if not any(each.started for each in seen) and (course / FIRST_NOTEBOOK).exists():
        return f"Next: read {shown(course / FIRST_NOTEBOOK)}, and then {lesson.name}."
    if not standing.started and lesson.exists():
        return f"Next: read {shown(lesson)}, then open its exercises."
    return f"Next: {standing.to_do[0][0]}, in {shown(standing.notebook)}."


def _checks_run_here() -> html.Shown:
    from floatlab.checks.api import latest_verdicts

    lines = [
        verdict.report.partition("\n")[0].removesuffix(" The simplest:")
        for verdict in latest_verdicts.values()
    ]
    passed = sum(verdict.passed for verdict in latest_verdicts.values())
    lines.append(
        f"{passed} of the {len(lines)} checks that this notebook has run pass. "
        "Run all its cells to try the rest."
    )
    return html.Shown(html.join(map(html.paragraph, lines)), "\n".join(lines))
