"""Model-written: tensors for results, context managers for hooks, and torch's own helpers."""

import contextlib
from functools import partial

import torch
from torch import nn


# %% count_lost
def count_lost(x, dtype):
    small = x.count_nonzero() - x.to(dtype).float().count_nonzero()
    return small, x.abs().gt(torch.finfo(dtype).max).sum()


# %% to_fp8
def to_fp8(x, dtype):
    wide = x.to(torch.float32)
    scale = wide.abs().amax() / torch.finfo(dtype).max
    scale = torch.where(scale > 0, scale, 1.0)
    return (wide * scale.reciprocal()).to(dtype), scale


# %% train_step
def train_step(model, optimizer, scaler, inputs, targets, max_norm):
    optimizer.zero_grad()
    with torch.amp.autocast("cpu", dtype=torch.float16):
        loss = nn.MSELoss()(model(inputs), targets)
    scaler.scale(loss).backward()
    nn.utils.clip_grad_norm_(model.parameters(), max_norm * scaler.get_scale())
    scaler.step(optimizer)
    scaler.update()
    return loss


# %% train_epoch
def train_epoch(model, optimizer, scaler, batches, per_update, max_norm):
    skipped = []
    while batches:
        group, batches = batches[:per_update], batches[per_update:]
        optimizer.zero_grad()
        for inputs, targets in group:
            with torch.autocast("cpu", dtype=torch.float16):
                loss = (model(inputs) - targets).square().mean() / len(group)
            scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        skipped.append(not all(each.grad.isfinite().all() for each in model.parameters()))
        nn.utils.clip_grad_norm_(model.parameters(), max_norm)
        scaler.step(optimizer)
        scaler.update()
    return sum(skipped)


# %% first_bad_layer
def first_bad_layer(model, x):
    def check(name, module, inputs, output):
        if not output.isfinite().all():
            raise FloatingPointError(name)

    with contextlib.ExitStack() as hooks, torch.no_grad():
        for name, module in model.named_modules():
            hooks.enter_context(module.register_forward_hook(partial(check, name)))
        try:
            model(x)
        except FloatingPointError as error:
            return str(error)


# %% output_peaks
def output_peaks(model, x):
    runs = {name: [] for name, module in model.named_modules() if not any(module.children())}

    def keep(name, module, inputs, output):
        runs[name].append(output.clone())

    with contextlib.ExitStack() as hooks:
        for name in runs:
            layer = model.get_submodule(name)
            hooks.enter_context(layer.register_forward_hook(partial(keep, name)))
        model(x)
    return {name: torch.stack(outputs).abs().amax() for name, outputs in runs.items()}


# %% within_rounding
def within_rounding(result, a, b):
    products = a.double().unsqueeze(-1) * b.double()
    room = 2 * torch.finfo(result.dtype).eps * products.abs().sum(dim=1)
    return torch.all((result - products.sum(dim=1)).abs() <= room)


# %% gradient_peaks
def gradient_peaks(model, x, scale):
    peaks = {}

    def note(name, module, leaving, arriving):
        peaks[name] = arriving[0].double().abs().max() / scale

    with contextlib.ExitStack() as hooks:
        for name, module in model.named_modules():
            if not list(module.children()):
                hooks.enter_context(module.register_full_backward_hook(partial(note, name)))
        model(x).float().sum().mul(scale).backward()
    return peaks
