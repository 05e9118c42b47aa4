"""The IPython shell in which a student's cells run, and what it keeps of their output."""

import ast
import contextlib
import io
import linecache
import sys
import traceback
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from floatlab.sandbox.limits import IMAGE_BYTES, OUTPUT_CHARACTERS

INSTALLERS = ("pip", "conda", "mamba", "micromamba", "uv")
_TRY = "try: pass\nexcept (Exception, SystemExit): get_ipython().showtraceback()"
_SHOW_THE_ERROR = ast.parse(_TRY).body[0].handlers  # type: ignore[attr-defined]


class Transcript(io.TextIOBase):
    """One cell's output, as [kind, content]. An error also has its type's name.

    What is past the limit is never stored.
    """

    encoding = "utf-8"

    def __init__(self) -> None:
        self.pieces: list[list[Any]] = []
        self.room = OUTPUT_CHARACTERS + 1  # The extra one tells the judge that there was more.

    def write(self, text: str) -> int:
        if self.room > 0 and text:
            if not self.pieces or self.pieces[-1][0] != "text":
                self.pieces.append(["text", ""])
            self.pieces[-1][1] += text[: self.room]
            self.room -= len(text)
        return len(text)

    def show(self, bundle: dict[str, Any]) -> None:
        image = bundle.get("image/png")
        if image and len(image) < IMAGE_BYTES and self.room > 0:
            self.pieces.append(["image", image])
            self.room -= OUTPUT_CHARACTERS // 10
        else:
            self.write(f"{bundle.get('text/plain', '')}\n")


class _Publisher(DisplayPublisher):
    def publish(self, data: dict[str, Any], *_: Any, **__: Any) -> None:
        self.shell.transcript.show(data)

    def clear_output(self, wait: bool = False) -> None:
        pass


class _ResultHook(DisplayHook):
    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: dict[str, Any], md_dict: Any = None) -> None:
        self.shell.transcript.show(format_dict)  # type: ignore[union-attr]


def _carrying_on(statement: ast.stmt) -> ast.stmt:
    """`statement` inside a `try` that shows its error."""
    if isinstance(statement, ast.ImportFrom) and statement.module == "__future__":
        return statement
    return ast.copy_location(ast.Try([statement], _SHOW_THE_ERROR, [], []), statement)


class GradingShell(InteractiveShell):
    transcript = Transcript()

    @classmethod
    def create(cls) -> "GradingShell":
        shell = cls(
            config=Config(
                HistoryManager={"enabled": False},
                DisplayFormatter={"active_types": ["text/plain", "image/png"]},
            ),
            display_pub_class=_Publisher,
            displayhook_class=_ResultHook,
            separate_out2="",
            cache_size=0,
        )
        for name in INSTALLERS:
            shell.register_magic_function(shell.system, magic_name=name)
        return shell

    def as_the_only_shell(self) -> "GradingShell":
        """`display` and matplotlib look for the shell here."""
        InteractiveShell._instance = self  # type: ignore[assignment]
        return self

    def transform_ast(self, node: ast.AST) -> ast.AST:
        """Let a cell go on after a statement that fails.

        What worked at home, such as `import pandas` or `drive.mount(...)`, may fail here, and
        must not cost the answer below it.
        """
        if isinstance(node, ast.Module):
            node.body[:-1] = map(_carrying_on, node.body[:-1])
        return node

    def run(self, source: str) -> list[list[Any]]:
        self.transcript = Transcript()
        with (
            contextlib.redirect_stdout(self.transcript),
            contextlib.redirect_stderr(self.transcript),
        ):
            self.run_cell(source, store_history=True)  # type: ignore[no-untyped-call]
        return self.transcript.pieces

    def system(self, cmd: str) -> None:
        """`!command` and `%pip` do nothing, so that the rest of their cell still runs."""
        print("(Shell commands and installers are skipped in grading.)")

    def getoutput(self, cmd: str, split: bool = True, depth: int = 0) -> list[str]:
        self.system(cmd)
        return []

    def ask_exit(self) -> None:
        pass

    def enable_gui(self, gui: str | None = None) -> None:
        pass

    def showtraceback(self, *arguments: Any, **options: Any) -> None:
        """The error and the student's own line. IPython's full report takes 50 ms to lay out."""
        _, error, trace = sys.exc_info()
        lines = [
            linecache.getline(frame.f_code.co_filename, number).strip()
            for frame, number in traceback.walk_tb(trace)
            if frame.f_globals is self.user_ns
        ]
        text = "".join(traceback.format_exception_only(error)).rstrip()[:1000]
        place = f"\nin the line: {lines[-1][:200]}" if lines else ""
        self.transcript.pieces.append(["error", text + place, type(error).__name__])

    showsyntaxerror = showindentationerror = showtraceback
