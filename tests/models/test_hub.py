import json

import numpy as np
import pytest
from safetensors.numpy import save

from hub_mock import dead_port, run_python, serving

SIZE = """
import sys
from floatlab.cli import main
sys.stderr = sys.stdout
for name in sys.argv[1:]:
    print("==", main(["size", name]))
"""
SURVEY = SIZE.replace("size", "survey")
LOAD = "from floatlab.models.pretrained import *; print(load_or_explain('sam/tiny'))"


def files_in(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def sizes(port, home, cases, **variables):
    """Run `size` on each name, which maps to (words in the answer, exit status)."""
    out = run_python(port, home, "-c", SIZE, *cases, **variables).stdout
    for name, (expected, status) in cases.items():
        report, _, out = out.partition("== ")
        assert expected in " ".join(report.split()), name
        assert out[0] == str(status) and "Retry" not in report, name


def header_of(entries):
    text = json.dumps(entries).encode()
    return len(text).to_bytes(8, "little") + text


def cut_short(home, name):
    (path,) = home.glob(f"hub/models--sam--tiny/snapshots/*/{name}")
    path.write_bytes(path.read_bytes()[:-9])


@pytest.mark.slow
def test_size_reads_only_headers_and_names_each_failure(tiny, tmp_path, monkeypatch):
    (tmp_path / "runs" / "llama").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    files = files_in(tiny)
    config, other = {"config.json": files["config.json"]}, {"config.json": b'{"model_type": "x"}'}
    index = json.dumps({"weight_map": {"a": "a.safetensors", "b": "b.safetensors"}}).encode()
    shards = {f"{n}.safetensors": save({n: np.zeros(10**6, np.float16)}) for n in "ab"}
    shards |= other | {"model.safetensors.index.json": index}
    odd = {"x": {"dtype": "F32", "shape": [True], "data_offsets": [0, 4]}}
    cases = {
        "sam/tiny": (files, "23,328 parameters Stored F32: 93,312 bytes", 0),
        "sam/sharded": (shards, "2,000,000 parameters Stored F16: 4,000,000 bytes", 0),
        "sam/bare": ({"model.safetensors": files["model.safetensors"]}, "23,328 parameters", 0),
        "sam/pickled": (config, "not used: sam/pickled has no safetensors weights", 0),
        "sam/lost": (shards | {"b.safetensors": (404, "EntryNotFound")}, "no b.safetensors", 1),
        "sam/stale": (shards | {"b.safetensors": save({})}, "lists 'b', which b.safetensors", 1),
        "sam/odd": ({"model.safetensors": header_of(odd)}, "damaged safetensors header", 1),
        "sam/list": ({"model.safetensors": header_of([1])}, "damaged safetensors header", 1),
        "sam/gguf": ({}, "download one of its .gguf files", 1),
        "sam/gated": ((403, "GatedRepo"), "sam/gated is gated", 1),
        "sam/typo": ((404, "RepoNotFound"), "no public model of that name", 1),
        "runs/lama": ((404, "RepoNotFound"), "Did you mean runs/llama?", 1),
        "sam/down": ((503, ""), "503 for sam/down, a fault on its side: try again", 1),
        "sam/busy": ((429, "", ("Retry-After", "17")), "try again in 17 seconds", 1),
        "sam/later": (shards | {"b.safetensors": (429, "")}, "too many requests", 1),
        "sam/midway": ({"config.json": {"HEAD": b"{}", "GET": (429, "")}}, "too many requests", 1),
    }
    home, answers = tmp_path / "home", {name: case[1:] for name, case in cases.items()}
    with serving({name: case[0] for name, case in cases.items()}) as hub:
        sizes(hub.server_port, home, answers)
        assert hub.bytes_sent < 1_000_000  # of 12 MB
        hub.bytes_sent = 0
        offline = {"sam/tiny": ("23,328 parameters", 0), "sam/new": ("unset HF_HUB_OFFLINE", 1)}
        sizes(hub.server_port, home, offline, HF_HUB_OFFLINE="1")
        assert hub.bytes_sent == 0
        cut_short(home, "config.json")
        with dead_port() as port:
            unreachable = {
                "sam/pickled": ("not used: cannot reach", 0),
                "sam/new": ("floatlab size: cannot reach the Hugging Face hub for sam/new", 1),
                "sam/tiny": ("config.json is damaged and must be fetched again", 1),
            }
            sizes(port, home, unreachable)
        sizes(hub.server_port, home, {"sam/tiny": answers["sam/tiny"]})


@pytest.mark.slow
def test_a_download_is_announced_and_then_works_offline(tiny, tmp_path):
    files = files_in(tiny)
    files["config.json"] += b" " * 3_000_000
    with dead_port() as port:
        before = run_python(port, tmp_path / "home", "-c", LOAD)
        with serving({"sam/tiny": files}) as hub:
            during = run_python(hub.server_port, tmp_path / "home", "-c", LOAD)
        after = run_python(port, tmp_path / "home", "-c", LOAD)
        surveyed = run_python(port, tmp_path / "home", "-c", SURVEY, "sam/tiny", "sam/new")
    assert before.stdout.startswith("The model is not loaded: cannot reach the Hugging Face hub")
    assert (before.returncode, before.stderr) == (0, "")
    assert during.stdout.startswith("Downloading 3 MB of sam/tiny")
    assert after.stdout == "<sam/tiny: 23,328 parameters>\n"
    assert "23,328 values" in surveyed.stdout
    assert "fetch it first: hf download sam/new" in surveyed.stdout


@pytest.mark.slow
def test_cached_weights_that_are_cut_short_are_fetched_again(tiny, tmp_path):
    home = tmp_path / "home"
    with serving({"sam/tiny": files_in(tiny)}) as hub:
        run_python(hub.server_port, home, "-c", LOAD)
        cut_short(home, "model.safetensors")
        out = run_python(hub.server_port, home, "-c", f"{SURVEY}\n{LOAD}", "sam/tiny").stdout
    surveyed, loaded = out.split("== ")
    assert "cut short" in surveyed and "hf download sam/tiny" in surveyed
    assert "Downloading" in loaded and "<sam/tiny: 23,328 parameters>" in loaded
