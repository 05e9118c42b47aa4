import subprocess
import sys

import numpy as np
import pytest

import floatlab as fl
from floatlab.models import sample


def test_it_is_under_five_megabytes_with_its_licence_and_credit():
    assert sum(file.stat().st_size for file in sample.FOLDER.iterdir()) <= 5_000_000
    assert "HuggingFaceTB/SmolLM2-135M" in (sample.FOLDER / "NOTICE.txt").read_text()
    assert "Version 2.0" in (sample.FOLDER / "LICENSE-Apache-2.0.txt").read_text()


@pytest.mark.parametrize("name", sample.MATRICES)
def test_each_matrix_comes_with_its_input(name):
    x, w = sample.activations(name), sample.weights(name)
    assert x.shape == (64, w.shape[1])
    assert x.dtype == w.dtype == np.float32
    assert np.array_equal(fl.round_to(w, fl.BF16), w)


def test_the_residual_stream_fits_fp16_and_its_square_does_not():
    x = np.abs(sample.activations("residual"))
    assert np.unravel_index(x.argmax(), x.shape) == (0, 507)
    assert x.max() == pytest.approx(19_000, rel=0.03)
    assert np.median(x) == pytest.approx(1.5, abs=0.05)
    assert x.max() < fl.FP16.max < x.max() ** 2


def test_a_caller_cannot_spoil_it_for_the_next():
    sample.weights()[:] = 0
    assert sample.weights().any()


@pytest.mark.parametrize("read", [sample.weights, sample.activations, sample.layer])
def test_an_unknown_name_lists_the_known_ones(read):
    with pytest.raises(ValueError, match="q_proj, "):
        read("up_proj")


def test_it_needs_only_numpy():
    code = "import sys; from floatlab.models import sample; sample.weights(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"safetensors", "huggingface_hub", "tokenizers", "ml_dtypes"} & set(loaded)
