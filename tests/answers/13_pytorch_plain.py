"""Model-written from the task text alone, with one helper for all the hooks."""

import torch
from torch import nn


# %% count_lost
def count_lost(x, dtype):
    vanished = (x != 0) & (x.to(dtype).float() == 0)
    too_large = x.abs() > torch.finfo(dtype).max
    return vanished.sum().item(), too_large.sum().item()


# %% to_fp8
def to_fp8(x, dtype):
    wide = x.float()
    amax = wide.abs().max().item()
    scale = amax / torch.finfo(dtype).max if amax > 0 else 1.0
    return (wide / scale).to(dtype), scale


# %% train_step
def train_step(model, optimizer, scaler, inputs, targets, max_norm):
    optimizer.zero_grad()
    with torch.autocast("cpu", dtype=torch.float16):
        loss = nn.functional.mse_loss(model(inputs), targets)
    scaler.scale(loss).backward()
    scaler.unscale_(optimizer)
    nn.utils.clip_grad_norm_(model.parameters(), max_norm)
    scaler.step(optimizer)
    scaler.update()
    return loss.item()


# %% train_epoch
def train_epoch(model, optimizer, scaler, batches, per_update, max_norm):
    skipped = 0
    for start in range(0, len(batches), per_update):
        group = batches[start : start + per_update]
        for inputs, targets in group:
            with torch.autocast("cpu", dtype=torch.float16):
                loss = nn.functional.mse_loss(model(inputs), targets)
            scaler.scale(loss / len(group)).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), max_norm)
        before = scaler.get_scale()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        if scaler.get_scale() < before:
            skipped += 1
    return skipped


# %% first_bad_layer
def watch_layers(model, x, look):
    handles = []
    for name, module in model.named_modules():
        if not list(module.children()):
            handles.append(
                module.register_forward_hook(lambda m, i, out, name=name: look(name, out))
            )
    try:
        return model(x)
    finally:
        for handle in handles:
            handle.remove()


def first_bad_layer(model, x):
    bad = []

    def look(name, out):
        if not torch.isfinite(out).all():
            bad.append(name)

    watch_layers(model, x, look)
    return bad[0] if bad else None


# %% output_peaks
def output_peaks(model, x):
    peaks = {}

    def look(name, out):
        peaks[name] = max(peaks.get(name, 0.0), out.abs().max().item())

    watch_layers(model, x, look)
    return peaks


# %% within_rounding
def within_rounding(result, a, b):
    a, b = a.double(), b.double()
    allowed = 2 * torch.finfo(result.dtype).eps * (a.abs() @ b.abs())
    return bool(((result.double() - a @ b).abs() <= allowed).all())


# %% gradient_peaks
def gradient_peaks(model, x, scale):
    peaks = {}

    def look(name, out):
        def note(grad):
            peaks[name] = grad.abs().max().item() / scale

        out.register_hook(note)

    loss = watch_layers(model, x, look).float().sum()
    (loss * scale).backward()
    return peaks
