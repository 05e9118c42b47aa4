"""`floatlab size`, against building the model on torch's meta device, as accelerate does."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from timing import Row, best_times

from floatlab.memory import CONFIGS, from_config

PEER = "transformers on the meta device"
COUNT_ON_META = """
import sys, torch, transformers
with torch.device("meta"):
    config = transformers.AutoConfig.from_pretrained(sys.argv[1])
    print(transformers.AutoModelForCausalLM.from_config(config).num_parameters())
"""


def rows() -> Iterator[Row]:
    config = CONFIGS["Llama-3-70B"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "config.json").write_text(json.dumps(config))
        _write_hollow_weights(folder / "model.safetensors", config)
        run = partial(subprocess.check_output, stderr=subprocess.DEVNULL)
        ours = partial(run, [Path(sys.executable).with_name("floatlab"), "size", folder, "--json"])
        theirs = partial(run, [sys.executable, "-c", COUNT_ON_META, folder])
        answer = json.loads(ours())
        assert answer["file_bytes"] == 2 * answer["parameters"] == 2 * int(theirs())
        times = best_times(ours, theirs, rounds=3)
    yield Row("floatlab size on the folder of Llama-3-70B, with start-up", times[0], PEER, times[1])


def _write_hollow_weights(path: Path, config: dict[str, object]) -> None:
    """A real header, and a hole in place of the 141 GB, which neither side reads."""
    header, end = {}, 0
    for part in from_config(config).parts:
        for copy in range(part.copies):
            names = {"embedding": "model.embed_tokens", "output head": "lm_head"}
            name = names.get(part.name, f"model.layers.{copy}.{part.name}")
            start, end = end, end + 2 * part.parameters // part.copies
            entry = {"dtype": "BF16", "shape": part.shape, "data_offsets": [start, end]}
            header[f"{name}.weight"] = entry
    text = json.dumps(header).encode()
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.truncate(8 + len(text) + end)
