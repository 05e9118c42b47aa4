"""Assignment 13's mistakes are predictions in NumPy. Here each one is really made, in torch."""

import re

import pytest

from assignment_kit import checks_of, notebook
from floatlab.checks import CheckFailed
from floatlab.checks.catalogue import all_tasks
from floatlab.checks.exercise import Exercise
from shell_kit import code_cells

pytest.importorskip("torch")

CELLS = code_cells(notebook("solutions", "13_pytorch"))
SOLUTIONS = {cell.grade_id: cell.source for cell in CELLS}

CLIP = "nn.utils.clip_grad_norm_(model.parameters(), max_norm)"
UPDATE = {
    "no autocast": ("float16)", "float16, enabled=False)"),
    "clipping before unscaling": ("scaler.unscale_(optimizer)", ""),
    "autocast to BF16": (", dtype=torch.float16", ""),
    "each weight clipped by itself": (
        CLIP,
        "[nn.utils.clip_grad_norm_(p, max_norm) for p in model.parameters()]",
    ),
    "never clipped": ("parameters(), max_norm", "parameters(), 1e30"),
    "stepping on overflow": ("scaler.step(optimizer)", "optimizer.step()"),
    "the gradients never cleared": ("optimizer.zero_grad()", ""),
    "the scaler never updated": ("scaler.update()", ""),
}
LEFT = {"hooks left on the model": ("handle.remove()", "pass")}
LATE_NAME = {"one name for every hook": ("def hook_for(name)", "def hook_for(_)")}
LATE_NAME["one name for every hook"] += ("    handles =", "    name = layers[-1][0]\n    handles =")
INNER = {"the inner layers never hooked": ("_modules()", "_children()")}
BAD, PEAK = "not torch.isfinite(output).all()", "output.abs().max().item()"

# For each mistake, what to replace in the worked solution and with what, in turn.
CHANGES = {
    "count_lost": {
        "zeros counted as lost": (" & (x != 0)", ""),
        "subnormals counted as lost": ("stored == 0", "x.abs() < torch.finfo(dtype).tiny"),
        "looking for infinity": ("x.abs() > torch.finfo(dtype).max", "stored.isinf()"),
        "negative values missed": ("x.abs()", "x"),
    },
    "to_fp8": {
        "max for amax": (".abs()", ""),
        "448 typed in": ("torch.finfo(dtype).max", "448"),
        "the scale in the tensor's own dtype": ("x.float()", "x", ".item()", ""),
        "a scale of zero": (" if amax else 1.0", ""),
        "widened again": (".to(dtype)", ".to(dtype).float()"),
        "the multiplier returned": ("(dtype), scale", "(dtype), 1 / scale"),
    },
    "train_step": UPDATE
    | {
        "the scaled loss thrown away": ("scaler.scale(loss).", "scaler.scale(loss); loss."),
        "the scaled loss": ("scaler.scale(loss).", "(loss := scaler.scale(loss))."),
    },
    "train_epoch": UPDATE
    | {
        "a sum for a mean": (" / len(group)", ""),
        "cleared for every batch": ("scaler.scale(", "optimizer.zero_grad(); scaler.scale("),
        "unscaled for every batch": ("scaler.unscale_", "    scaler.unscale_"),
        "one autocast for the whole loop": ("def ", '@torch.autocast("cpu", torch.float16)\ndef '),
        "growth taken for a skip": ("< before", "!= before"),
        "the good updates counted": ("< before", ">= before"),
        "the short group dropped": ("len(batches),", "len(batches) - per_update + 1,"),
        "the short group made small": ("len(group)", "per_update"),
    },
    "first_bad_layer": LEFT
    | INNER
    | LATE_NAME
    | {
        "NaN missed": (BAD, "output.isinf().any()"),
        "infinity missed": (BAD, "output.isnan().any()"),
        "every value has to be bad": (".all()", ".any()"),
        "only one level down": ("_modules()", "_children()", "not list(each.children())", "True"),
        "the last bad layer": ("bad[0]", "bad[-1]"),
        "the order of the names": ("bad[0]", "min(bad)"),
        "outputs read too late": (
            *(BAD, "True", "append(name)", "append((name, output))"),
            *("return bad[0]", f"bad = [n for n, output in bad if {BAD}]; return bad[0]"),
        ),
    },
    "output_peaks": LEFT
    | INNER
    | LATE_NAME
    | {
        "max for amax": (".abs()", "", "name, 0", "name, -math.inf"),
        "no layer hooked": ("list(each.children())", "each.children()"),
        "only the last run": ("peaks.get(name, 0)", "0"),
        "outputs read too late": (
            *(f"max({PEAK}, peaks.get(name, 0))", "[*peaks.get(name, []), output]"),
            *("return peaks", "return {n: torch.stack(o).abs().max() for n, o in peaks.items()}"),
        ),
    },
    "within_rounding": {
        "relative to the answer": ("(a.abs() @ b.abs())", "(a @ b).abs()"),
        "FP16's eps for every dtype": ("result.dtype", "torch.half"),
        "half the allowance": ("2 * eps", "eps"),
        "the error's sign kept": ("a @ b).abs()", "a @ b)"),
        "NaN let through": ("(error <= limit).all()", "not (error > limit).any()"),
        "one good element is enough": (".all()", ".any()"),
    },
    "gradient_peaks": LEFT
    | {
        "the gradient of the input": ("output.register_hook", "inputs[0].register_hook"),
        "never unscaled": (" / scale", ""),
        "unscaled in FP16": (".item() / scale", " / scale"),
        "the scale never used": (" / scale", "", " * scale", ""),
    },
}
MISTAKES = [
    (task.name, mistake.name)
    for assignment, task in all_tasks("13_pytorch")
    if assignment == "13_pytorch" and isinstance(task, Exercise)
    for mistake in task.mistakes
]


def defined(source):
    exec("\n".join([CELLS[0].source, CELLS[1].source, source]), names := {})
    return names


def first_failure(name, source):
    with pytest.raises(CheckFailed) as failed:
        exec("\n".join(checks_of(name, CELLS)), defined(source))
    return failed.value


def changed(name, changes):
    source = SOLUTIONS[name]
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    return source


@pytest.mark.parametrize(("name", "mistake"), MISTAKES)
def test_a_real_mistake_gets_its_name(name, mistake):
    verdict = first_failure(name, changed(name, CHANGES[name][mistake])).verdict
    assert verdict.mistake == mistake, verdict.report


@pytest.mark.parametrize(
    ("name", "old", "new", "diagnosis"),
    [
        ("to_fp8", "(x / scale).to(dtype)", "x.to(dtype) / scale", "arithmetic on an FP8 tensor"),
        ("count_lost", " & ", " and ", "a tensor used as one value"),
        ("count_lost", "x.abs()", "np.abs(x.numpy())", "a tensor handed to NumPy"),
        ("count_lost", "x.abs()", "x.abs_()", "a weight changed in place"),
        ("count_lost", "large.sum()", "large.sum().add(1)", "only the count of large values wrong"),
        ("train_step", "scaler.scale(loss)", "loss", "the loss never scaled"),
        ("train_step", ".backward()", "", "a step with no gradients"),
        ("train_step", "model.parameters()", "model", "the model for its parameters"),
        (
            "output_peaks",
            "name, 0))",
            "name, 0)); return peaks[name]",
            "a hook that returns something",
        ),
        ("first_bad_layer", "bad.append(name)", "return name", "a hook that returns something"),
        ("train_step", "grad_norm_", "grad_value_", "each weight clipped by itself"),
        ("output_peaks", "module, inputs, ", "", "a hook with other parameters"),
        ("within_rounding", ", b.double()", ", b", "a product of two dtypes"),
    ],
)
def test_other_slips_are_explained(name, old, new, diagnosis):
    verdict = first_failure(name, changed(name, (old, new))).verdict
    assert (verdict.attempted, verdict.mistake) == (True, diagnosis), verdict.report


def test_the_word_none_is_not_none():
    first_failure("first_bad_layer", changed("first_bad_layer", ("else None", 'else "None"')))


@pytest.mark.parametrize("name", CHANGES)
def test_the_call_in_a_report_runs_when_it_is_pasted(name):
    source = changed(name, next(iter(CHANGES[name].values())))
    report = first_failure(name, source).verdict.report
    call = re.search(rf"(?m)^    ({name}\(.*(\n {{8}}.*)*)", report)[1]
    assert eval(call, defined(SOLUTIONS[name])) is not None
