"""Running notebooks in Docker or Podman, where this system cannot isolate them itself.

The course is never mounted. The assignment and the notebooks go in through the container's
standard input, and the results come back through its output. So the gradebook, its locks, and
every file and path stay the business of the instructor's own system.
"""
