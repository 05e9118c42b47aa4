"""A page as a notebook of one text cell, for a site that can only return a notebook."""

import json
import re


def page_as_notebook(page: str) -> bytes:
    body = page.partition("<main>")[2].rpartition("</main>")[0].strip()
    # A notebook drops the page's style sheet, which made these lines stand out.
    body = re.sub(
        r'<p class="(?:label|lead)[^"]*">(.*?)</p>', r"<p><b>\1</b></p>", body, flags=re.S
    )
    # On one line, and with no dollar signs, the HTML is left alone by Markdown and by MathJax.
    body = body.replace("\r", "").replace("\n", "&#10;").replace("$", "&#36;")
    body = body.replace("\\", "&#92;").replace("`", "&#96;")
    source = f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'
    cell = {"cell_type": "markdown", "id": "feedback", "metadata": {}, "source": source}
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": kernel}}
    return json.dumps(notebook | {"cells": [cell]}).encode()
