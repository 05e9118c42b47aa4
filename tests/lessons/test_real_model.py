import json
import re
from pathlib import Path

import numpy as np
import pytest

import floatlab as fl
from floatlab.checks.catalogue import find
from floatlab.explorers.real_model import ALPHAS, draw_frontier, protected_errors
from floatlab.models import recorded, sample
from floatlab.models.measures import output_error
from floatlab.models.survey import survey
from floatlab.views.chart import Line
from floatlab.views.real_model import stream_peaks
from hub_mock import dead_port, run_python
from lesson_kit import ROOT, LessonTests, run_lesson

INT4 = ["int4, per tensor", "int4, per channel", "int4, groups of 128", "int4, groups of 32"]
NUMBER = re.compile(r"\d[\d,.]*")


def numbers(text):
    return [float(number.replace(",", "")) for number in NUMBER.findall(text)]


class TestRealModel(LessonTests):
    name = "12_real_model"

    @pytest.fixture
    def online(self):
        lesson = run_lesson(self.name)
        if lesson["model"] is None:
            pytest.skip(lesson.printed.splitlines()[0])
        return lesson

    def test_the_browser(self, lesson):
        found = survey(sample.PATH, ["E4M3", "FP8"]).tensors
        too_large = {name for name, each in found.items() if each.losses["E4M3"].overflow}
        assert too_large == {"residual", "down_proj.input"}
        scaled = found["residual"].losses["E4M3, per tensor"]
        lesson.says(f"{scaled.underflow:.1%} of `residual`")
        assert scaled.error < 0.01
        lesson.says(
            f"errors of about {found['q_proj.weight'].losses['E4M3, per tensor'].error:.0%}"
        )

    def test_errors_of_the_weights_do_not_cancel(self):
        for name in ("q_proj", "k_proj", "v_proj"):
            x, w = sample.activations(name), sample.weights(name)
            assert 0.01 < output_error(x, w, fl.quantize(w, fl.fp8_scheme()).dequantize()) < 0.06

    def test_the_layer_shows_its_seven_matrices(self, lesson):
        assert len(re.findall(r'linear\(.*?_proj"\)', lesson.printed)) == 7

    def test_scaling_by_hand(self, lesson):
        for s in (1, 4):
            rounded = round(0.14 * s, 1)
            row = (s, 0.14 * s, rounded, 100 / s, rounded * 100 / s)
            lesson.says(" | ".join(f"{each:g}" for each in row))

    def test_the_download(self, online):
        model = online["model"]
        files = [model.folder / n for n in ("config.json", "tokenizer.json", "model.safetensors")]
        sizes = [file.stat().st_size for file in files]
        online.says(f"downloads {sum(sizes) / 1e6:.0f} MB")
        online.says(f"header of {(sizes[-1] - online['results']['BF16'].nbytes) / 1000:.0f} kB")
        online.says(f"its {model.network.layers} layers", f"{model.tokenizer.get_vocab_size():,}")
        online.says(f"all {sum(w.size for w in model.matrices.values()) / 1e6:.0f} million")
        online.says(f"the {len(model.matrices)} matrices")
        assert max(np.abs(w).max() for w in model.matrices.values()) < 10

    def test_perplexity(self, online):
        online.says(f"{online['baseline']:.0f}-sided die", f"cube root of {2 * 4 * 64}, which is 8")
        assert "day   1 in 1.6" in online.printed

    def test_the_massive_activation(self, online):
        seen = online["model"].activations(online["tokens"][:64])
        stream = [np.abs(seen[f"layers.{layer}.residual"]) for layer in range(30)]
        massive = [layer for layer, x in enumerate(stream) if x[0].max() > 10_000]
        online.says(f"appears in layer {massive[0]}", f"cancelled in layer {massive[-1] + 1}")
        online.says(f"median magnitude is {np.median(stream[11]):.1f}.")
        online.says(f"about {round(float(stream[11].max()), -3):,.0f}")
        assert stream[27].max() == pytest.approx(stream[11].max(), rel=0.02)

    def test_the_opening_pair(self, online):
        good, bad = online["results"]["NF4"], online["results"][INT4[0]]
        for result, words in ((good, 4), (bad, 7)):
            start = " ".join(result.wrote.split()[:words])
            online.says(f"| {result.nbytes / 1e6:.0f} MB | {start} |")
        online.says(f"{(good.nbytes - bad.nbytes) / 1e6:.1f} MB between them")
        assert online["results"][INT4[3]].perplexity == pytest.approx(good.perplexity, rel=0.02)
        assert 1e6 < bad.perplexity < 1e8
        some = list(online["model"].matrices.values())[::10]
        zeroed = [fl.quantize(w, fl.int_scheme(4, "tensor")).codes == 0 for w in some]
        assert np.mean([each.mean() for each in zeroed]) > 0.5

    def test_the_frontier(self, online):
        results = online["results"]
        score = {name: f"{result.perplexity:.0f}" for name, result in results.items()}
        mb = {name: result.nbytes / 1e6 for name, result in results.items()}
        _, channel, wide, narrow = (score[name] for name in INT4)
        fp8 = "E4M3, per tensor"
        online.says(f"E4M3 stays at {score[fp8]}", f"millions to {channel}, {wide} and {narrow}")
        online.says(f"Below {mb[fp8]:.0f} MB", f"NF4, at {mb['NF4']:.1f} MB")
        online.says(f"rises from {score[fp8]} to {score['NF4']}", f"through {wide} and {channel}")
        online.says(f"under {int(min(mb.values()))} MB", f"is {49152 * 576 * 2e-6:.0f} MB")
        assert sum(abs(size - mb["Q4_0"]) < 0.01 for size in mb.values()) == 4

    def test_the_budgets_in_the_answer_are_the_explorers(self, lesson):
        results = recorded.results()
        for budget, name in ((162, "NF4"), (117, "NF4"), (116, "MXFP4")):
            assert f">{name}<" in draw_frontier(results, budget)[1]
        lesson.says("budget of 117 MB", f"MXFP4, with {results['MXFP4'].perplexity:.1f}")
        assert 1.17 < results["NF4"].perplexity / results["BF16"].perplexity < 1.2
        lesson.says("nearly a fifth")

    def test_which_scales_can_be_built_into_the_stage_before(self, online):
        def scales(part):
            return np.abs(online["heard"][f"layers.11.{part}_proj"]).mean(axis=0) ** 0.5

        for first, second in (("q", "k"), ("q", "v")):
            assert np.array_equal(scales(f"self_attn.{first}"), scales(f"self_attn.{second}"))
        assert np.array_equal(scales("mlp.gate"), scales("mlp.up"))
        rows = len(online["model"].matrices["layers.11.self_attn.v_proj"])
        online.says(f"{scales('self_attn.o').size} inputs come from only {rows} rows")
        sharing = scales("self_attn.o").reshape(3, 3, 64)  # KV head, head that shares it, place
        assert np.median(sharing.max(axis=1) / sharing.min(axis=1)) > 1.05

    def test_a_close_ranking_changes_with_the_text(self, online):
        story, bread = online["results"], online["rivals"]
        assert 1 < story["Q4_0"].perplexity - story[INT4[3]].perplexity < 2
        assert round(bread[INT4[3]] - bread["Q4_0"]) == 1

    def test_sensitivity(self, online):
        rise = {name: f"{share:.0%}" for name, share in online["rises"].items()}
        online.says(f"gate adds {rise['gate_proj']}", f"up adds {rise['up_proj']}")
        online.says(f"down adds {rise['down_proj']}", f"adds {rise[online['last']]} all by itself")
        assert rise["layers.15.mlp.down_proj"] == "0%"
        extra = fl.int_scheme(8, "channel").nbytes((576, 1536)) - online["harsh"].nbytes(
            (576, 1536)
        )
        online.says(f"extra {extra / 1e6:.2f} MB")
        online.says(f"from {online['results'][INT4[1]].perplexity:.1f} to {online['mixed']:.1f}")

    def test_protecting_loud_channels(self, lesson):
        of_weights, of_output = protected_errors("v_proj").T
        best = of_output.argmin()
        assert ALPHAS[best] in (0.4, 0.5)
        assert of_weights[best] > of_weights[0]
        lesson.says(f"from {of_output[0]:.0f}% to {of_output[best]:.0f}%")
        down = protected_errors("down_proj")[:, 1]
        assert down.min() > 0.98 * down[0]

    def test_activation_aware(self, online):
        online.says(f"From {online['results'][INT4[2]].perplexity:.0f} to {online['aware']:.0f},")

    def test_the_recording_is_what_the_lesson_computes(self, online):
        """If this fails, run scripts/record_real_model.py. CPUs differ in the last digits."""
        assert recorded.LABEL not in online.printed
        assert recorded.rises() == pytest.approx(online["rises"], abs=0.005)
        assert list(recorded.results()) == list(online["results"])
        for name, (nbytes, perplexity, wrote) in recorded.results().items():
            computed = online["results"][name]
            assert (nbytes, wrote[:12]) == (computed.nbytes, computed.wrote[:12])
            assert perplexity == pytest.approx(computed.perplexity, rel=0.01)
        for printed in json.loads(recorded.PATH.read_bytes())["printed"].values():
            shape = NUMBER.sub("@", printed)
            found = re.search(re.escape(shape).replace("@", NUMBER.pattern), online.printed)
            assert found, printed
            assert numbers(found[0]) == pytest.approx(numbers(printed), rel=0.01)

    def test_the_recorded_stream_gives_the_same_chart(self, online):
        seen = online["model"].activations(online["tokens"])
        charts = [stream_peaks(each) for each in (seen, recorded.stream())]
        computed, replayed = (
            np.array([mark.y for mark in chart.panels[0].marks if isinstance(mark, Line)])
            for chart in charts
        )
        assert replayed == pytest.approx(computed, rel=0.01)


def test_the_example_of_an_int8_layer():
    given = map(np.array, ([[254.0, 1]], [[63.5, 127]], [2.0, 1]))
    assert find("int8_layer")[1].reference(*given).tolist() == [[16256]]


def test_with_no_network_it_says_so_and_shows_the_recording(tmp_path):
    code = (
        f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r}); import lesson_kit\n"
        "lesson = lesson_kit.Lesson('12_real_model')\n"
        "print(len(lesson.explorers), lesson.printed, file=sys.__stderr__)"
    )
    with dead_port() as port:
        run = run_python(port, tmp_path, "-c", code)
    assert run.returncode == 0, run.stderr
    assert run.stderr.startswith("3 ")
    cells = json.loads((ROOT / "notebooks/12_real_model.ipynb").read_bytes())["cells"]
    replaying = [cell for cell in cells if re.search(r"recorded\.\w+\(", "".join(cell["source"]))]
    assert run.stderr.count(recorded.LABEL) == len(replaying) > 0
    assert "The model is not loaded: cannot reach the Hugging Face hub" in run.stderr


def test_the_example_of_dynamic_programming():
    cells = json.loads((ROOT / "exercises/12_real_model/12_real_model.ipynb").read_bytes())["cells"]
    (text,) = (text for cell in cells if "30 dice" in (text := "".join(cell["source"])))
    variables = {}
    exec(text.split("```python")[1].split("```")[0], variables)
    assert sum(variables["ways"].values()) == 6**30
    assert f"more than {len(variables['ways'])} entries" in text
