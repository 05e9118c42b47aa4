"""The one engine under `progress`, `grade`, Gradescope and Formgrader.

`choice` picks a notebook among a student's files, `notebook` reads it, `rebuild` puts its cells
into a clean copy of the assignment, and `run` runs and tests that. `grader` ties them together.
"""
