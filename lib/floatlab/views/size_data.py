"""What `floatlab size --json` prints."""

from typing import Any

from floatlab.memory import Budget, Model, Setup
from floatlab.memory.costs import budgets, cache_bytes, kv_bytes, training_bytes
from floatlab.models.lookup import Found
from floatlab.views.size_notes import notes


def size_data(found: Found, setup: Setup) -> dict[str, Any]:
    """Sizes are in bytes, and what is unknown is None."""
    model, device = found.model, setup.device
    counted = "parameters" not in model.unknown
    layers = model.attention and [
        {
            "kind": each.kind,
            "layers": each.count,
            "limit": each.limit,
            "bytes": setup.batch * cache_bytes(each, setup.context, setup.kv_format),
        }
        for each in model.attention.kinds
    ]
    return {
        "model": model.name,
        "parameters": model.parameters if counted else None,
        "active_parameters": _active(model),
        "stored_as": model.stored_as or None,
        "file_bytes": sum(found.stored.values()) or None,
        "device": vars(device),
        "context": setup.context,
        "batch": setup.batch,
        "headroom_bytes": setup.reserved,
        "kv_format": setup.kv_format.name,
        "kv_cache_bytes": kv_bytes(model, setup.context, setup.batch, setup.kv_format),
        "kv_cache_layers": layers,
        "training_bytes": training_bytes(model) if counted else None,
        "rows": [_row_data(name, plan) for name, plan in budgets(model, setup).items()],
        "unknown": dict(model.unknown) | ({"files": found.unread} if found.unread else {}),
        "notes": list(notes(found, setup)),
    }


def _active(model: Model) -> int | None:
    if model.unknown.keys() & {"parameters", "experts"}:
        return None
    return model.active_parameters if model.has_experts else model.parameters


def _row_data(name: str, plan: Budget) -> dict[str, Any]:
    return {
        "name": name,
        "weight_bytes": plan.weights,
        "total_bytes": plan.total,
        "fits": plan.spare >= 0 and (None if plan.kv_cache is None else True),
        "spare_bytes": plan.spare,
        "devices_needed": plan.devices_needed,
        "tokens_per_second": plan.tokens_per_second if plan.spare >= 0 else None,
        "largest_batch": plan.largest_batch,
    }
