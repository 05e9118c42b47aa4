"""A paper for each student, and the record that keeps a key true to what was printed."""

import itertools
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from floatlab.classroom.names import may_be_one_person, name_and_id, squash
from floatlab.classroom.quiz import pages
from floatlab.classroom.quiz.questions import QuestionKind, Quiz, QuizPaper, as_taught
from floatlab.classroom.roster import Student
from floatlab.errors import InputError
from floatlab.storage import write_whole

RECORD = "quiz.json"
FILES = ["papers.html", "added.html", "answers.html", "key.html", "key.csv", RECORD]
WAY_OUT = "Use another name, or add --replace, which moves the earlier files to a subfolder."


@dataclass(frozen=True)
class PapersWritten:
    kinds: list[QuestionKind]
    papers: list[QuizPaper]
    notes: list[str]


def write_papers(
    quiz: Quiz, students: Sequence[Student], spares: int = 0, replace: bool = False
) -> PapersWritten:
    """Papers for these students, and a key for everyone who has ever had a paper of this quiz."""
    kinds = as_taught(quiz.kinds_in_turn()[: quiz.questions])
    people = [*students, *(Student(f"(spare {n + 1})", "") for n in range(spares))]
    papers = {person.id: quiz.paper(kinds, person) for person in people}
    notes = []
    if replace and (moved := _move_aside(quiz.folder, FILES)):
        notes.append(f"The earlier papers and their key are now in {moved}")
    earlier = _earlier_papers(quiz, kinds)
    _require_same_people(earlier, papers)
    if _is_edited(quiz.folder / "key.csv", earlier):
        notes.append(f"Your edited key.csv is now in {_move_aside(quiz.folder, ['key.csv'])}")

    everyone = list((earlier | papers).values())
    added = [paper for key, paper in papers.items() if earlier and key not in earlier]
    absent = [paper for key, paper in earlier.items() if key not in papers]
    # The record goes first and the papers last, so a run that is killed leaves no unkeyed paper.
    write_whole(quiz.folder / RECORD, _record(quiz, everyone))
    write_whole(quiz.folder / "key.csv", pages.key_csv(everyone))
    write_whole(quiz.folder / "key.html", pages.key_html("key", quiz, kinds, everyone))
    write_whole(quiz.folder / "answers.html", pages.key_html("answers", quiz, kinds, everyone))
    write_whole(quiz.folder / "papers.html", pages.papers_html(quiz, list(papers.values())))
    if added:
        write_whole(quiz.folder / "added.html", pages.papers_html(quiz, added))
        notes.append(f"New since the last run: {len(added)}. To print only those, use added.html.")
    if absent:
        notes.append(f"Papers from earlier runs that stay in the key: {len(absent)}.")
    notes += _notes_on_namesakes(absent, added) + _notes_on_repeats(everyone)
    return PapersWritten(kinds, list(papers.values()), notes)


def _record(quiz: Quiz, papers: list[QuizPaper]) -> str:
    """Enough to draw the papers again and compare them. The seed is left out."""
    options = f"--lessons {','.join(map(str, quiz.lessons))} --questions {quiz.questions}"
    listed = {p.student.id: {"name": p.student.name, "digest": p.digest} for p in papers}
    return json.dumps({"options": options, "papers": listed}, indent=1, sort_keys=True) + "\n"


def _earlier_papers(quiz: Quiz, kinds: list[QuestionKind]) -> dict[str, QuizPaper]:
    """The papers of earlier runs, drawn again. They must come out as they did then."""
    if not any((quiz.folder / name).exists() for name in FILES):
        return {}
    try:
        record = json.loads((quiz.folder / RECORD).read_bytes())
        options = record["options"]
        digests = {Student(key, p["name"]): p["digest"] for key, p in record["papers"].items()}
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{quiz.folder} has papers or a key, but its {RECORD} is missing or damaged. {WAY_OUT}"
        ) from error
    papers = {student.id: quiz.paper(kinds, student) for student in digests}
    if any(paper.digest != digests[paper.student] for paper in papers.values()):
        raise InputError(
            f"{quiz.folder} has other papers, which may have been printed. Adding to them takes "
            f"{options}, with the same seed and version of floatlab. {WAY_OUT}"
        )
    return papers


def _require_same_people(earlier: dict[str, QuizPaper], papers: dict[str, QuizPaper]) -> None:
    """Moodle numbers its students afresh in each worksheet, which would swap names in the key."""
    for key in sorted(earlier.keys() & papers.keys()):
        was, now = earlier[key].student.name, papers[key].student.name
        if key not in (was, now) and not may_be_one_person(was, now):
            raise InputError(
                f"the paper for the id {key} was made for {was!r}, but this roster gives that id "
                f"to {now!r}. The same ids are needed to add to a quiz. {WAY_OUT}"
            )


def _is_edited(key: Path, earlier: dict[str, QuizPaper]) -> bool:
    """A teacher may have typed marks beside the answers."""
    return key.exists() and key.read_bytes() != pages.key_csv(list(earlier.values())).encode()


def _move_aside(folder: Path, names: list[str]) -> Path | None:
    present = [folder / name for name in names if (folder / name).exists()]
    if not present:
        return None
    aside = next(p for n in itertools.count(1) if not (p := folder / f"earlier-{n}").exists())
    aside.mkdir()
    for path in present:
        path.rename(aside / path.name)
    return aside


def _notes_on_namesakes(absent: list[QuizPaper], added: list[QuizPaper]) -> list[str]:
    """A roster with another kind of id gives a student a second paper."""
    names = {squash(paper.student.name) for paper in absent} - {""}
    twice = [paper.student for paper in added if squash(paper.student.name) in names]
    if not twice:
        return []
    return [
        f"Names that also have an earlier paper under another id: {len(twice)}, such as "
        f"{name_and_id(twice[0].name, twice[0].id)}. The key has both, so mark by the paper's code."
    ]


def _notes_on_repeats(papers: list[QuizPaper]) -> list[str]:
    shared = sum(count for count in Counter(p.digest for p in papers).values() if count > 1)
    return [f"{shared} papers are the same as another. Ask for more --questions."] if shared else []
