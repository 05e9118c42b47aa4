import tracemalloc
from dataclasses import astuple

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

import floatlab as fl
from floatlab.cli import main
from floatlab.models.survey import NAMED
from floatlab.views.survey import percent, survey, survey_text

PEERS = {
    "FP16": np.float16,
    "BF16": ml_dtypes.bfloat16,
    "E4M3": ml_dtypes.float8_e4m3fn,
    "E5M2": ml_dtypes.float8_e5m2,
}


def saved(tmp_path, **tensors):
    save_file(tensors, tmp_path / "x.safetensors")
    return tmp_path / "x.safetensors"


def wide_range(shape, dtype=np.float32):
    rng = np.random.default_rng(0)
    return (rng.normal(size=shape) * 10 ** rng.uniform(-10, 5, shape)).astype(dtype)


def error_of(x, stored):
    x = x.astype(np.float64)
    return np.linalg.norm(stored.astype(np.float64) - x) / np.linalg.norm(x)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, ml_dtypes.bfloat16])
@np.errstate(all="ignore")
def test_casts_agree_with_ml_dtypes(tmp_path, dtype):
    x = wide_range((300, 250), dtype)
    losses = survey(saved(tmp_path, x=x), PEERS).tensors["x"].losses
    x = x.astype(np.float64)
    for name, peer in PEERS.items():
        cast, top = x.astype(peer), float(ml_dtypes.finfo(peer).max)
        assert losses[name].overflow == np.mean(~np.isfinite(cast))
        assert losses[name].underflow == np.mean(cast.astype(np.float64) == 0)
        assert losses[name].error == pytest.approx(
            error_of(x, x.clip(-top, top).astype(peer)), 1e-4
        )
        assert losses[name].nbytes == cast.nbytes


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.float8_e5m2])
def test_schemes_agree_with_quantizing_the_whole_tensor(tmp_path, dtype):
    x = np.random.default_rng(0).standard_t(3, (3, 70, 200)).astype(dtype)
    schemes = [scheme for scheme in NAMED.values() if not isinstance(scheme, fl.FloatFormat)]
    losses = survey(saved(tmp_path, x=x), schemes).tensors["x"].losses
    x = x.astype(np.float32)
    for scheme in schemes:
        q, loss = fl.quantize(x, scheme), losses[scheme.name]
        assert (loss.overflow, loss.nbytes) == (0, q.nbytes)
        assert loss.underflow == np.mean((q.dequantize() == 0) & (x != 0))
        assert loss.error == pytest.approx(error_of(x, q.dequantize()), 1e-4)


@pytest.mark.parametrize(
    ("name", "kept", "lost"),
    [
        ("FP16", [65519.99, 3e-8], [65520, 2**-25]),
        ("E4M3", [464, 2**-9], [465, 2**-10]),
        ("E2M1", [6.9, 0.26], [7, 0.25]),
    ],
)
def test_the_thresholds(tmp_path, name, kept, lost):
    found = survey(saved(tmp_path, kept=-np.array(kept), lost=-np.array(lost)), name).tensors
    shares = {n: (t.losses[name].overflow, t.losses[name].underflow) for n, t in found.items()}
    assert shares == {"kept": (0, 0), "lost": (0.5, 0.5)}


def test_the_total_counts_the_values_of_every_tensor(tmp_path):
    x = wide_range(5000)
    parts = survey(saved(tmp_path, a=x[:700], b=x[700:]), "E5M2").total("E5M2")
    whole = survey(saved(tmp_path, x=x), "E5M2").total("E5M2")
    assert astuple(parts)[:2] == pytest.approx(astuple(whole)[:2], 1e-5)
    assert parts.nbytes == whole.nbytes


def test_a_huge_value_does_not_hide_the_error_of_other_tensors(tmp_path):
    path = saved(tmp_path, lost=np.full(3, 1e-9), kept=np.array([2.0**15]))
    assert survey(path, "FP16").total("FP16").error == pytest.approx(0.75**0.5)


def test_a_result_answers_to_the_name_that_asked_for_it(tmp_path):
    result = survey(saved(tmp_path, x=wide_range(50)), ["fp8", "int4"])
    assert result.total("fp8") == result.total("E4M3, per tensor") != result.total("int4")
    with pytest.raises(KeyError, match="'NF4' was not surveyed"):
        result.tensors["x"].losses["NF4"]


def test_a_folder_of_shards_is_one_model(tmp_path):
    tensors = {"a": wide_range(50), "b": np.ones(70, ml_dtypes.float8_e4m3fn)}
    first, second = (tmp_path / f"model-0000{n}-of-00002.safetensors" for n in (1, 2))
    (tmp_path / f"._{first.name}").write_text("left by macOS")
    whole = survey(saved(tmp_path, **tensors))
    assert survey(tmp_path).total("FP8") == whole.total("FP8")

    save_file({"a": tensors["a"]}, first)
    with pytest.raises(ValueError, match="has 1 of its 2"):
        survey(tmp_path)
    save_file(tensors, second)
    with pytest.raises(ValueError, match=r"two of the shards .* hold 'a'"):
        survey(tmp_path)
    save_file({"b": tensors["b"]}, second)
    assert survey(tmp_path).total("FP8") == whole.total("FP8")

    save_file(tensors, tmp_path / "model-00001-of-00003.safetensors")
    with pytest.raises(ValueError, match="more than one checkpoint"):
        survey(tmp_path)


def test_awkward_tensors_give_numbers_or_a_reason(tmp_path):
    path = saved(
        tmp_path,
        zeros=np.zeros(5),
        scalar=np.array(0.1),
        empty=np.zeros((0, 3)),
        ids=np.arange(4),
        huge=np.array([1e300, -1e300]),
        tiny=np.array([1e-44, 3e-45], np.float32),
        top=np.array([-np.finfo(np.float32).max, 1], np.float32),
        masked=np.array([1, -np.inf, np.nan, 2] * 10_000, np.float16),
    )
    result = survey(path)
    assert sorted(tensor.name for tensor in result.skipped) == ["empty", "ids"]
    assert result.tensors["masked"].not_finite == 20_000
    assert result.tensors["masked"].largest == 2
    assert result.tensors["huge"].losses["BF16"].overflow == 1
    assert result.tensors["top"].losses["int4, groups of 128"].refused
    for found in result.tensors.values():
        assert all(loss.refused or 0 <= loss.error <= 1 for loss in found.losses.values())
    for shown in (repr(result), result._repr_html_()):
        assert "scale overflows" in shown and "ids (I64)" in shown and "nan" not in shown


def test_only_one_tensor_is_in_memory_at_a_time(tmp_path):
    x = wide_range((250, 1000))
    path = saved(tmp_path, **{f"t{i}": x for i in range(10)})
    tracemalloc.start()
    survey(path, ["E4M3", "int8"])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 5 * x.nbytes


def test_a_name_from_the_file_stays_text(tmp_path):
    result = survey(saved(tmp_path, **{"<img src=x>\x1b[2J": np.array([0.1])}))
    assert "<img" not in result._repr_html_()
    assert "\x1b" not in repr(result)


def test_a_schemes_worst_tensor_is_a_matrix():
    tensors = {"bias": np.array([500, 1.9, 1.9]), "matrix": np.array([[1.0, 0.001]] * 3)}
    rows = survey_text(survey(tensors, ["E4M3", "int8"]), each_tensor=False).splitlines()[6:8]
    assert ["bias" in rows[0], "matrix" in rows[1]] == [True, True]


def test_the_legend_explains_only_what_is_shown():
    assert "E4M3" not in repr(survey(np.ones(3), "FP16, int8"))
    assert "E5M2" not in repr(survey(np.ones(3), "E4M3,FP8"))
    assert "no scale" in repr(survey(np.ones(3), "E5M2"))


def test_a_format_may_be_given_as_an_object_or_by_another_name():
    result = survey(np.array([0.1, 3.0]), ["torch.bfloat16", fl.NVFP4])
    assert result.total(fl.BF16) == result.total("bfloat16") == result.total("BF16")
    assert result.total(fl.NVFP4) == result.total("nvfp4") != result.total("BF16")


def test_a_preset_is_not_offered_to_a_survey():
    with pytest.raises(fl.errors.InputError, match="hub id with its owner"):
        survey("Llama-3-8B")


def test_a_share_is_never_rounded_to_none_or_all():
    shown = [percent(share) for share in (0, 1e-9, 0.0123, 1 - 1e-9, 1)]
    assert shown == ["0", "<0.001%", "1.23%", ">99.9%", "100%"]


def test_the_command(tmp_path, capsys):
    path = str(saved(tmp_path, first=np.array([1.0, 1e5]), second=np.array([1e-9, 1, 1, 1])))
    assert main(["survey", path, "--formats", "fp16, q4_0"]) == 0
    rows = [line.split()[:3] for line in capsys.readouterr().out.splitlines() if "FP16" in line]
    *rows, worst = rows
    assert rows == [["FP16", "50%", "0"], ["FP16", "0", "25%"], ["FP16", "16.7%", "16.7%"]]
    assert worst == ["FP16", "first", "50%"]
    assert main(["survey", path, "--only", "sec", "--summary"]) == 0
    assert "1 tensor, 4 values" in capsys.readouterr().out
    assert main(["survey", path, "--only", "sec", "--only", "fir", "--summary"]) == 0
    assert "2 tensors, 6 values" in capsys.readouterr().out
    assert list(fl.survey(path, only=["sec", "f.rst"]).tensors) == ["second"]
    (tmp_path / "empty").mkdir()
    for args, cause in [
        ([path, "--formats", "fp7"], "cannot survey with 'fp7'"),
        ([path, "--only", "third"], "'third'"),
        ([str(tmp_path / "empty")], "has no model.safetensors"),
        ([path + "x"], "there is no file"),
    ]:
        assert main(["survey", *args]) == 1
        assert cause in capsys.readouterr().err
