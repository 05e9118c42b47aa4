import math

import pytest

import floatlab as fl
from assignment_kit import notebook
from lesson_kit import LessonTests
from shell_kit import code_cells

torch = pytest.importorskip("torch")
nn = torch.nn

pytestmark = pytest.mark.slow


class TestPyTorch(LessonTests):
    name = "13_pytorch"
    keeps_marks_in_view = True

    def test_the_site_can_draw_every_frame_beforehand(self, lesson):
        assert all(explorer.states() for explorer in lesson.explorers)

    def test_the_puzzle(self, lesson):
        assert lesson.printed.startswith(
            "weight torch.float32   loss torch.float32   gradient torch.float32\n"
            "layer 1's largest gradient: 0.0\n"
        )
        explorer = lesson.explorers[0]
        assert "no gradient at all: 3 of 9" in explorer.words
        lesson.says("three dead layers")
        for dtype in ("off", "BF16"):
            assert "no gradient at all: 0 of 9" in explorer.set(dtype=dtype).words
        words = explorer.set(dtype="FP16", exponent=24).words
        assert "at all: 0 of 9" in words and "NaN: 0" not in words and "is torch.float32." in words

    def test_dtypes(self, lesson):
        e4m3, e5m2, x = torch.float8_e4m3fn, torch.float8_e5m2, torch.tensor([300.0, 1e5])
        assert (x.to(e4m3).tolist(), x.to(e5m2).tolist()) == ([288, 448], [320, math.inf])
        lesson.says("288 in E4M3, and 320 in E5M2")
        lesson.says(f"ends at {torch.finfo(e4m3).max:g}, and E5M2 at {torch.finfo(e5m2).max:g}")
        info = torch.finfo(torch.float16)
        assert (info.tiny, info.min, info.eps) == (fl.FP16.smallest_normal, -65504, fl.FP16.eps)
        with pytest.raises(RuntimeError):
            x.to(e4m3) + x.to(e4m3)

    def test_the_lists_on_a_cpu(self, lesson):
        assert (torch.half, torch.half, torch.float, torch.float) in [
            result for result in lesson.results.values() if isinstance(result, tuple)
        ]
        wide, narrow, functional = torch.ones(2, 2), torch.ones(2, 2).half(), nn.functional
        with torch.autocast("cpu", torch.float16):
            down = [wide @ wide, functional.conv1d(wide, wide[..., None])]
            up = [functional.mse_loss(narrow, narrow), functional.cross_entropy(narrow, narrow)]
            for x in (wide, narrow):
                alone = [x + x, x.sigmoid(), x.relu(), *widened_on_a_gpu(x)]
                assert {each.dtype for each in alone} == {x.dtype}
        assert [each.dtype for each in down + up] == [torch.half] * 2 + [torch.float] * 2

    def test_the_lists_on_a_gpu(self):
        """Tensors with no values go through the real CUDA autocast, and need no GPU."""
        with torch._subclasses.FakeTensorMode():
            x = torch.empty(2, 2, dtype=torch.half, device="cuda")
            torch.set_autocast_enabled("cuda", True)
            try:
                assert {each.dtype for each in widened_on_a_gpu(x)} == {torch.float}
            finally:
                torch.set_autocast_enabled("cuda", False)

    def test_one_block_keeps_its_first_copies(self):
        layer, x = nn.Linear(1, 1), torch.ones(1)
        with torch.autocast("cpu", torch.float16):
            before = layer(x)
            before.backward()
            torch.optim.SGD(layer.parameters(), lr=1).step()
            assert layer(x) == before
        assert layer(x) < before - 1

    def test_the_runs(self, lesson):
        ends = {name: losses[-1] for name, losses in lesson["runs"].items()}
        lesson.says(f"stays at a loss of {ends.pop('FP16'):.2f}", "other three get below 0.7")
        assert len(ends) == 3 and max(ends.values()) < 0.7

    def test_clipping_and_accumulation(self, lesson):
        assert lesson["scaled_norm"] / lesson["true_norm"] == pytest.approx(65536)
        assert lesson["true_norm"] < 1 and lesson["scaled_norm"] > 2000
        lesson.says(f"It is {lesson['ratio']:.3g} times too large")

    def test_hooks_and_surveys(self, lesson):
        explorer = lesson.explorers[1]
        assert "is in “down”. The first NaN is in “norm”" in explorer.set(size=16).words
        assert "Every output is finite" in explorer.set(size=256, dtype="BF16").words
        assert not any(each._forward_hooks for each in lesson["loud"].modules())
        down = lesson["outputs"](torch.float32, 16)["down"]
        assert 0.4 < down.half().isinf().float().mean() < 0.6
        dead = [not each.half().any() for each in lesson["gradients"](torch.float32, 1).values()]
        assert dead == [True] + [False] * 8

    def test_tolerances(self, lesson):
        def failing(name, rtol, atol):
            close = torch.isclose(lesson[name].double(), lesson["expected"], rtol, atol)
            return 1 - close.double().mean()

        assert f"up to {1e-5} allowed" in lesson.printed and "up to 0.001 allowed" in lesson.printed
        assert failing("correct", 0.01, 1e-5) > 0 == failing("correct", 0.1, 1e-5)
        assert failing("correct", 1e-3, 0.01) > 0 == failing("correct", 1e-3, 0.03)
        assert failing("buggy", 1e-3, 0.03) > 0.9 and failing("buggy", 1e-3, 10) == 0
        assert lesson["expected"].std() == pytest.approx(16, rel=0.1)
        lesson.says(f"gives our {2 * fl.FP16.eps * 16:.2f}", f"good to {fl.FP16.eps / 2:.2%}")
        count = round(256 * failing("correct", 1e-3, 1e-5).item())
        assert f"elements: {count} / 256" in lesson.printed
        assert f"correct product fails, on {count} of" in lesson.explorers[2].words
        words = lesson.explorers[2].set(atol=0.03).words
        count = round(256 * failing("buggy", 1e-3, 0.03).item())
        assert f"correct product passes. The buggy product fails, on {count} of" in words


def widened_on_a_gpu(x):
    return [x.softmax(-1), nn.functional.layer_norm(x, (2,)), x.sum(), x.exp()]


def test_the_examples_in_the_tasks():
    names = {}
    for cell in code_cells(notebook("solutions", "13_pytorch")):
        if cell.role != "test":
            exec(cell.source, names)
    gain, x = names["Gain"], torch.tensor([-1, 3]).half()
    assert names["count_lost"](torch.tensor([1e-8, 1e-6, 1.0, 1e5]), torch.float16) == (1, 1)
    q, scale = names["to_fp8"](torch.tensor([7, 1, -0.5]), torch.float8_e4m3fn)
    assert (q.tolist(), scale) == ([448, 64, -32], 1 / 64)
    model, batch = names["TinyModel"]([1.0, 2.0]), (torch.eye(2), torch.tensor([[4.0], [-2.0]]))
    tools = torch.optim.SGD(model.parameters(), 0.125), torch.amp.GradScaler("cpu", 1024)
    assert names["train_step"](model, *tools, *batch, 1) == 12.5
    assert [each.item() for each in model.parameters()] == pytest.approx([1.075, 1.9])
    model = nn.Sequential(gain(2), gain(300), gain(0.5))
    assert names["first_bad_layer"](model, torch.tensor([1, 256]).half()) == "1"
    model = nn.Sequential(gain(-4), nn.ReLU(inplace=True))
    assert names["output_peaks"](model, x) == {"0": 12, "1": 4}
    assert names["gradient_peaks"](nn.Sequential(gain(2), gain(-3)), x, 4) == {"0": 3, "1": 1}
