"""Does every wrong change to a right answer fail its check?

    python tests/mutation_run.py [--seeds N] [ASSIGNMENT ...]

The worked solutions are changed, and so are the other answers in tests/answers/.
Each test cell must give a mutant the same verdict on every seed. One that passes them all must be
listed, with the reason that it is right after all, in tests/mutation/equivalent/ASSIGNMENT.toml:

    [exercise_name]
    'old line  ->  new line' = "why"
"""

import argparse
import contextlib
import io
import random
import resource
import signal
import tomllib
import warnings
from unittest import mock

from assignment_kit import ASSIGNMENTS, ROOT, checks_of, notebook, other_answers
from clinic_kit import CLINIC, worked_repairs
from floatlab.checks import CheckFailed, judge, judging
from floatlab.checks.calls import plain
from floatlab.checks.catalogue import all_tasks
from floatlab.checks.compare import same_bits
from mutants import mutants
from shell_kit import code_cells

CPU_SECONDS = 1.0  # twenty times what the slowest correct answer takes
MEMORY_BYTES = 4 * 2**30


class OutOfTime(BaseException):
    """Not an Exception, so that the judge does not take it for one failed case and go on."""


def out_of_time(*_):
    raise OutOfTime


def explained_only_on(seed):
    """One seed tries the diagnosis on every mutant. For the rest, the verdict alone is quicker."""
    if seed == 0:
        return contextlib.nullcontext()
    return mock.patch.object(judge, "_explain", lambda evidence: ("", None))


def passes(source, test, before, seed, seconds=CPU_SECONDS):
    namespace = before | {"_ih": [*before["_ih"], source]}
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        try:
            exec(source, namespace)
        except Exception:
            return False
        with judging(seed), explained_only_on(seed):
            exec(test, namespace)  # Any other error than these two is a fault in the checker.
    except (CheckFailed, MemoryError):
        return False
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return True


def outcomes(source, test, before, seeds):
    """Whether one test cell passes, as a set: {True}, {False}, or both if the seed matters."""
    found = set()
    try:
        found.update(passes(source, test, before, seed) for seed in seeds)
    except OutOfTime:  # waiting for the same loop on every other seed would take hours
        found.add(False)
    return found


def value_of(name, source, before):
    exec(source, namespace := dict(before))
    return namespace[name]


def solved_tasks(assignment):
    """Each right answer's name, source and tests, and its notebook's namespace up to it."""
    if assignment == CLINIC:  # An answer is checked only on the program that its student is dealt.
        yield from worked_repairs()
        return
    cells = code_cells(notebook("solutions", assignment))
    names = {task.name for _, task in all_tasks()}
    for answers in ({}, *other_answers(assignment)):
        namespace = {"_ih": []}
        for cell in (cell for cell in cells if cell.role != "test"):
            source = answers.get(cell.grade_id, cell.source)
            # The capstone is scored, so a small change may rightly leave it in the same tier.
            if cell.grade_id in (answers or names) and cell.grade_id != "compressor":
                yield cell.grade_id, source, checks_of(cell.grade_id, cells), dict(namespace)
            exec(source, namespace)
            namespace["_ih"] = [*namespace["_ih"], source]


def mutate(assignment, seeds, share):
    """How many mutants were tried, those that passed, and those whose score the seed decided."""
    tried, passed, unsteady, chance = 0, set(), set(), random.Random(assignment)
    for name, solution, tests, before in solved_tasks(assignment):
        # This also builds the cases and lets torch finish loading, so that no mutant is charged.
        assert all(passes(solution, t, before, seed, 60) for t in tests for seed in seeds), name
        solved = value_of(name, solution, before)
        for change, source in mutants(solution):
            if chance.random() >= share:
                continue
            tried += 1
            found = [outcomes(source, test, before, seeds) for test in tests]
            if {True, False} in found:
                unsteady.add((name, change))
            # A typed answer that still has the same value has not changed at all.
            elif {False} not in found and (
                callable(solved) or same_bits(plain(value_of(name, source, before)), plain(solved))
            ):
                passed.add((name, change))
    return tried, passed, unsteady


def equivalent(assignment):
    path = ROOT / "tests" / "mutation" / "equivalent" / f"{assignment}.toml"
    listed = tomllib.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    return {(name, change) for name in listed for change, why in listed[name].items() if why}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("assignments", nargs="*", default=ASSIGNMENTS)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument(
        "--share", type=float, default=1.0, help="try only this share of the mutants"
    )
    args = parser.parse_args()
    signal.signal(signal.SIGVTALRM, out_of_time)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    warnings.simplefilter("ignore")
    faults = 0
    for assignment in args.assignments:
        with contextlib.redirect_stdout(io.StringIO()):
            tried, passed, unsteady = mutate(assignment, range(args.seeds), args.share)
        listed = equivalent(assignment)
        print(f"{assignment}: {tried} mutants, {len(passed & listed)} equivalent", flush=True)
        problems = [("survives", each) for each in passed - listed]
        problems += [("its score depends on the seed", each) for each in unsteady]
        problems += [
            ("listed, but fails or is gone", each) for each in listed - passed if args.share == 1
        ]
        for problem, (name, change) in sorted(problems):
            print(f"  {problem}: [{name}] {change!r}")
        faults += len(problems)
    return bool(faults)


if __name__ == "__main__":
    raise SystemExit(main())
