"""Importing this takes one training step, for what torch leaves until its first use.

It reads the CPU's features from files that a confined worker cannot open, and its first optimizer
imports a compiler, which takes a second. Done in the server, both serve the whole class. The
server allows torch one thread and no GPU, so there is nothing that a fork would break.
"""

import torch


def _take_a_step(dtype: torch.dtype) -> None:
    weights = torch.ones(2, 2, requires_grad=True)
    optimizer, scaler = torch.optim.SGD([weights]), torch.amp.GradScaler("cpu", 1.0)
    with torch.autocast("cpu", dtype):
        loss = (weights @ weights).float().mean()
    scaler.scale(loss).backward()
    torch.nn.utils.clip_grad_norm_([weights], 1.0)
    scaler.step(optimizer)
    scaler.update()
    optimizer.zero_grad()


_take_a_step(torch.float16)
_take_a_step(torch.bfloat16)
