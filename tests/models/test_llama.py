import json
import runpy
from pathlib import Path

import numpy as np
import pytest

import floatlab as fl
from floatlab.memory import MODELS, weight_bytes
from floatlab.models import measures, pretrained, sample
from floatlab.models.pretrained import load
from floatlab.models.tensors import list_tensors


def their_output(folder, tokens):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    model = transformers.LlamaForCausalLM.from_pretrained(folder, dtype=torch.float32)
    with torch.no_grad():
        return model(torch.tensor([tokens]), labels=torch.tensor([tokens]))


def test_smollm2_agrees_with_transformers(smollm2):
    tokens = smollm2.encode(sample.text())[:48]
    theirs = their_output(smollm2.folder, tokens)
    ours = smollm2.network.logits(tokens)
    np.testing.assert_allclose(ours, theirs.logits[0], rtol=0, atol=1e-3)
    assert measures.perplexity(ours, tokens) == pytest.approx(theirs.loss.exp().item(), rel=1e-4)


def test_an_untied_model_with_its_own_head_size_agrees_with_transformers(tiny):
    tokens = np.random.default_rng(1).integers(26, size=171).tolist()
    theirs, model = their_output(tiny, tokens), load(tiny)
    np.testing.assert_allclose(model.network.logits(tokens), theirs.logits[0], rtol=0, atol=1e-4)
    assert model.perplexity(tokens) == pytest.approx(theirs.loss.exp().item(), rel=1e-5)


def test_the_real_file_has_the_predicted_size(smollm2):
    tensors = list_tensors(smollm2.folder / "model.safetensors").values()
    assert sum(t.nbytes for t in tensors) == weight_bytes(MODELS["SmolLM2-135M"], fl.BF16)


def test_the_script_cuts_the_shipped_sample(smollm2, tmp_path):
    script = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "cut_sample.py"))
    script["cut"](smollm2, tmp_path)
    for shipped in (sample.CONFIG, sample.HEADER):
        assert (tmp_path / shipped.name).read_bytes() == shipped.read_bytes()
    fresh, shipped = list_tensors(tmp_path / sample.PATH.name), list_tensors(sample.PATH)
    assert fresh.keys() == shipped.keys()
    for name, tensor in shipped.items():
        # Another BLAS adds in another order, which can move an activation by one BF16 step.
        slack = {"rtol": 0} if name.endswith("weight") else {"rtol": 2**-7, "atol": 1e-3}
        np.testing.assert_allclose(fresh[name].read(), tensor.read(), **slack)


def test_writing_with_the_cache_equals_starting_again_for_each_token(tiny):
    network, tokens = load(tiny).network, [3, 1, 4]
    for _ in range(12):
        tokens.append(int(network.logits(tokens)[-1].argmax()))
    assert len(set(tokens[3:])) > 2
    assert network.continuation(tokens[:3], 12) == tokens[3:]


def test_a_long_text_can_follow_what_is_in_the_cache(tiny):
    network, cache, unwatched = load(tiny).network, {}, {}.__setitem__
    x = np.random.default_rng(0).standard_normal((130, 32), np.float32)
    in_two = [network.layer(part, 0, cache, unwatched) for part in (x[:9], x[9:])]
    np.testing.assert_allclose(np.vstack(in_two), network.layer(x, 0, {}, unwatched), atol=1e-4)


def test_a_long_text_is_scored_in_windows_and_each_token_once(tiny, monkeypatch):
    model, tokens = load(tiny), list(range(12))
    first, second = model.perplexity(tokens[:9]), model.perplexity(tokens[8:])
    monkeypatch.setattr(pretrained, "WINDOW", 8)
    assert model.perplexity(tokens) == pytest.approx((first**8 * second**3) ** (1 / 11))


def test_a_changed_version_leaves_the_original_alone(tiny):
    model = load(tiny)
    before = model.write("a b c")
    assert len(model.matrices) == 14
    assert model.with_weights({n: -w for n, w in model.matrices.items()}).write("a b c") != before
    assert model.write("a b c") == before


def test_what_cannot_be_run_is_named(tiny):
    model = load(tiny)
    with pytest.raises(ValueError, match="at least two tokens"):
        model.perplexity([1])
    with pytest.raises(ValueError, match="needs a prompt"):
        model.write("")
    with pytest.raises(ValueError, match="no weights called 'q'"):
        model.with_weights({"q": np.zeros(1)})
    with pytest.raises(ValueError, match="there is no folder"):
        load(tiny / "missing")
    (tiny / "tokenizer.json").write_text("{")
    with pytest.raises(ValueError, match=r"tokenizer\.json is damaged"):
        load(tiny)
    (tiny / "tokenizer.json").unlink()
    with pytest.raises(ValueError, match=r"has no tokenizer\.json"):
        load(tiny)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"model_type": "qwen2"}, "model_type is 'qwen2'"),
        ({"rope_scaling": {"rope_type": "llama3"}}, "rope_scaling"),
        ({"rope_parameters": {"rope_type": "yarn"}}, "rope_type is 'yarn'"),
        ({"num_hidden_layers": 3}, "not the ones"),
        ({"hidden_size": 10**7}, "too large"),
    ],
)
def test_a_model_that_would_give_wrong_logits_is_refused(tiny, change, cause):
    config = tiny / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(ValueError, match=cause):
        load(tiny)
