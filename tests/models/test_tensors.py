import json
import pickle

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save, save_file

from floatlab.models.tensors import list_tensors


def safetensors_bytes(header, data=b""):
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


@pytest.mark.parametrize(
    "kind",
    [
        "bfloat16",
        "float16",
        "float8_e4m3fn",
        "float8_e5m2",
        "float8_e4m3fnuz",
        "float8_e5m2fnuz",
        "float8_e8m0fnu",
    ],
)
def test_every_code_reads_as_ml_dtypes_reads_it(tmp_path, kind):
    dtype = np.dtype(getattr(ml_dtypes, kind, kind))
    x = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype).reshape(4, -1)
    save_file({"before": np.ones(3, np.int64), "x": x}, tmp_path / "x.safetensors")
    with np.errstate(invalid="ignore"):
        found, expected = list_tensors(tmp_path / "x.safetensors")["x"].read(), x.astype(np.float32)
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("dtype", ["<f2", ">f2", ">f4", "<f8"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_npy_in_any_layout_and_under_any_name(tmp_path, dtype, order, version):
    x = np.random.default_rng(0).normal(size=(2, 3, 5)).astype(dtype, order=order)
    with (tmp_path / "x.bin").open("wb") as file:
        np.lib.format.write_array(file, x, version)
    np.testing.assert_array_equal(list_tensors(tmp_path / "x.bin")["x"].read(), x)


@pytest.mark.parametrize("suffix", ["npy", "safetensors"])
def test_a_file_cut_anywhere_is_said_to_be_cut_short(tmp_path, suffix):
    path, x = tmp_path / f"x.{suffix}", np.ones((3, 4), np.float32)
    np.save(path, x) if suffix == "npy" else save_file({"x": x}, path)
    whole = path.read_bytes()
    for length in range(1, len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="is cut short"):
            list_tensors(path)


def test_a_damaged_byte_gives_a_message_or_a_readable_file(tmp_path):
    rng, path, refused = np.random.default_rng(0), tmp_path / "x.npy", 0
    np.save(path, np.ones((3, 4), np.float32))
    for whole in (path.read_bytes(), save({"x": np.ones((3, 4), np.float32)})):
        for place in range(72):
            path.write_bytes(whole[:place] + bytes([rng.integers(32, 127)]) + whole[place + 1 :])
            try:
                tensors = list_tensors(path).values()
            except ValueError as error:
                assert str(path) in str(error)
                refused += 1
            else:
                assert all(t.read().shape == t.shape for t in tensors if t.is_float)
    assert refused > 100


ENTRY = {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (pickle.dumps([1.0]), "a pickle"),
        (b"PK\x03\x04" + bytes(40), "cut short or damaged"),
        (b"GGUF" + bytes(40), "GGUF"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"<!DOCTYPE html><html>", "web page"),
        (b"1.0,2.0,3.0,4.0\n", r"not a \.safetensors"),
        (b"abcdefgh{}", "would pass 100 MB"),
        (safetensors_bytes({"x": ENTRY | {"shape": [2]}}, bytes(4)), "wrong for F32"),
        (safetensors_bytes({"x": ENTRY | {"shape": [-1, -1]}}, bytes(4)), "impossible shape"),
        (safetensors_bytes({"x": ENTRY | {"shape": [True]}}, bytes(4)), "impossible shape"),
        (safetensors_bytes({"x": ENTRY | {"shape": [1.0]}}, bytes(4)), "impossible shape"),
        (safetensors_bytes({"x": ENTRY | {"shape": [1] * 99}}, bytes(4)), "impossible shape"),
        (safetensors_bytes({"x": ENTRY | {"data_offsets": [False, 4]}}, bytes(4)), "or place"),
        (safetensors_bytes({"x": ENTRY | {"dtype": ["F32"]}}, bytes(4)), "impossible type"),
        (b"\x05\x00\x01\x00\x00\x00\x00\x00" + b'{"x":' + b"[" * 2**16, "nested too deeply"),
        (safetensors_bytes({"x": {"dtype": "F32"}}), "has no 'shape'"),
        (safetensors_bytes({"x": ENTRY, "y": ENTRY}, bytes(4)), "overlap"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_anything_else_is_named(tmp_path, content, cause):
    (tmp_path / "x.safetensors").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        list_tensors(tmp_path / "x.safetensors")


def test_objects_are_never_unpickled(tmp_path):
    class Marker:
        def __reduce__(self):
            return type(tmp_path).touch, (tmp_path / "ran",)

    np.save(tmp_path / "x.npy", np.array([Marker()]))
    with pytest.raises(ValueError, match="never opens"):
        list_tensors(tmp_path / "x.npy")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("kind", [ml_dtypes.bfloat16, ml_dtypes.float8_e5m2])
def test_an_npy_that_lost_its_format_is_not_guessed(tmp_path, kind):
    np.save(tmp_path / "x.npy", np.ones(4, kind))
    with pytest.raises(ValueError, match="does not record its number format"):
        list_tensors(tmp_path / "x.npy")


def test_an_npy_whose_shape_is_true_is_damaged(tmp_path):
    np.save(path := tmp_path / "x.npy", np.ones(1000, np.float32))
    path.write_bytes(path.read_bytes().replace(b"(1000,)", b"(True,)"))
    with pytest.raises(ValueError, match="damaged"):
        list_tensors(path)
