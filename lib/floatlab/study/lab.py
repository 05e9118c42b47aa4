"""JupyterLab, set up for the course."""

from pathlib import Path

from floatlab.study.files import FIRST_NOTEBOOK
from floatlab.study.programs import put_on_path

# These turn off the news prompt and nbgrader's panels for teachers, and label the tabs.
SETTINGS = Path(__file__).with_name("lab_settings")
LAB_OPTIONS = {
    "app_settings_dir": str(SETTINGS),
    "custom_css": True,
    "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
}


def open_lab(folder: Path, port: int | None, open_browser: bool) -> None:
    """Serve `folder` until the learner stops it."""
    from jupyterlab.labapp import LabApp

    put_on_path()  # so that `floatlab progress` works in JupyterLab's terminal
    # JupyterLab remembers open tabs by workspace, and a returning learner gets theirs back.
    first_visit = not (folder / "notebooks" / ".ipynb_checkpoints").exists()
    LabApp.launch_instance(
        [
            f"--ServerApp.root_dir={folder.resolve()}",
            f"--ServerApp.open_browser={open_browser}",
            "--ServerApp.allow_root=True",  # in a container, everyone is root
            f"--ServerApp.tornado_settings={ {'static_custom_path': [str(SETTINGS)]}!r}",
            *(f"--LabApp.{name}={value}" for name, value in LAB_OPTIONS.items()),
            *([f"--LabApp.default_url=/lab/tree/{FIRST_NOTEBOOK}"] if first_visit else []),
            *([f"--ServerApp.port={port}"] if port is not None else []),
        ]
    )
