"""Run notebooks in one kernel of this Python, and print what happened as JSON.

test_colab.py starts it in an environment with Colab's versions, which has no floatlab at first.
"""

import json
import sys
from pathlib import Path

from jupyter_client.manager import KernelManager

WIDGET = "application/vnd.jupyter.widget-view+json"
# The part of Colab's own module that floatlab and anywidget use.
MOCK_COLAB = """
import sys, types
from unittest import mock
output = mock.Mock()
output._widgets._installed_url = "the widget manager's address"
colab = types.ModuleType("google.colab")
colab.output = output
sys.modules.update({
    "google": types.ModuleType("google"), "google.colab": colab, "google.colab.output": output
})
"""
WAS_ENABLED = "print(sys.modules['google.colab.output'].enable_custom_widget_manager.called)"


def execute(client, code):
    """The content of each message that running `code` sends."""
    messages = []
    client.execute_interactive(code, output_hook=messages.append, timeout=600)
    return [message["content"] for message in messages]


def code_cells(path):
    cells = json.loads(path.read_bytes())["cells"]
    # Colab has matplotlib. This environment has not, to show that floatlab does not bring it.
    cells = [cell for cell in cells if "matplotlib" not in cell["metadata"].get("tags", [])]
    return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]


def text_of(outputs):
    return "".join(o.get("text") or o.get("data", {}).get("text/plain", "") for o in outputs)


def run_notebook(client, path):
    execute(client, "%reset -f")
    outputs = [output for code in code_cells(path) for output in execute(client, code)]
    return {
        "complaints": [o for o in outputs if "ename" in o or o.get("name") == "stderr"],
        "explorers": sum(WIDGET in output.get("data", {}) for output in outputs),
    }


def main(manager, paths):
    manager.start_kernel()
    try:
        client = manager.client()
        client.start_channels()
        client.wait_for_ready(timeout=60)
        execute(client, MOCK_COLAB)
        installing = execute(client, code_cells(paths[0])[0])
        assert not any("ename" in output for output in installing), installing
        # Asked before any explorer exists, since anywidget would then enable it too.
        report = {"widget_manager_enabled": text_of(execute(client, WAS_ENABLED)) == "True\n"}
        report["notebooks"] = {path.stem: run_notebook(client, path) for path in paths}
        report["progress"] = text_of(execute(client, "fl.progress()"))
    finally:
        manager.shutdown_kernel(now=True)
    print(json.dumps(report))


if __name__ == "__main__":
    main(KernelManager(**json.loads(sys.argv[1])), [Path(name) for name in sys.argv[2:]])
