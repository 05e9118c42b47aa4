import pytest

import floatlab as fl
from floatlab.checks.catalogue import find
from floatlab.cli import main
from floatlab.explorers.model_size import BATCHES, ON_AN_H100, step_limit
from floatlab.memory import CONFIGS, DEVICES, GB, MIXES, MODELS, GiB, Setup, budget, weight_bytes
from floatlab.memory.costs import TRAINING_STATE, kv_bytes, training_bytes
from lesson_kit import LessonTests

LLAMA = MODELS["Llama-3-8B"]
INT4 = fl.int_scheme(4, 128)


def users(name, precision, device, context, cache=fl.FP16):
    setup = Setup(DEVICES[device], context, kv_format=cache)
    return budget(MODELS[name], precision, setup).largest_batch


class TestModelSize(LessonTests):
    name = "09_model_size"

    def test_the_puzzle(self, lesson):
        few, many = (users(name, fl.BF16, "RTX 4090", 4096) for name in ("Llama-2-7B", LLAMA.name))
        lesson.says(f"serve {few} of them", f"room for {many}.")
        lesson.says(f"fits up to {many} and Llama-2-7B up to {few}")
        assert f", {few} users" in lesson.printed and f", {many} users" in lesson.printed
        assert lesson["llama_2"] == kv_bytes(MODELS["Llama-2-7B"], 1) == 4 * kv_bytes(LLAMA, 1)
        assert lesson["llama_3"] == kv_bytes(LLAMA, 1)

    def test_weights_alone(self, lesson):
        lesson.says(f"{70 * 2} GB at 16 bits, 70 GB at 8, and {70 * 4.25 / 8:.0f} GB at 4.25")
        offered = lesson.explorers[0].controls["billions"].values
        most = max(size for size in offered if size * GB * 4.25 / 8 <= 24 * GiB)
        lesson.says(f"holds {most} billion", f"{GiB / GB - 1:.1%} more")
        lesson.says(f"T4 shows as {DEVICES['T4'].memory / GiB:g} GiB")
        assert fl.int_scheme(4, 64).bits_per_weight([64]) == 4.25

    def test_counting(self, lesson):
        smol, layer = lesson["smol"], lesson["attention"] + lesson["mlp"] + lesson["norms"]
        assert lesson["attention"] / layer == pytest.approx(1 / 4, abs=0.001)
        assert 30 * layer + 576 + 49152 * 576 == smol.parameters == max(lesson["ends"]) / 2
        size, table = weight_bytes(smol, INT4), smol.parts[0].parameters
        lesson.says(f"{smol.parameters * 2e-6:.0f} MB in BF16", f"{smol.parameters * 5e-7:.0f} MB.")
        lesson.says(f"{size / 1e6:.0f} MB, or {8 * size / smol.parameters:.1f} bits")
        lesson.says(f"embedding is {table / smol.parameters:.0%}")
        lesson.says(f"cost {INT4.bits_per_weight([128])} bits")
        assert 2 * table / size == pytest.approx(0.5, abs=0.01)

    def test_the_large_model(self, lesson):
        fp8, int4 = (users("Llama-3-70B", each, "H100", 8192) for each in (fl.fp8_scheme(), INT4))
        lesson.says(f"room for {fp8} user in E4M3 and for {int4} in int4")
        lesson.says(f"{users('Llama-3-70B', INT4, 'H100', 8192, fl.E4M3)} users fit")
        large = MODELS["Llama-3-70B"]
        assert kv_bytes(large, 8192, int4) == pytest.approx(weight_bytes(large, INT4), rel=0.15)

    def test_the_h100_has_one_size(self, lesson):
        size = f"{DEVICES['H100'].memory / GiB:.1f} GiB"
        lesson.says(f"H100 as {size}", f"H100 ({size})", f"with its {size}")
        assert f"H100, {size}" in [m.label for m in lesson.explorers[0].chart.panels[0].marks]

    def test_the_sliding_window(self, lesson):
        mistral = MODELS["Mistral-7B"]
        full, windowed = (f"{kv_bytes(model, 32768, 8) / GB:.3g} GB" for model in (LLAMA, mistral))
        lesson.says(
            f"gives {full}", f"only {windowed}", f"only {mistral.attention.window:,} tokens"
        )
        assert kv_bytes(mistral, 4096) == kv_bytes(LLAMA, 4096)
        explorer = lesson.explorers[1]
        words = explorer.set(model="Mistral-7B", context=32768, batch=8).words
        assert f"KV cache {windowed}" in words and "sliding window" in words
        assert "window" not in explorer.set(context=4096).words
        assert "window" not in explorer.set(model="Llama-3-8B", context=32768).words

    def test_one_token(self, lesson):
        reading, arithmetic = lesson["reading"], lesson["arithmetic"]
        assert lesson["bandwidth"] == DEVICES["H100"].bandwidth
        assert lesson["operations_per_second"] == ON_AN_H100["BF16"][1]
        lesson.says(f"factor of about {round(reading / arithmetic, -2):.0f}")
        lesson.says(f"{1000 * reading:.2g} ms, and the arithmetic takes {1000 * arithmetic:.2g} ms")

    def test_ten_users(self, lesson):
        lesson.says(f"computes for {10 * 1000 * lesson['arithmetic']:.2g} ms")

    def test_batches(self, lesson):
        def gain(name, context, batch):
            ours, plain = (step_limit(LLAMA, each, context, batch)[0] for each in (name, "BF16"))
            return ours / plain

        assert round(gain("int4", 128, 1)) == 3
        assert (gain("int4", 128, 1024), gain("FP8", 128, 1024)) == (1, 2)
        first = {
            name: next(n for n in BATCHES if step_limit(LLAMA, name, 128, n)[1] == "arithmetic")
            for name in ON_AN_H100
        }
        assert first["int4"] < min(first["BF16"], first["FP8"])
        lesson.says(f"at a batch of {first['int4']}", f"only {gain('int4', 8192, 32):.1f} times")
        lesson.says(f"reads {kv_bytes(LLAMA, 8192, 32) / GB:.0f} GB of cache")

    def test_training(self, lesson):
        wide = sum(size for size in TRAINING_STATE.values() if size == 4)
        lesson.says(f"needs {training_bytes(LLAMA) / GB:.0f} GB")
        lesson.says(f"{wide} of those {sum(TRAINING_STATE.values())} bytes")

    def test_llama_cpps_recipes(self, lesson):
        q4_0, int4 = (weight_bytes(LLAMA, each) / GB for each in (MIXES["Q4_0"], INT4))
        lesson.says(f"is {q4_0:.2f} GB in Q4_0, at {fl.Q4_0.bits_per_weight([32])} bits")
        lesson.says(f"{int4:.2f} GB in our int4")
        words = lesson.explorers[1].set(model="Llama-3-8B", precision="Q4_0").words
        assert "matrices 3.93 GB; embeddings, norms 728 MB" in words

    def test_the_command_runs(self, lesson):
        command = "size Llama-3-70B --device H100 --context 8k --batch 4"
        lesson.says(f"floatlab {command}")
        assert main(command.split()) == 0


def test_the_examples_in_the_assignment():
    toy = dict(zip(CONFIGS["Llama-3-8B"], ("llama", 10, 4, 1, 6, 2, 2, 99, False), strict=True))
    for name, given, shown in [
        ("weight_gb", (7 * 10**9, 16), 14),
        ("training_bytes", (100, 10), 340),
        ("count_parameters", (toy,), 228),
        ("kv_cache_bytes", (toy | {"num_key_value_heads": 1}, 10, 3, 16), 240),
        ("longest_context", (CONFIGS["Llama-3-8B"], 16 * 10**9, 24, 1), 59278),
        ("seconds_per_step", (10, 20, 5, 4, 10, 100), 4),
        ("largest_batch", (8, 16, 4, 56, 1024, 4096, 2), 10),
    ]:
        assert find(name)[1].reference(*given) == shown
