"""Numbers of one's own, the same on every machine and in every release."""

import hashlib
import unicodedata
from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")
ASK_FOR_ID = 'type your id in the `student_id = ""` cell near the top, and run that cell.'


def normalise_id(student_id: object) -> str:
    """The id without case or spaces. It is empty where nothing usable was typed."""
    if isinstance(student_id, bool) or not isinstance(student_id, str | int):
        return ""
    return "".join(unicodedata.normalize("NFKC", str(student_id)).casefold().split())


class Draw:
    """Choices derived from a student, a term and a question.

    They come from SHA-256, because NumPy's generators may change between versions.
    """

    def __init__(self, student_id: object, term: str, question: str) -> None:
        self._key = "\n".join([normalise_id(student_id), term, question])
        self._drawn = 0

    def integer(self, lowest: int, highest: int) -> int:
        """A whole number from `lowest` to `highest`, both included."""
        self._drawn += 1
        digest = hashlib.sha256(f"{self._key}\n{self._drawn}".encode(errors="replace")).digest()
        return lowest + int.from_bytes(digest) % (highest - lowest + 1)

    def choice(self, options: Sequence[Item]) -> Item:
        return options[self.integer(0, len(options) - 1)]
