import json
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file

from floatlab.cli import main
from floatlab.memory import CONFIGS
from floatlab.memory.amounts import parameter_count
from floatlab.models.lookup import hub_id


@pytest.fixture
def size(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*args, status=0):
        assert main(["size", *args]) == status
        out, err = capsys.readouterr()
        return " ".join((err if status else out).split())

    return run


@pytest.mark.parametrize(
    "text", ["7B", "7b", " 7 B ", "7e9", "7.0E+9", "7000M", "7,000,000,000", "7_000_000_000"]
)
def test_counts_as_people_type_them(text):
    assert parameter_count(text) == 7 * 10**9


def test_more_counts():
    typed = ["6.97e9", "1,5B", "0.135 billion params", "1.7T", "8x7B", "-7B", "nan", "1,500B"]
    expected = [6_970_000_000, 1_500_000_000, 135_000_000, 17 * 10**11, None, None, None, None]
    assert [parameter_count(text) for text in typed] == expected


def test_a_hub_id_is_told_from_a_path():
    assert hub_id("sam/tiny-1.5B") == hub_id("https://huggingface.co/sam/tiny-1.5B/tree/main")
    for path in ("./tiny", "../tiny", "/tiny", "a/b/c", "tiny/config.json", "~/tiny"):
        assert hub_id(path) is None


def test_a_preset(size):
    out = size("llama 3 8b", "--device", "h100", "--context", "8k", "--batch", "4")
    assert "Llama-3-8B, 8,030,261,248 parameters" in out
    assert "4.29 GB in FP16, for 4 sequences of 8,192 tokens" in out
    assert "BF16 or FP16 16.00 16.1 GB 28.9 GB yes, 56.6 GB spare 694 56" in out


def test_the_options_change_the_verdict(size):
    args = ("Llama-3-8B", "--device", "16GB", "--context", "8k")
    assert "16.1 GB 18.9 GB no, 1.67 GB over: needs 2 devices" in size(*args)
    assert "16.1 GB 17.1 GB yes" in size(*args, "--headroom", "0")
    assert "16.1 GB 17.1 GB yes" in size(*args, "--headroom", "500 MB", "--kv-format", "fp8")
    assert "NVFP4 4.50 4.52 GB" in size(*args, "--quantize-embeddings")
    assert "12.0 GiB (12.9 GB), 400 GB/s" in size("7B", "--device", "12GB", "--bandwidth", "400")


def test_a_t4_has_less_memory_than_its_name_says(size):
    assert "16.1 GB 16.6 GB no" in size("Llama-3-8B", "--device", "T4", "--headroom", "0")


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("NVIDIA H100 80GB HBM3", "H100"),
        ("NVIDIA A100-SXM4-40GB", "A100 40GB"),
        ("a100 80gb", "A100"),
        ("Tesla T4", "T4"),
        ("NVIDIA GeForce RTX 4090", "RTX 4090"),
        ("4090", "RTX 4090"),
    ],
)
def test_devices_as_nvidia_smi_names_them(size, typed, name):
    assert f"Device {name}," in size("7B", "--device", typed)


def test_it_says_what_it_does_not_know(size):
    assert "KV cache unknown" in size("7b") and "yes" not in size("7b")
    assert "Give --bandwidth" in size("7b", "--device", "12 GiB")
    assert "at most 8,192 tokens" in size("llama-3-8b", "--context", "128k")
    assert "only their last 4,096 tokens" in size("mistral-7b", "--context", "32k")
    assert "of 1,024 tokens" in size("gpt2")
    assert "arithmetic" in size("gpt2", "--batch", "64") and "arithmetic" not in size("gpt2")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_file(size, tmp_path, encoding):
    (tmp_path / "mine.txt").write_text(json.dumps(CONFIGS["Llama-2-7B"], indent=1), encoding)
    assert "6,738,415,616" in size("mine.txt")


def test_files_that_are_not_the_whole_model_are_not_taken_for_it(size, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(CONFIGS["GPT-2"]))
    assert "has no model.safetensors" in size(".")
    save_file({"a": np.zeros(4, np.float16)}, tmp_path / "model-00001-of-00002.safetensors")
    for name in (".", "model-00001-of-00002.safetensors"):
        assert "has 1 of its 2 safetensors files" in size(name)
    save_file({"b": np.zeros(1, np.float16)}, tmp_path / "model-00002-of-00002.safetensors")
    assert "124,439,808 parameters" in size(".") and "hold only 5 of" in size(".")


def test_the_index_says_which_files_are_the_model(size, tmp_path):
    def index(**places):
        (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))

    for name, count in {"a": 1000, "b": 200, "consolidated": 1200}.items():
        save_file({name: np.zeros(count, np.float16)}, tmp_path / f"{name}.safetensors")
    index(a="a.safetensors", b="b.safetensors")
    data = json.loads(size(".", "--json"))
    assert (data["parameters"], data["rows"][0]["tokens_per_second"]) == (1200, None)
    index(a="a.safetensors", c="c.safetensors")
    assert "1 of its 2 safetensors files, and lacks c.safetensors" in size(".", status=1)
    index(a="a.safetensors", c="a.safetensors")
    assert "lists 'c', which a.safetensors does not hold" in size(".", status=1)
    for outside in ("../a.safetensors", str(tmp_path / "a.safetensors")):
        index(a=outside)
        assert "not a file in the model's folder" in size(".", status=1)
    index()
    assert "has no weight_map" in size(".", status=1)


@pytest.mark.parametrize("text", ["30B-A3B", "30b-a3b", "30B A3B", "30000M-A3B"])
def test_a_mixture_as_a_count_is_read_only_in_part(size, text):
    dense, mixture = (json.loads(size(name, "--json"))["rows"][-1] for name in ("30B", text))
    assert mixture["weight_bytes"] == dense["weight_bytes"]
    assert mixture["tokens_per_second"] == pytest.approx(10 * dense["tokens_per_second"])


@pytest.mark.parametrize("text", ["2xH100", "2 x h100", "2×H100", "H100x2", "H100:2"])
def test_two_devices(size, text):
    assert "141 GB 160 GB yes" in size("Llama-3-70B", "--device", text)


@pytest.mark.parametrize(("name", "bits"), [("fp8", 8), ("int8", 8), ("8-bit", 8), ("q8_0", 8.5)])
def test_an_eight_bit_cache(size, name, bits):
    data = json.loads(size("Llama-3-8B", "--kv-format", name, "--json"))
    assert data["kv_cache_bytes"] == pytest.approx(4096 * 131_072 * bits / 16, abs=4)


def test_json_has_the_numbers_of_the_table_and_null_for_the_unknown(size, tmp_path):
    data = json.loads(size("llama-3-8b", "--device=H100", "--context=8k", "--batch=4", "--json"))
    row = next(row for row in data["rows"] if row["name"] == "BF16")
    assert (data["parameters"], row["weight_bytes"]) == (8_030_261_248, 2 * 8_030_261_248)
    assert (row["fits"], round(row["tokens_per_second"]), row["largest_batch"]) == (True, 694, 56)
    count = json.loads(size("7B", "--json"))
    assert count["kv_cache_bytes"] is None and "cache" in count["unknown"]
    assert [row["fits"] for row in count["rows"][:2]] == [False, None]
    (tmp_path / "c.json").write_text(json.dumps(CONFIGS["Llama-3-8B"] | {"model_type": "new"}))
    new = json.loads(size("c.json", "--json"))
    assert (new["parameters"], new["rows"], new["kv_cache_bytes"]) == (None, [], 4096 * 131_072)
    assert "parameters unknown" in size("c.json")


def test_a_checkpoint_in_small_groups_is_not_said_to_fit(size, tmp_path):
    recipe = {"quant_method": "gptq", "bits": 4, "group_size": 32}
    config = CONFIGS["Llama-3-70B"] | {"quantization_config": recipe}
    (tmp_path / "c.json").write_text(json.dumps(config))
    rows = json.loads(size("c.json", "--device=L40S", "--json"))["rows"]
    fits = {row["name"]: row["fits"] for row in rows}
    assert (rows[0]["name"], fits["as stored"]) == ("as stored", False)
    assert fits["int4 zero point, groups of 128"]


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["7"], "with its unit"),
        (["llama4"], "The presets are GPT-2"),
        (["."], "has no config.json"),
        (["notes.json"], "nested too deeply"),
        (["cut.json"], "cut short"),
        (["resnet.json"], "Name the model's folder"),
        (["./rnus/llama"], "Did you mean runs/llama?"),
        (["lama-3-8b"], "Did you mean Llama-3-8B?"),
        (["x" * 5000], "no file, folder or preset"),
        (["1e30"], "not a likely number"),
        (["8x7B"], "47B-A13B"),
        (["3B-A30B"], "more active parameters"),
        (["7B", "--device", "0xH100"], "number of devices"),
        (["7B", "--device", "1e99GB"], "no device called"),
        (["7B", "--kv-format", "int9"], "no cache format"),
        (["7B", "--device", "abacus"], "no device called 'abacus'"),
        (["7B", "--device", "H100 PCIe"], "no device called"),
        (["pytorch_model.bin"], "holds weights"),
        (["7B", "--context", "lots"], "number of tokens"),
        (["7B", "--context", "0"], "the context must be"),
        (["7B", "--batch", "0"], "the batch must be"),
        (["7B", "--headroom", "2"], "give a unit"),
        (["7B", "--headroom", "100%"], "less than the device's memory"),
        (["7B", "--bandwidth", "0"], "as a bandwidth"),
    ],
)
def test_bad_input_names_its_cause(size, tmp_path, args, cause):
    (tmp_path / "pytorch_model.bin").touch()
    (tmp_path / "resnet.json").write_text('{"model_type": "resnet"}')
    (tmp_path / "runs" / "llama").mkdir(parents=True)
    (tmp_path / "cut.json").write_text(json.dumps(CONFIGS["GPT-2"])[:-9])
    (tmp_path / "notes.json").write_text("[" * 100_000)
    assert cause in size(*args, status=1)


def test_a_preset_loads_no_slow_library():
    code = "import sys; from floatlab.cli import main; main(['size', 'gpt2']); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"huggingface_hub", "gguf", "matplotlib", "tokenizers", "tqdm"} & set(loaded)


@pytest.mark.parametrize("args", ["Mixtral-8x7B --device 2xH100 --batch 64", "30B-A3B", "GPT-2"])
def test_the_report_fits_80_columns(args, capsys):
    assert main(["size", *args.split()]) == 0
    assert max(map(len, capsys.readouterr().out.splitlines())) <= 80
