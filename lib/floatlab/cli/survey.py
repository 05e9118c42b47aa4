"""floatlab survey FILE"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a .safetensors, .gguf, .npy or .npz file, a model's folder, or the id of a "
        "downloaded Hugging Face model",
    )
    parser.add_argument(
        "--formats",
        help="the formats to try, with commas between, such as FP16,E4M3,FP8,int8,Q4_0,NF4",
    )
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="TEXT",
        help="only the tensors with TEXT in their names, such as _proj for a Llama's matrices; "
        "it may be repeated",
    )
    parser.add_argument("--summary", action="store_true", help="print only the totals")


def run(args: argparse.Namespace) -> None:
    from floatlab.models.survey import USUAL
    from floatlab.views.survey import survey, survey_text
    from floatlab.views.text import for_terminal

    result = survey(args.file, USUAL if args.formats is None else args.formats, args.only)
    print(for_terminal(survey_text(result, each_tensor=not args.summary)))
