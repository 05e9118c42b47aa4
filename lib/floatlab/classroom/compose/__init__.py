"""`floatlab compose`: a new assignment from the exercises of others.

`pieces` cuts the source notebooks at their numbered headings. `choosing` turns what was typed into
an ordered list, `notebook` joins that into a notebook, and `adding` puts it in the course.
"""
