"""Model-written: flat loops with counters, gradients cleared first, and hooks on every module."""

import math

import torch
import torch.nn.functional as F


# %% count_lost
def count_lost(x, dtype):
    small = large = 0
    for before, after in zip(x.flatten().tolist(), x.to(dtype).flatten().tolist(), strict=True):
        if before and not after:
            small += 1
        if abs(before) > torch.finfo(dtype).max:
            large += 1
    return [small, large]


# %% to_fp8
def to_fp8(x, dtype):
    biggest = max(abs(value) for value in x.flatten().tolist())
    if not biggest:
        return x.to(dtype), 1
    top = torch.finfo(dtype).max
    return (x.double() / biggest * top).to(dtype), biggest / top


# %% train_step
def train_step(model, optimizer, scaler, inputs, targets, max_norm):
    model.zero_grad()
    with torch.autocast(device_type="cpu", dtype=torch.half):
        outputs = model(inputs)
    loss = F.mse_loss(outputs.float(), targets)
    scaler.scale(loss).backward()
    scaler.unscale_(optimizer)
    torch.nn.utils.clip_grad_norm_(model.parameters(), max_norm)
    scaler.step(optimizer)
    scaler.update()
    return float(loss.detach())


# %% train_epoch
def train_epoch(model, optimizer, scaler, batches, per_update, max_norm):
    skipped = waiting = 0
    for number, (inputs, targets) in enumerate(batches, 1):
        with torch.autocast("cpu", torch.float16):
            loss = F.mse_loss(model(inputs), targets)
        scaler.scale(loss).backward()
        waiting += 1
        if waiting == per_update or number == len(batches):
            scaler.unscale_(optimizer)
            for weight in model.parameters():
                weight.grad /= waiting
            norm = torch.nn.utils.clip_grad_norm_(model.parameters(), max_norm)
            skipped += not math.isfinite(norm)
            scaler.step(optimizer)
            scaler.update()
            model.zero_grad()
            waiting = 0
    return skipped


# %% first_bad_layer
def first_bad_layer(model, x):
    names = {module: name for name, module in model.named_modules()}
    found = []

    def look(module, inputs, output):
        if output.isnan().any() or output.isinf().any():
            found.append(names[module])

    handles = [module.register_forward_hook(look) for module in names]
    model(x)
    for handle in handles:
        handle.remove()
    return next(iter(found), None)


# %% output_peaks
def output_peaks(model, x):
    seen, handles = {}, []
    for name, module in model.named_modules():
        if next(module.children(), None) is None:
            seen[name] = []

            def keep(module, inputs, output, name=name):
                seen[name].extend(output.flatten().tolist())

            handles.append(module.register_forward_hook(keep))
    model(x)
    for handle in handles:
        handle.remove()
    return {name: max(map(abs, values)) for name, values in seen.items()}


# %% within_rounding
def within_rounding(result, a, b):
    for row, answers in zip(a.tolist(), result.tolist(), strict=True):
        for column, answer in zip(b.T.tolist(), answers, strict=True):
            products = [left * right for left, right in zip(row, column, strict=True)]
            allowed = 2 * torch.finfo(result.dtype).eps * sum(map(abs, products))
            if not abs(answer - sum(products)) <= allowed:
                return False
    return True


# %% gradient_peaks
def gradient_peaks(model, x, scale):
    kept, handles = {}, []
    for name, module in model.named_modules():
        if not list(module.children()):

            def keep(module, inputs, output, name=name):
                output.retain_grad()
                kept[name] = output

            handles.append(module.register_forward_hook(keep))
    loss = model(x).float().sum()
    (scale * loss).backward()
    for handle in handles:
        handle.remove()
    return {name: float(output.grad.abs().max()) / scale for name, output in kept.items()}
