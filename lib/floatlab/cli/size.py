"""floatlab size MODEL"""

import argparse
import json

DEFAULT_CONTEXT = 4096


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "model",
        metavar="MODEL",
        help="a preset such as Llama-3-8B, a parameter count such as 7B or 30B-A3B, "
        "a config.json, a model's folder, a .safetensors or .gguf file, "
        "or a Hugging Face id",
    )
    add(
        "--device",
        default="RTX 4090",
        help="T4, L4, RTX-4090 (the default), A100-40GB, L40S, A100, H100, H200, "
        "or an amount of memory such as 12GB; or several, such as 2xH100",
    )
    add("--bandwidth", help="each device's memory bandwidth, such as 400GB/s")
    add(
        "--context",
        help=f"tokens in each sequence, such as 32k (default: {DEFAULT_CONTEXT}, "
        "or the model's limit if that is lower)",
    )
    add("--batch", type=int, default=1, help="sequences at once (default: 1)")
    add(
        "--headroom",
        default="10%",
        help="what each device keeps for activations and the framework, such as 2GB "
        "(default: 10%%)",
    )
    add(
        "--kv-format",
        default="FP16",
        help="the format of the KV cache: FP16 (the default), FP8, int8, Q8_0, Q4_0, "
        "or any other float format",
    )
    add(
        "--quantize-embeddings",
        action="store_true",
        help="quantize the embeddings and the output head too",
    )
    add("--json", action="store_true", help="print the numbers as JSON, with sizes in bytes")


def run(args: argparse.Namespace) -> None:
    from floatlab.memory import Setup, amounts
    from floatlab.models.lookup import find_model
    from floatlab.views.size_data import size_data
    from floatlab.views.sizes import size_report

    device = amounts.device_named(args.device, args.bandwidth)
    headroom = amounts.headroom_bytes(args.headroom, device)
    kv_format = amounts.cache_format(args.kv_format)
    context = amounts.token_count(args.context) if args.context else None
    found = find_model(args.model)
    if context is None:
        attention = found.model.attention
        context = min(DEFAULT_CONTEXT, attention.max_context) if attention else DEFAULT_CONTEXT
    setup = Setup(device, context, args.batch, headroom, kv_format, args.quantize_embeddings)
    print(json.dumps(size_data(found, setup), indent=2) if args.json else size_report(found, setup))
