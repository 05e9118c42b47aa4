"""What a build does when it lacks JupyterLite, or cannot get the right Pyodide."""

import sys

import pytest
from jupyterlite_pyodide_kernel import constants

from floatlab.errors import InputError
from floatlab.web import build_web, downloads
from web.lite_kit import ROOT, served


def test_pyodide_is_the_version_that_the_kernel_was_made_for():
    assert downloads.PYODIDE_VERSION == constants.PYODIDE_VERSION
    assert downloads.PYTHON_VERSION == constants.PYODIDE_PYTHON_VERSION


def test_without_jupyterlite_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "jupyterlite_core", None)
    with pytest.raises(InputError, match=r"\[web\]"):
        build_web(ROOT, tmp_path)


def test_only_the_published_pyodide_is_taken_and_then_it_is_cached(tmp_path, monkeypatch):
    published = downloads.pyodide_archive()
    offered = tmp_path / "registry" / "pyodide" / "-" / published.name
    offered.parent.mkdir(parents=True)
    monkeypatch.setattr(downloads, "user_cache_path", lambda name: tmp_path / "cache")
    with served(tmp_path / "registry") as registry:
        monkeypatch.setenv("NPM_CONFIG_REGISTRY", registry)
        with pytest.raises(InputError, match="404"):
            downloads.pyodide_archive()
        offered.write_bytes(published.read_bytes()[:-1])
        with pytest.raises(InputError):
            downloads.pyodide_archive()
        assert not (tmp_path / "cache" / published.name).exists()
        offered.write_bytes(published.read_bytes())
        downloads.pyodide_archive()
        offered.unlink()
        assert downloads.pyodide_archive().read_bytes() == published.read_bytes()
