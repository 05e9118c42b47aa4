"""Model-written from the task text alone: NumPy, with float32 and logarithms."""

import numpy as np


# %% unscale
def unscale(scaled, scale):
    return scaled.astype(np.float32) * np.float32(1 / scale)


# %% rescuing_scale
def rescuing_scale(gradient, fmt):
    power = np.frexp(fmt.smallest_normal)[1] - np.frexp(gradient)[1]
    return 2.0 ** np.maximum(power, 0)


# %% largest_safe_scale
def largest_safe_scale(gradients, fmt):
    return np.ldexp(0.5, np.frexp(fmt.max / np.abs(gradients).max())[1])


# %% scaler_step
def scaler_step(scale, good_steps, overflowed, growth_interval):
    streak = np.where(overflowed, 0, good_steps + 1)
    factor = np.select([overflowed, streak >= growth_interval], [0.5, 2.0], 1.0)
    return scale * factor, streak % growth_interval


# %% replay
def replay(peaks, scale, growth_interval):
    bad, streak = np.zeros(len(peaks), bool), 0
    for step, peak in enumerate(peaks):
        bad[step] = peak * scale >= 65520
        scale, streak = scaler_step(scale, streak, bad[step], growth_interval)
    return np.flatnonzero(bad), scale


# %% safe_update
def safe_update(scaled, scale, max_norm, learning_rate):
    gradient = unscale(scaled, scale)
    norm = np.linalg.norm(gradient)
    if not np.isfinite(norm):
        return np.zeros_like(scaled)
    return -learning_rate * gradient * (max_norm / max(norm, max_norm))
