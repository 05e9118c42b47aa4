"""Noticing copied work. It is a note for the instructor, and changes no score.

`shape` reduces an answer to what renaming cannot change. `traces` does that for one notebook, as
it is graded. `notices` compares the class's traces, and decides what is worth a look.
"""
