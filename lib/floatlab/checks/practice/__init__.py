"""Questions to do on paper, with new numbers each time. Each lesson has a file of generators.

A generator is a function from a `Draw` to a `Problem`: see `problem.py`, and docs/practice.md.
"""
