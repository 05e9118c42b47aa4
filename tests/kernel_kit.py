"""Kernels that can start while other tests are starting theirs.

Jupyter picks free TCP ports, lets go of them, and tells the new kernel to bind them. If another
process takes one in between, the kernel dies. JupyterLab then tries again, but nbclient and
nbgrader give up. Socket files in a folder of their own cannot be taken.
"""

import contextlib
import tempfile


@contextlib.contextmanager
def own_sockets():
    """Settings for one `KernelManager` at a time. Not under tmp_path: the path must be short."""
    with tempfile.TemporaryDirectory() as folder:
        yield {"transport": "ipc", "ip": f"{folder}/kernel"}
