"""floatlab show NUMBER"""

import argparse
import re

from floatlab.errors import InputError
from floatlab.formats import FORMATS, find_format, format_named


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # Left alone, argparse would take -1/3, -1e-8 and -inf for options.
    parser._negative_number_matcher = re.compile(r"-(\d|\.|inf|nan)", re.IGNORECASE)
    parser.add_argument(
        "number",
        nargs="+",
        help="such as 0.1, 1/3, 2^-24, 1e-8, 0x1.8p-3, inf or nan, "
        "or a code to decode, such as 0xC680 or 0b0_0111_100",
    )
    parser.add_argument("--format", help="work through the conversion for this one format")


def run(args: argparse.Namespace) -> None:
    from floatlab.parsing import parse_code, parse_number
    from floatlab.views.decoded import code_in_each_format, explain_code
    from floatlab.views.text import for_terminal
    from floatlab.views.worked import explain, in_each_format

    words, name = args.number, args.format
    if not name and len(words) > 1 and find_format(words[-1]):  # as in `show 0.1 fp16`
        *words, name = words
    text, formats = " ".join(words), list(FORMATS.values())
    fmt = format_named(name) if name else None
    shown: object
    if typed := parse_code(text, fmt):
        code, bits = typed
        shown = explain_code(code, fmt) if fmt else code_in_each_format(code, bits, formats)
    elif re.fullmatch(r"(?i)(?!\d+(e\d+)?$)([\da-f]{2}){1,8}", text):  # hex, and no decimal
        raise InputError(f"{text} is not a number. To decode it as a code, type 0x{text}")
    else:
        shown = explain(text, fmt) if fmt else in_each_format(parse_number(text), formats)
    print(for_terminal(str(shown)))
