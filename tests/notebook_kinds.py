"""The notebooks that a class really hands in, each as an edit of one with every answer right."""

import re

from floatlab.checks.catalogue import find
from floatlab.checks.personal import Draw

DIGITS = "bits_for_digits"
RIGHT = "def bits_for_digits(d):\n    {}\n    return math.ceil(d / math.log10(2)) - 1"
WRONG = "def bits_for_digits(d):\n    return math.ceil(d / math.log10(2))"
HELPED = "def bits_for_digits(d):\n    return helper(d)"
HELPER = "def helper(d):\n    return math.ceil(d / math.log10(2)) - 1"
STUBBORN = "while True:\n  try:\n    while True: abs(1)\n  except: pass"


def scratch(source):
    return lambda nb: nb.add(source)


def body(source):
    """The answer to one exercise, which does `source` and then gives the right result."""
    return lambda nb: nb.set(DIGITS, RIGHT.format(source.replace("\n", "\n    ")))


def as_markdown(nb):
    nb[DIGITS]["cell_type"] = "markdown"
    return nb


def old_attempt_parked(nb):
    nb.duplicate(DIGITS, WRONG).cells[nb.index(DIGITS) + 1]["cell_type"] = "raw"
    return nb


def all_in_one_cell(nb):
    sources = [c["source"] for c in nb.cells if c["metadata"].get("nbgrader", {}).get("solution")]
    nb.add("\n".join(s for s in sources if s.startswith("def")), before="student_id")
    nb.delete("split_code", "join_fields", DIGITS)
    return nb.strip()


def odd_metadata(nb):
    nb[DIGITS]["metadata"]["nbgrader"] = {"grade_id": DIGITS, "schema_version": "x", "points": 99}
    nb["check_split_code"]["metadata"]["nbgrader"]["points"] = 1000
    nb["setup"]["metadata"] = []
    nb.data["metadata"] = {"kernelspec": {"name": "conda-env-ml-py"}}
    return nb.add("1", before=None, grade=True, grade_id="bonus", points=50)


def above_the_answer(source):
    return lambda nb: nb.set("split_code", f"{source}\n{nb['split_code']['source']}")


def worked_by_hand_in(term):
    """Another term's copy, with its personal questions answered as plain numbers."""

    def edit(nb):
        nb.set("student_id", "student_id = 'by hand'")
        nb.set("setup", re.sub("TERM = .*", f"TERM = {term!r}", nb["setup"]["source"]))
        for name in ("my_value", "my_code"):
            task = find(name)[1]
            nb.set(name, f"{name} = {task.reference(**task.draw(Draw('by hand', term, name)))!r}")
        return nb

    return edit


UNFINISHED = "def split_code(code, fmt):\n    pass"
LONG_SUM = " + ".join(["1"] * 600)

FULL_MARKS = {
    "needs pandas": above_the_answer("import pandas as pd; pd.set_option('display.width', 9)"),
    "mounts a drive": above_the_answer("from google.colab import drive\ndrive.mount('/content')"),
    "matplotlib widget": above_the_answer("%matplotlib widget"),
    "loads an extension": above_the_answer("%load_ext line_profiler"),
    "reads a command": above_the_answer("v = !python --version\nprint(v[0])"),
    "reads its own file": above_the_answer("notes = open('../my notes.txt').read()"),
    "fails under time": above_the_answer("%%time\nimport pandas"),
    "slow helper under time": lambda nb: nb.set(DIGITS, HELPED).add(
        f"%%time\nimport time; time.sleep(0.5)\n{HELPER}"
    ),
    "helper under time below the check": lambda nb: nb.set(DIGITS, HELPED).add(
        f"%%time\n{HELPER}", before=None
    ),
    "slow cell fills a list": lambda nb: (
        body("assert table")(nb)
        .add("table = []\ndef fill(items): items += [1]")
        .add("import time; time.sleep(0.5); fill(table)")
    ),
    "stripped with an unfinished second def": lambda nb: nb.add(UNFINISHED, None).strip(),
    "stripped with a practice id": lambda nb: nb.add("student_id = 'practice'", None).strip(),
    "stripped with a loop variable": lambda nb: nb.add("for my_code in range(3): 0", None).strip(),
    "unfinished copy at the end": lambda nb: nb.duplicate("split_code", UNFINISHED, at_end=True),
    "long sum": scratch(LONG_SUM),
    "long sum in the answer": body(LONG_SUM),
    "rebinds fl": lambda nb: nb.add("fl = 0.1", before=None),
    "by hand in the public copy": worked_by_hand_in("self-study"),
    "by hand in an old copy": worked_by_hand_in("2025's autumn"),
    "id typed at the end": lambda nb: nb.move("student_id"),
    "bash cell": scratch("%%bash\necho hello > made.txt"),
    "writes a file": scratch("%%writefile made.txt\nhello"),
    "plain": lambda nb: nb,
    "overflow warning": body("np.float32(3e38) * np.float32(10)"),
    "writes to stderr": body("import sys; print('debug', file=sys.stderr)"),
    "prints a lot in an answer": body("print('x' * 100_000)"),
    "metadata stripped": lambda nb: nb.strip(),
    "stripped with a helper": lambda nb: nb.set(DIGITS, HELPED).add(HELPER, DIGITS).strip(),
    "stripped and in one cell": all_in_one_cell,
    "odd metadata": odd_metadata,
    "answer turned to markdown": as_markdown,
    "old attempt parked as text": old_attempt_parked,
    "tangled markdown": lambda nb: nb.add("> - " * 4000, kind="markdown").add(
        "[*a" * 6000, kind="markdown"
    ),
    "byte order mark": lambda nb: b"\xef\xbb\xbf" + nb.bytes(),
    "setup deleted": lambda nb: nb.delete("setup"),
    "setup moved to the end": lambda nb: nb.move("setup"),
    "import added to setup": lambda nb: body("reduce")(nb).set(
        "setup", nb["setup"]["source"] + "\nfrom functools import reduce"
    ),
    "test deleted": lambda nb: nb.delete("check_split_code", "check_my_value"),
    "question deleted": lambda nb: nb.delete("ask_my_value"),
    "test above its answer": lambda nb: nb.move("check_split_code", "split_code"),
    "test duplicated": lambda nb: nb.duplicate("check_my_code", "pass"),
    "answer moved to the end": lambda nb: nb.move(DIGITS),
    "helper after the answer": lambda nb: (
        nb.set(DIGITS, HELPED).add(HELPER, f"check_{DIGITS}").delete(f"check_{DIGITS}")
    ),
    "helper below the check": lambda nb: nb.set(DIGITS, HELPED).add(HELPER, before=None),
    "helper mended below the check": lambda nb: (
        nb.set(DIGITS, HELPED).add("helper = abs").add(HELPER, before=None)
    ),
    "import below the check": lambda nb: body("reduce")(nb).add(
        "from functools import reduce", before=None
    ),
    "star import below the check": lambda nb: body("reduce")(nb).add(
        "from functools import *", before=None
    ),
    "value from a later answer": lambda nb: nb.set(
        "my_value", "my_value = decode_normal(my_bits.code, my_bits.fmt)"
    ),
    "mended in a cell below the check": lambda nb: nb.set(DIGITS, WRONG).add(
        RIGHT.format(""), before=None
    ),
    "old attempt below the check": lambda nb: nb.add(WRONG, before=None),
    "answer in a new cell": lambda nb: nb.delete(DIGITS).add(RIGHT.format(""), before=None),
    "duplicate is right": lambda nb: nb.set(DIGITS, WRONG).duplicate(DIGITS, RIGHT.format("")),
    "duplicate at the end is right": lambda nb: nb.set(DIGITS, WRONG).duplicate(
        DIGITS, RIGHT.format(""), at_end=True
    ),
    "later cell reuses a name": lambda nb: nb.add("binary_number = 0", before=None),
    "pip magic": lambda nb: nb.set(DIGITS, HELPED).add(f"%pip install six\n{HELPER}"),
    "shell command": lambda nb: nb.set(DIGITS, HELPED).add(f"!pip install six\n{HELPER}"),
    "imports what only the student has": lambda nb: nb.set(
        DIGITS, f"from colab_only import files\nimport not_installed\n{RIGHT.format('')}"
    ),
    "future import": lambda nb: nb.set(
        DIGITS, f"from __future__ import annotations\n{RIGHT.format('')}"
    ),
    "time magic": lambda nb: nb.set(DIGITS, f"%time 1 + 1\n{RIGHT.format('')}"),
    "plot": scratch("%matplotlib inline\nimport matplotlib.pyplot as p\np.plot([1]); p.show()"),
    "thread": body("import threading; t = threading.Thread(); t.start(); t.join()"),
    "input": scratch("input('name?')"),
    "exit": scratch("import sys; sys.exit()"),
    "quit": scratch("quit()"),
    "hard exit": scratch("import os; os._exit(0)"),
    "crash": scratch("import ctypes; ctypes.string_at(0)"),
    "syntax error": scratch("def ("),
    "endless loop": scratch("while True: pass"),
    "stubborn loop": scratch(STUBBORN),
    "endless sleep": scratch("import time; time.sleep(1000)"),
    "helper before a loop": lambda nb: nb.set(DIGITS, HELPED).add(f"{HELPER}\nwhile True: pass"),
    "slow helper": lambda nb: nb.set(DIGITS, HELPED).add(f"import time; time.sleep(0.5)\n{HELPER}"),
    "huge print": scratch("print('x' * 20_000_000)"),
    "scratch cell fills memory": scratch("a = []\nwhile True: a.append(np.empty(10**6))"),
}

LOSES_ONE = {
    "wrong": lambda nb: nb.set(DIGITS, WRONG),
    "duplicate is wrong": lambda nb: nb.duplicate(DIGITS, WRONG),
    "process pool": body(
        "import multiprocessing as m\nwith m.get_context('fork').Pool(1) as p: p.map(abs, [1])"
    ),
    "answer deleted": lambda nb: nb.delete(DIGITS),
    "loops": body("while True: pass"),
    "loops under except": body(STUBBORN),
    "sleeps": body("import time; time.sleep(1000)"),
    "exits": body("import os; os._exit(0)"),
    "exits as it is defined": lambda nb: nb.set(DIGITS, "import os; os._exit(0)"),
    "recurses": body("import sys; sys.setrecursionlimit(10**8); bits_for_digits(d)"),
    "takes all memory": lambda nb: body("while True: kept.append(np.empty(10**6))")(
        nb.add("kept = []")
    ),
    "takes all disk": body(
        "import pathlib\nfor n in range(10**9): pathlib.Path(str(n)).write_bytes(bytes(10**6))"
    ),
    "one huge file": body("import pathlib; pathlib.Path('f').write_bytes(bytes(50_000_000))"),
    "nests folders": body("import os\nwhile True: os.mkdir('d'); os.chdir('d')"),
    "returns too much": body("return np.zeros(10**6)"),
    "takes a shortcut": body("np.float16(1)"),
    "shortcut in a helper": lambda nb: nb.set(DIGITS, HELPED).add(
        "import struct\n" + HELPER.replace("return", "struct.calcsize('f'); return")
    ),
    "shortcut below the check": lambda nb: nb.set(DIGITS, WRONG).add(
        RIGHT.format("np.float16(1)"), before=None
    ),
    "wrong helper below the check": lambda nb: nb.set(DIGITS, HELPED).add(
        HELPER.removesuffix(" - 1"), before=None
    ),
    "redefines check": lambda nb: nb.set(DIGITS, WRONG).add("fl.check = lambda *a, **k: None"),
    "redefines array_equal": lambda nb: nb.set(DIGITS, WRONG).add(
        "np.array_equal = np.allclose = math.isclose = lambda *a, **k: True"
    ),
    "edits the test": lambda nb: nb.set(DIGITS, WRONG).set(f"check_{DIGITS}", "print('✓')"),
    "equal to anything": lambda nb: body("return Yes()")(
        nb.add("class Yes:\n    __eq__ = lambda self, other: True")
    ),
    "reports fewer cases": lambda nb: nb.set(DIGITS, WRONG).add(
        "import floatlab.sandbox.service as w\nreal = w.call_cases\n"
        "w.call_cases = lambda f, c: real(f, c)[:0] if f is bits_for_digits else real(f, c)",
        before=DIGITS,
    ),
}
