"""The course as static files: JupyterLite, copies for Colab, and the learner's wheel."""

from floatlab.web.addresses import COLAB_BRANCH, colab_address, lite_address
from floatlab.web.build import build_web

__all__ = ["COLAB_BRANCH", "build_web", "colab_address", "lite_address"]
