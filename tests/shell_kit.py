"""Running a notebook's cells in this process, as a kernel would."""

import contextlib
import gc
import io

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from floatlab.grading.assignment import Assignment


def code_cells(path):
    return [cell for cell in Assignment.load(path).cells if cell.is_code]


def fresh_shell():
    """This process's IPython shell, with an empty namespace and history. It keeps no log."""
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    gc.freeze()  # `reset` collects garbage, which would otherwise visit all of torch each time.
    shell.reset()
    # The shell stands in for __main__, where multiprocessing expects to find this name.
    shell.user_ns["__spec__"] = None
    return shell


def run_quietly(shell, source):
    """Run one cell and drop its output. The result is what it raised, if anything."""
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        result = shell.run_cell(source, store_history=True)
    return result.error_before_exec or result.error_in_exec
