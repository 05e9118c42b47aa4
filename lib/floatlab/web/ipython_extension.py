"""What JupyterLite's kernel loads as it starts. kernel.py installs it there, as floatlab_lite."""

import sys
from typing import Any


def load_ipython_extension(shell: Any) -> None:
    from floatlab.checks import CheckFailed

    shell.Completer.use_jedi = False  # kernel.py leaves it out
    # JupyterLite stops Run All at any error, whatever the cell's tags say. So here a failed check
    # is printed, in the colour of an error, and its cell counts as having run.
    shell.set_custom_exc((CheckFailed,), _print_report)

    def set_next_input(text: str, replace: bool = False) -> None:
        """As ipykernel's, which `%load` and the clinic use. This kernel's own does nothing."""
        payload = {"source": "set_next_input", "text": text, "replace": replace}
        shell.payload_manager.write_payload(payload)

    shell.set_next_input = set_next_input


def _print_report(
    _shell: object, _kind: object, error: Exception, *_: object, **__: object
) -> None:
    print(error, file=sys.stderr)
