"""The survey of what is in memory, and of .npz and .gguf files, whole or damaged."""

import struct
import sys
import weakref
import zipfile
from dataclasses import astuple
from itertools import product

import gguf
import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

import floatlab as fl
from floatlab.errors import InputError
from floatlab.models.tensors import list_tensors
from floatlab.models.tensors.gguf_file import gguf_settings

FORMATS = ["FP16", "E4M3", "FP8", "int4"]
KINDS = gguf.GGMLQuantizationType


def values(*shape):
    return np.random.default_rng(0).standard_t(3, shape).astype(np.float32)


def losses(source):
    return {name: found.losses for name, found in fl.survey(source, FORMATS).tensors.items()}


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "float8_e5m2"])
def test_a_file_an_array_and_a_tensor_give_the_same(tmp_path, dtype):
    torch = pytest.importorskip("torch")
    x = values(200, 180).astype(getattr(ml_dtypes, dtype, dtype))
    save_file({"tensor": x}, tmp_path / "x.safetensors")
    tensor = torch.tensor(x.astype(np.float32)).to(getattr(torch, dtype)).requires_grad_()
    expected = losses(tmp_path / "x.safetensors")
    assert losses(x) == losses(tensor) == losses({"tensor": np.asfortranarray(x)}) == expected
    assert fl.survey(tensor, "FP16").tensors["tensor"].tensor.nbytes == x.nbytes


def test_the_callers_values_are_neither_changed_nor_kept():
    x = np.array([1, np.nan, -np.inf], np.float32)
    result, alive = fl.survey({"x": x}), weakref.ref(x)
    np.testing.assert_array_equal(x, [1, np.nan, -np.inf])
    del x
    assert alive() is None
    assert result.tensors["x"].not_finite == 2


def test_what_hooks_and_checkpoints_hold():
    held = {"block": (values(3), None), "state": {0: [[1.0, 2.0], [3.0, 4.0]]}, "note": "best"}
    result = fl.survey(held, "FP16")
    assert {n: f.tensor.shape for n, f in result.tensors.items()} == {
        "block.0": (3,),
        "state.0": (2, 2),
    }
    assert [tensor.name for tensor in result.skipped] == ["block.1", "note"]


def test_a_model_counts_tied_weights_once():
    torch = pytest.importorskip("torch")
    model = torch.nn.Sequential(torch.nn.Embedding(9, 4), torch.nn.Linear(4, 9))
    model[1].weight = model[0].weight
    for source in (model, model.state_dict(), model.named_parameters(), model.parameters()):
        assert fl.survey(source, "FP16").total("FP16").nbytes == 2 * (36 + 9)
    assert fl.survey(model, "FP16", only="1.").total("FP16").nbytes == 2 * (36 + 9)


def test_what_cannot_be_surveyed_says_why():
    endless = []
    endless += [endless, endless]
    for source, cause in [
        ({}, "holds nothing"),
        (np.arange(3, dtype=np.int16), "int16"),
        (endless, "nested"),
        ({"a.b": 1.0, "a": {"b": 2.0}}, "called 'a.b'"),
    ]:
        with pytest.raises(InputError, match=cause):
            fl.survey(source)


def test_a_files_layers_come_in_order(tmp_path):
    save_file({f"h.{n}.w": values(2) for n in (10, 2, 1)}, tmp_path / "x.safetensors")
    assert list(losses(tmp_path / "x.safetensors")) == ["h.1.w", "h.2.w", "h.10.w"]


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_npz_is_read_and_its_pickles_are_not(tmp_path, save):
    class Marker:
        def __reduce__(self):
            return type(tmp_path).touch, (tmp_path / "ran",)

    arrays = {"z": np.asfortranarray(values(200, 170).astype(">f2")), "a": values(5)}
    save(tmp_path / "x.npz", **arrays, about=np.array([Marker()]))
    expected = losses({"z": arrays["z"].astype("<f2", order="C"), "a": arrays["a"]})
    found = losses(tmp_path / "x.npz")
    assert list(found) == ["z", "a"]
    for name, fmt in product(arrays, FORMATS):
        assert astuple(found[name][fmt]) == pytest.approx(astuple(expected[name][fmt]))
    assert not (tmp_path / "ran").exists()


def test_a_pytorch_checkpoint_is_sent_to_torch(tmp_path):
    torch = pytest.importorskip("torch")
    torch.save({"w": torch.ones(3)}, path := tmp_path / "model.pt")
    with pytest.raises(InputError, match="weights_only=True"):
        fl.survey(path)
    assert list(losses(torch.load(path, weights_only=True))) == ["w"]


def test_a_zip_is_judged_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr("floatlab.models.tensors.numpy_file.MAX_UNPACKED_BYTES", 10**5)
    np.savez_compressed(path := tmp_path / "x.npz", x=np.zeros(10**5))
    with pytest.raises(InputError, match="would unpack"):
        list_tensors(path)
    assert list(losses(np.load(path))) == ["x"]  # as the message advises

    header = {"descr": "<f4", "fortran_order": False, "shape": (10**6, 10**6)}
    for name, method, cause in [
        ("x.npy", zipfile.ZIP_DEFLATED, "cut short"),
        ("x.npy", zipfile.ZIP_BZIP2, "not compressed as"),
        ("x.txt", zipfile.ZIP_STORED, "no .npy arrays"),
    ]:
        with zipfile.ZipFile(path, "w", method) as archive, archive.open(name, "w") as file:
            np.lib.format.write_array_header_1_0(file, header)
        with pytest.raises(InputError, match=cause):
            list_tensors(path)


def write_gguf(path, tensors, **options):
    writer = gguf.GGUFWriter(path, "llama", **options)
    writer.add_token_list(["a", "bc", ""])
    writer.add_token_scores([0.5, 1.0, 2.0])
    for name, (x, kind) in tensors.items():
        writer.add_tensor(name, gguf.quantize(x, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def test_a_gguf_reads_as_the_gguf_package_reads_it(tmp_path):
    kinds = (KINDS.F32, KINDS.F16, KINDS.BF16, KINDS.Q8_0, KINDS.Q4_0, KINDS.MXFP4)
    path = write_gguf(tmp_path / "x.gguf", {kind.name: (values(3, 64), kind) for kind in kinds})
    stored = gguf.GGUFReader(path).tensors
    assert losses(path) == losses({t.name: gguf.dequantize(t.data, t.tensor_type) for t in stored})
    found = {name: (t.shape, t.nbytes, t.is_quantized) for name, t in list_tensors(path).items()}
    assert found["BF16"] == ((3, 64), 384, False)
    assert found["Q4_0"] == ((3, 64), 6 * 18, True)


def test_a_ggufs_settings(tmp_path):
    path = write_gguf(tmp_path / "x.gguf", {"x": (values(2, 32), KINDS.F16)})
    settings = gguf_settings(path)
    assert (settings["general.architecture"], settings["tokenizer.ggml.tokens"]) == ("llama", [])
    path.write_bytes(path.read_bytes().replace(b"llama", b"ll\xffma"))
    with pytest.raises(InputError, match="damaged"):
        gguf_settings(path)


def test_a_split_gguf_is_one_model_and_needs_every_part(tmp_path):
    tensors = {name: (values(2, 32), KINDS.F16) for name in "abc"}
    write_gguf(tmp_path / "m.gguf", tensors, split_max_tensors=1)
    first = tmp_path / "m-00001-of-00003.gguf"
    assert list(losses(first)) == ["a", "b", "c"]
    (tmp_path / "m-00003-of-00003.gguf").unlink()
    with pytest.raises(InputError, match=r"00003\.gguf is missing"):
        fl.survey(first)


def test_without_the_gguf_package_it_says_what_to_install(tmp_path, monkeypatch):
    path = write_gguf(tmp_path / "x.gguf", {"x": (values(2, 32), KINDS.F16)})
    monkeypatch.delitem(sys.modules, "floatlab.models.tensors.gguf_file", raising=False)
    monkeypatch.setitem(sys.modules, "gguf", None)
    with pytest.raises(InputError, match="pip install gguf"):
        fl.survey(path)


def small_file(path):
    if path.suffix == ".gguf":
        write_gguf(path, {"x": (values(1, 32), KINDS.F32)})
    else:
        np.savez_compressed(path, x=values(2))
    return path.read_bytes()


@pytest.mark.parametrize("name", ["x.npz", "x.gguf"])
def test_a_file_cut_anywhere_is_said_to_be_cut_short(tmp_path, name):
    whole = small_file(tmp_path / name)
    for length in range(1, len(whole)):
        (tmp_path / name).write_bytes(whole[:length])
        with pytest.raises(InputError, match="is cut short"):
            list_tensors(tmp_path / name)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["x.npz", "x.gguf"])
def test_a_damaged_byte_gives_a_message_or_a_readable_file(tmp_path, name):
    whole, refused = small_file(tmp_path / name), 0
    for place in range(len(whole)):
        for change in (0x01, 0xF0):
            path = tmp_path / f"{place}-{change}-{name}"
            path.write_bytes(whole[:place] + bytes([whole[place] ^ change]) + whole[place + 1 :])
            try:
                assert all(
                    t.read().shape == t.shape for t in list_tensors(path).values() if t.is_float
                )
            except InputError as error:
                assert name in str(error)
                refused += 1
    assert refused > 200


@pytest.mark.parametrize("kind", [gguf.GGUFValueType.UINT8, gguf.GGUFValueType.STRING, 9])
def test_an_endless_list_in_a_gguf_is_not_walked(tmp_path, kind):
    entry = struct.pack("<Q1sIIQ", 1, b"k", gguf.GGUFValueType.ARRAY, kind, 2**60)
    (tmp_path / "x.gguf").write_bytes(b"GGUF" + struct.pack("<IQQ", 3, 0, 1) + entry + bytes(64))
    with pytest.raises(InputError, match="again"):
        list_tensors(tmp_path / "x.gguf")
