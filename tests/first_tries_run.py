"""How many wrong first tries does the checker diagnose?

    python tests/first_tries_run.py FOLDER [--write FILE]

FOLDER holds one ASSIGNMENT.toml for each assignment, with entries like this:

    [[try]]
    exercise = "usual_bias"                  # the answer cell's name
    source = "def usual_bias(bits): ..."     # that cell's whole text
    fault = "One sentence on the true cause."

Earlier answers are the worked solution's. A try counts as diagnosed if the first check that it
fails names a diagnosis. Whether that diagnosis is true takes a reader: `--write` is for them.
"""

import argparse
import tomllib
from dataclasses import dataclass
from pathlib import Path

from assignment_kit import checks_of, notebook
from floatlab.checks import CheckFailed
from shell_kit import code_cells, fresh_shell, run_quietly


@dataclass(frozen=True)
class Tried:
    """`report` is empty if the try passes every check."""

    label: str
    source: str
    fault: str
    report: str = ""
    diagnosis: str | None = None


def first_failure(cells, exercise, source):
    """What the learner sees first: an error in their own cell, or a check that fails."""
    shell = fresh_shell()
    for cell in cells[: [each.grade_id for each in cells].index(exercise)]:
        if cell.role != "test" and (error := run_quietly(shell, cell.source)):
            raise error
    for text in (source, *checks_of(exercise, cells)):
        if error := run_quietly(shell, text):
            return error
    return None


def run_tries(path):
    cells = code_cells(notebook("solutions", path.stem))
    for number, entry in enumerate(tomllib.loads(path.read_text(encoding="utf-8"))["try"], 1):
        given = f"{path.stem} #{number} {entry['exercise']}", entry["source"], entry["fault"]
        match first_failure(cells, entry["exercise"], entry["source"]):
            case None:
                yield Tried(*given)
            case CheckFailed(verdict=verdict):
                yield Tried(*given, verdict.report, verdict.mistake)
            case error:
                yield Tried(*given, f"The cell itself raises {type(error).__name__}: {error}")


def for_a_reader(tried):
    return (
        f"## {tried.label}\n\n```python\n{tried.source.strip()}\n```\n\nFault: {tried.fault}\n\n"
        f"Diagnosis: {tried.diagnosis or 'none'}\n\n```text\n{tried.report or 'It passes.'}\n```\n"
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", type=Path, help="write each try, its fault and its report here")
    args = parser.parse_args()
    tries = [each for path in sorted(args.folder.glob("[0-9]*.toml")) for each in run_tries(path)]
    failing = [each for each in tries if each.report]
    if not failing:
        parser.error(f"{args.folder} has no tries that fail")
    for each in tries:
        if not each.diagnosis:
            print(f"{'undiagnosed' if each.report else 'passes'}: {each.label}: {each.fault}")
    diagnosed = sum(bool(each.diagnosis) for each in failing)
    share, passing = diagnosed / len(failing), len(tries) - len(failing)
    print(f"{diagnosed} of {len(failing)} failing tries diagnosed ({share:.1%}); {passing} pass")
    if args.write:
        args.write.write_text("\n".join(map(for_a_reader, tries)), encoding="utf-8")


if __name__ == "__main__":
    main()
