"""The instructor's side. A submission goes one way, and `grade.py` leads it along:

download.py -> sites/ -> identity.py -> attempts.py -> floatlab.grading -> results.py -> pages/
"""
