"""Telling the user's mistakes from our own."""


class InputError(ValueError):
    """Something that the user gave cannot be used. The message says why, and what to do.

    The `floatlab` command prints these as one line. Any other ValueError is a bug, and keeps
    its traceback.
    """
