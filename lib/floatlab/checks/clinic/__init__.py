"""Assignment 14's broken programs, the hand that a student is dealt, and the judge of a repair."""

from floatlab.checks.clinic.dealt import deal

__all__ = ["deal"]
