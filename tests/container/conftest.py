import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def on_windows():
    """Runs Python with these arguments, with only what Windows has."""
    if sys.platform != "linux":
        pytest.skip("the imitation of Windows needs Linux")

    def run(*arguments, cwd=None):
        path = [str(Path(__file__).parent / "as_windows"), os.environ.get("PYTHONPATH")]
        settings = {"PYTHONWARNDEFAULTENCODING": "1", "PYTHONIOENCODING": "cp1252"}
        return subprocess.run(
            [sys.executable, *map(str, arguments)],
            env=os.environ | settings | {"PYTHONPATH": os.pathsep.join(filter(None, path))},
            cwd=cwd,
            capture_output=True,
            encoding="utf-8",  # As Formgrader reads it.
        )

    return run


@pytest.fixture(autouse=True, scope="module")
def no_docker(tmp_path_factory):
    """If Docker is installed, it finds no engine. So no test builds in someone's own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCKER_HOST", f"unix://{tmp_path_factory.mktemp('docker') / 'absent'}")
        for name in ("DOCKER_CONTEXT", "FLOATLAB_CONTAINER", "FLOATLAB_BASE_IMAGE"):
            patch.delenv(name, raising=False)
        yield
