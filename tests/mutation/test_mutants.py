"""A seeded share of the mutation run. tests/mutation_run.py has the whole of it."""

import re
import subprocess
import sys
from importlib.util import find_spec

import mutation_run
from assignment_kit import ASSIGNMENTS
from mutants import mutants


def test_each_kind_of_change_is_made():
    changes = {text for _, text in mutants("y = a + 1 if a < b else -a")}
    assert changes >= {
        "y = a - 1 if a < b else -a",
        "y = a + 2 if a < b else -a",
        "y = a + 1 if a <= b else -a",
        "y = a + 1 if False else -a",
        "y = a + 1 if a < b else a",
    }


def test_no_wrong_mutant_passes():
    command = [sys.executable, mutation_run.__file__, "--seeds", "2", "--share", "0.08"]
    names = [name for name in ASSIGNMENTS if "torch" not in name or find_spec("torch")]
    run = subprocess.run([*command, *names], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert len(re.findall(r": [1-9]\d* mutants", run.stdout)) == len(names)
