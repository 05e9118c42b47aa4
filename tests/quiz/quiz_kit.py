"""Reading a quiz's files as someone would who had only those."""

import html
import re

from floatlab.checks.practice.catalogue import LESSONS, generators

KINDS = [name for lesson in LESSONS for name in generators(lesson)]
EVERYTHING = ["--lessons", f"1-{len(LESSONS)}", "--questions", str(len(KINDS))]


def markdown(markup):
    """The text with its bold and code marked, as the solvers take it."""
    marked = re.sub("</?code>", "`", re.sub("</?strong>", "**", markup))
    return html.unescape(re.sub("<[^>]*>", "", marked))
