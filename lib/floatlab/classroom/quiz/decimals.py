"""Answers as decimals, for programs that read no fractions."""

from decimal import Context, Decimal

from floatlab.checks.practice.keys import NumberKey
from floatlab.checks.practice.paper import Rational, terminates


def decimal(x: Rational, digits: int = 1000) -> Decimal:
    """The default holds any value of any format exactly."""
    return Context(prec=digits).divide(Decimal(x.numerator), Decimal(x.denominator))


def stated(key: NumberKey) -> Decimal:
    """The exact answer or, if its decimal never ends, eight digits of it."""
    return decimal(key.value) if terminates(key.value) and not key.digits else decimal(key.value, 8)
