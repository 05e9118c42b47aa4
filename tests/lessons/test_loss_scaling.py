import math
import re

import numpy as np
import pytest

import floatlab as fl
from floatlab.scaling.loss import DynamicScaler
from floatlab.training import first_gradients, network, train
from floatlab.training.adam import Adam
from floatlab.views.text import power
from lesson_kit import LessonTests


def scaler_figures(explorer, **settings):
    """The skipped updates that the scaler's explorer draws, and the scale over time."""
    _, scales, skipped = explorer.set(**settings).chart.panels[0].marks
    return skipped.x, scales.y


class TestLossScaling(LessonTests):
    name = "05_loss_scaling"
    keeps_marks_in_view = True

    def test_fp16_learns_nothing_until_it_is_scaled(self, lesson):
        assert lesson["fp16"].final_loss == pytest.approx(1, abs=0.01)
        assert max(lesson[run].final_loss for run in ("fp32", "scaled", "dynamic")) < 0.5
        assert 0 < lesson["dynamic"].skipped.sum() < 20
        lesson.says("end below 0.5", f"only {len(lesson['dynamic'].losses)} training steps")

    def test_the_network(self, lesson):
        inputs, *_, outputs = network.WIDTHS
        lesson.says(f"{len(network.WIDTHS) - 1} layers", f"{outputs} numbers from {inputs}")
        lesson.says(f"{network.BATCH} examples and {outputs} outputs")
        shrinks = (lesson["typical"][-1] / lesson["typical"][0]) ** (1 / 8)
        lesson.says(f"about {shrinks:.0f} times in every layer")

    def test_the_early_layers_are_cut_off(self, lesson):
        zeros = lesson["fp16"].zero_gradients
        assert (zeros[:, :3] == 1).all()
        assert zeros[:, 3].min() > 0.97
        assert lesson["fp32"].zero_gradients.max() < 0.01

    def test_where_the_threshold_falls(self, lesson):
        threshold = fl.FP16.smallest_subnormal / 2
        assert lesson["typical"][3] < threshold < lesson["typical"][4]
        lesson.says(f"about {threshold / 1e-8:.0f} × 10⁻⁸, falls between layers 5 and 4")

    def test_adam_moves_on_a_tiny_gradient(self):
        update = Adam(2, 1.0).update(np.array([1e-8, 0], np.float32))
        assert update == pytest.approx([-0.5, 0], abs=1e-3)

    def test_scaling_by_hand(self, lesson):
        tiniest = fl.FP16.smallest_subnormal
        assert not fl.round_to(lesson["tiny"], fl.FP16).any()
        lesson.says(f"{1.024e-5 / tiniest:.1f} times", f"{lesson['stored'][0] / tiniest:g} times")
        lesson.says(f"{lesson['stored'][0] / 1024 / 1e-8:.4f} × 10⁻⁸")
        assert lesson["stored"][1] == 2 * lesson["stored"][0]
        assert 4096e-8 < fl.FP16.smallest_normal < 8192e-8
        assert f"1024: {lesson['x']} comes back as {lesson['x']}\n" in lesson.printed
        assert lesson["back"] != lesson["x"]
        assert lesson["through_the_layers"](2e-3) == 0 < lesson["through_the_layers"](2e-3 * 4096)

    def test_unscaling_in_fp16_loses_the_gradient(self, lesson):
        assert lesson["carried"] / 4096 == 0 < lesson["carried"].astype(np.float32) / 4096

    def test_the_pytorch_recipe_unscales_before_it_clips(self, lesson):
        torch = pytest.importorskip("torch")
        (recipe,) = re.findall(r"(?s)```python\n(.*?)```", "\n".join(lesson.texts))
        model = torch.nn.Linear(2, 1, bias=False)
        torch.nn.init.zeros_(model.weight)
        names = {
            "torch": torch,
            "model": model,
            "optimizer": torch.optim.SGD(model.parameters(), lr=1),
            "scaler": torch.amp.GradScaler("cpu", init_scale=1024),
            "loss_function": lambda outputs, _: outputs.float().sum(),
            "inputs": torch.tensor([[6.0, 8.0]]),  # and so is the gradient
            "targets": None,
        }
        exec(recipe.replace("cuda", "cpu"), names)
        lesson.says("becomes ({:.1f}, {:.1f})".format(*(-model.weight[0]).tolist()))

    def test_the_histograms(self, lesson):
        gradients = first_gradients()
        sizes = np.abs(np.concatenate([gradients.parameters, *map(np.ravel, gradients.outputs)]))
        zero = np.mean(fl.round_to(sizes, fl.FP16) == 0)
        assert f"{zero:.2%}" in lesson.explorers[1].set(exponent=0, flush=False).words
        safe = math.floor(math.log2(65520 / sizes.max()))
        lesson.says(f"About {zero:.0%} are zero", f"safe scale is {power(safe)}")
        assert lesson["typical"][0] * 2**safe < fl.FP16.smallest_normal
        binades = fl.FP16.max_exponent - fl.FP16.min_exponent + 1
        assert sizes.max() / lesson["typical"][0] > 2**binades
        lesson.says(f"{binades} binades")

    def test_static_scales(self, lesson):
        assert lesson["too_large"].skipped.all()
        assert lesson["too_large"].zero_gradients[0].max() < 0.001
        assert 0.07 < np.mean(np.abs(first_gradients().parameters) * 2**24 >= 65520) < 0.13
        first_layer = lesson["scaled"].zero_gradients[:, 0]
        assert 0.25 < first_layer[0] < 0.4
        assert first_layer[200] < 0.01

    def test_the_scalers_rules(self, lesson):
        default = DynamicScaler()
        lesson.says(f"Start at {default.scale:g}", f"After {default.growth_interval} good training")
        assert "overflow  scale 512" in lesson.printed
        assert "scale 2048" not in lesson.printed
        lesson.says(f"17 overflows in a row, the scale is {lesson['scaler'].scale}")

    def test_the_scaler_over_time(self, lesson):
        explorer = lesson.explorers[2]
        assert 0.45 < len(scaler_figures(explorer, start=16, interval=1)[0]) / 800 < 0.55
        assert len(scaler_figures(explorer, start=16, interval=2000)[0]) < 3
        skipped, _ = scaler_figures(explorer, start=32, interval=2000)
        assert 10 <= np.count_nonzero(skipped < 30) <= 14
        assert scaler_figures(explorer, start=0, interval=2000)[1].max() == 1

    def test_a_shallow_network_does_not_mind(self, monkeypatch):
        for module in ("network", "loop"):
            monkeypatch.setattr(f"floatlab.training.{module}.WIDTHS", (4, 32, 32, 16))
        assert train(fl.FP16, steps=150, progress=False).final_loss < 0.3
