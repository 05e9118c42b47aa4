"""What torch's common exceptions mean. Each entry is as in `exceptions.py`."""

TORCH_EXPLANATIONS = [
    (
        r"not implemented for 'Float8",
        "arithmetic on an FP8 tensor",
        "An FP8 tensor is only for storage. Compute in FP32 and cast last, or widen it with "
        "`.float()` before you compute.",
    ),
    (
        r"Boolean value of Tensor|a Tensor with \d+ elements cannot be converted",
        "a tensor used as one value",
        "`if`, `and`, `or`, `not` and `.item()` need one value, and this tensor has several. Join "
        "tests element by element with `(a) & (b)`, or reduce first, with `.any()`, `.all()`, "
        "`.sum()` or `.max()`.",
    ),
    (
        r"Can't call numpy\(\) on Tensor|unsupported ScalarType",
        "a tensor handed to NumPy",
        "NumPy cannot read a tensor that has gradients, or a dtype that it lacks. Stay in torch, "
        "as with `x.abs()`, or convert with `x.detach().float().numpy()`.",
    ),
    (
        r"leaf Variable that requires grad",
        "a weight changed in place",
        "A method that ends in an underscore changes its tensor, as `x /= s` does. Use the form "
        "that makes a new one.",
    ),
    (
        r"_scale is None",
        "the loss never scaled",
        "The scaler has not seen a loss yet. Go backward with `scaler.scale(loss).backward()`.",
    ),
    (
        r"No inf checks were recorded",
        "a step with no gradients",
        "The scaler found no gradients to check. Call `backward` before it, and do not clear the "
        "gradients until `scaler.step` has used them.",
    ),
    (
        r"'TinyModel' object is not iterable",
        "the model for its parameters",
        "This function wants the weights, and not the model. Give it `model.parameters()`.",
    ),
    (
        r"must be Tensor, not|'(float|bool)' object has no attribute '(abs|float)'"
        r"|only integer tensors of a single element",
        "a hook that returns something",
        "Something here needs a tensor, and got a plain value. If it is the model, a hook has "
        "returned that value, which replaced the layer's output. A hook should return nothing.",
    ),
    (
        r"hook\w*\(\) (takes \d|missing \d)",
        "a hook with other parameters",
        "PyTorch calls a forward hook with three arguments: the module, its inputs and its output.",
    ),
    (
        r"to have the same dtype|must have the same dtype",
        "a product of two dtypes",
        "Outside autocast, `@` needs both sides in one dtype. Convert both, as with `.double()`.",
    ),
]
