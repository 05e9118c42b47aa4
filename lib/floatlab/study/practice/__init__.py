"""`fl.practice`: endless questions, in a notebook or on the site's pages."""

from floatlab.study.practice.api import Practice, practice

__all__ = ["Practice", "practice"]
