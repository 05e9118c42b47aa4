"""Students' ids and names, as they are spelled by sites, spreadsheets and people."""

import hashlib
import re
import sys
import unicodedata


def safe_id(text: str) -> str:
    """An id that is safe as a folder name, in a glob, in a URL and in a spreadsheet.

    A text that has to change gets a digest of the original, so two ids never become one.
    """
    text = unicodedata.normalize("NFC", text)
    safe = re.sub(r"[^\w .@()+-]|^\W|[ .]$", "_", text)[:60]
    if sys.platform == "win32" and re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", safe):
        safe = f"_{safe}"  # Windows keeps these names for devices.
    if safe == text and text:
        return text
    return f"{safe[:50] or '_'}-{hashlib.sha256(text.encode()).hexdigest()[:8]}"


def squash(text: str) -> str:
    """Letters and digits only, without case or accents."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text).casefold())


def name_keys(name: str) -> set[str]:
    """The name from each word on, since Canvas writes Ada de Souza as "desouzaada"."""
    words = _words(name)
    return {"".join(words[n:] + words[:n]) for n in range(len(words))}


def may_be_one_person(one: str, other: str) -> bool:
    """Do two names share a word? A nickname or a new surname still leaves one."""
    fewer, more = sorted(map(_words, (one, other)), key=len)
    if len(fewer) == 1:  # Canvas runs a name's words together.
        [whole] = fewer
        return any(whole.startswith(word) or whole.endswith(word) for word in more)
    return not fewer or not set(fewer).isdisjoint(more)


def _words(name: str) -> list[str]:
    return [word for word in map(squash, re.split(r"[\s,_]+", name)) if word]


def name_and_id(name: str, student: str) -> str:
    """A site's id is often a bare number, so the name goes with it."""
    return student if name in ("", student) else f"{name} ({student})"
