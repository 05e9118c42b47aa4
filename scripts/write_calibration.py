"""Have the model write its own calibration text: `python scripts/write_calibration.py`.

Text that a model samples from itself is like the text that it was trained on, and belongs to
nobody else. Sampling differs from CPU to CPU, so run this only to replace the text, and then run
cut_sample.py and record_beyond_rounding.py. transformers is used because it samples in batches.
"""

import json

import torch
from transformers import LlamaForCausalLM

from floatlab.models import pretrained, sample

PASSAGES, TOKENS = 16, 128
OPENINGS = "The In A When It We This One How After There If For She Many You"


def main() -> None:
    model = pretrained.load()
    network = LlamaForCausalLM.from_pretrained(model.folder, dtype=torch.float32)
    first = torch.tensor([model.encode(word) for word in OPENINGS.split()])
    torch.manual_seed(0)
    written = network.generate(
        first, do_sample=True, top_k=0, min_new_tokens=TOKENS - 1, max_new_tokens=TOKENS - 1
    )
    assert written.shape == (PASSAGES, TOKENS)
    sample.WRITTEN.write_text(json.dumps(written.tolist(), separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
