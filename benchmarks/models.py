"""The survey and `show`, and the NumPy forward pass."""

import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
import torch
from safetensors.numpy import load_file, save_file
from timing import Row, best_times

import floatlab as fl
from floatlab.models import sample
from floatlab.models.pretrained import load

CASTS = {
    "FP16": np.float16,
    "BF16": ml_dtypes.bfloat16,
    "E4M3": ml_dtypes.float8_e4m3fn,
    "E5M2": ml_dtypes.float8_e5m2,
}
TORCH_CASTS = (torch.float16, torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2)
# What someone would write in place of `floatlab survey FILE --formats FP16,BF16,E4M3,E5M2`.
SCRIPT = """
import sys, ml_dtypes as m, numpy as np
from safetensors.numpy import load_file
for name, x in load_file(sys.argv[1]).items():
    x = x.astype(np.float32, copy=False)
    size, nonzero = np.linalg.norm(x), x != 0
    for dtype in np.float16, m.bfloat16, m.float8_e4m3fn, m.float8_e5m2:
        y = x.astype(dtype).astype(np.float32)
        lost = np.count_nonzero(~np.isfinite(y)), np.count_nonzero((y == 0) & nonzero)
        print(name, *lost, np.linalg.norm(y - x) / size)
"""


def rows() -> Iterator[Row]:
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        yield from _files(Path(folder))
        yield from _commands(Path(folder))
    yield from _in_memory()
    yield _forward_pass()


def _three(side: int, dtype: type = np.float32) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    return {name: rng.standard_t(4, (side, side)).astype(dtype) for name in "abc"}


def _files(folder: Path) -> Iterator[Row]:
    def row(path: Path, what: str, peer: str, read: object) -> Row:
        ours, theirs = best_times(
            partial(fl.survey, path, CASTS), lambda: _by_casting(read(path)), rounds=3
        )
        return Row(f"survey of four casts, three {what}", ours, f"{peer} and ml_dtypes", theirs)

    for dtype, side in [(ml_dtypes.bfloat16, 1500), (np.float32, 1500), (np.float32, 100)]:
        save_file(_three(side, dtype), path := folder / "x.safetensors")
        what = f"{side} × {side} {np.dtype(dtype).name} tensors"
        yield row(path, what, "safetensors", lambda path: load_file(path).values())
    for side in (1500, 100):
        np.savez(path := folder / "x.npz", **_three(side))
        what = f"{side} × {side} arrays in an .npz"
        yield row(path, what, "NumPy", lambda path: np.load(path).values())
    for side, words in [(1536, 32_000), (96, 0)]:
        _write_gguf(path := folder / f"{side}.gguf", _three(side), words)
        what = f"{side} × {side} Q8_0 tensors in a .gguf with {words:,} words"
        yield row(path, what, "gguf", _read_gguf)


def _write_gguf(path: Path, tensors: dict[str, np.ndarray], words: int) -> None:
    writer, kind = gguf.GGUFWriter(path, "llama"), gguf.GGMLQuantizationType.Q8_0
    writer.add_token_list([f"word{n}" for n in range(words)])
    for name, x in tensors.items():
        writer.add_tensor(name, gguf.quantize(x, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _read_gguf(path: Path) -> Iterator[np.ndarray]:
    return (gguf.dequantize(t.data, t.tensor_type) for t in gguf.GGUFReader(path).tensors)


@np.errstate(all="ignore")
def _by_casting(tensors: Iterable[np.ndarray]) -> list[tuple[float, ...]]:
    found = []
    for stored in tensors:
        x = stored.astype(np.float32, copy=False)
        size, nonzero = np.linalg.norm(x), x != 0
        for dtype in CASTS.values():
            y = x.astype(dtype).astype(np.float32)
            lost = np.count_nonzero(~np.isfinite(y)), np.count_nonzero((y == 0) & nonzero)
            found.append((*lost, np.linalg.norm(y - x) / size))
    return found


def _commands(folder: Path) -> Iterator[Row]:
    def python(*arguments: object) -> object:
        command = [sys.executable, *map(str, arguments)]
        return partial(subprocess.run, command, check=True, capture_output=True)

    path = folder / "x.safetensors"
    for side in (3000, 100):
        save_file(_three(side, ml_dtypes.bfloat16), path)
        command = python("-m", "floatlab", "survey", path, "--formats", ",".join(CASTS))
        ours, theirs = best_times(command, python("-c", SCRIPT, path), rounds=3)
        what = f"`floatlab survey`, four casts of three {side} × {side} bfloat16 tensors"
        yield Row(what, ours, "a script with safetensors and ml_dtypes", theirs)
    by_hand = "import numpy as np; print(np.uint16(0xC680).view(np.float16))"
    command = python("-m", "floatlab", "show", "0xC680", "--format", "fp16")
    ours, theirs = best_times(command, python("-c", by_hand), rounds=5)
    yield Row("`floatlab show 0xC680 --format fp16`", ours, "a line of NumPy", theirs)


def _in_memory() -> Iterator[Row]:
    for dtype, side in [(torch.bfloat16, 1500), (torch.float32, 1500), (torch.float32, 100)]:
        state = {name: torch.tensor(x).to(dtype) for name, x in _three(side).items()}
        jobs = partial(fl.survey, state, CASTS), partial(_by_casting_in_torch, state.values())
        ours, theirs = best_times(*jobs, rounds=3)
        what = f"survey of four casts, a state dict of three {side} × {side} {dtype} tensors"
        yield Row(what, ours, "torch", theirs)

    kernel = torch.randn(512, 512, 3, 3)
    jobs = partial(fl.survey, kernel, "int8"), partial(_int8_in_torch, kernel)
    ours, theirs = best_times(*jobs, rounds=5)
    yield Row("survey of int8 per channel, a 512 × 512 × 3 × 3 convolution", ours, "torch", theirs)

    codes, scales = torch.randn(2048, 2048).to(torch.float8_e4m3fn), torch.rand(16, 16)

    def decoded() -> torch.Tensor:
        return (codes.float().view(16, 128, 16, 128) * scales[:, None, :, None]).view(2048, 2048)

    layer = {"up.weight": codes, "up.weight_scale_inv": scales}
    jobs = partial(fl.survey, layer, "int8"), lambda: _int8_in_torch(decoded())
    ours, theirs = best_times(*jobs, rounds=5)
    yield Row("survey of int8 per channel, a 2048 × 2048 FP8 layer", ours, "torch", theirs)


def _by_casting_in_torch(tensors: Iterable[torch.Tensor]) -> list[tuple[float, ...]]:
    found = []
    for stored in tensors:
        x = stored.float()
        size, nonzero = x.norm(), x != 0
        for dtype in TORCH_CASTS:
            y = x.to(dtype).float()
            lost = (~y.isfinite()).count_nonzero(), ((y == 0) & nonzero).count_nonzero()
            found.append((*map(int, lost), float((y - x).norm() / size)))
    return found


def _int8_in_torch(weight: torch.Tensor) -> tuple[int, float]:
    x = weight.flatten(1)
    scale = (x.abs().amax(1, keepdim=True) / 127).half().float()
    y = (x / scale).round_().clamp_(-127, 127).mul_(scale)
    return int(((y == 0) & (x != 0)).count_nonzero()), float((y - x).norm() / x.norm())


def _forward_pass() -> Row:
    from transformers import LlamaForCausalLM

    model = load()
    tokens = model.encode(sample.text())
    peer = LlamaForCausalLM.from_pretrained(model.folder, dtype=torch.float32)
    with torch.no_grad():
        jobs = partial(model.network.logits, tokens), partial(peer, torch.tensor([tokens]))
        ours, theirs = best_times(*jobs, rounds=3)
    return Row(f"SmolLM2-135M on {len(tokens)} tokens, one core", ours, "transformers", theirs)
