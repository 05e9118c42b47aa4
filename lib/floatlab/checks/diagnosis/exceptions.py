"""What the common exceptions mean, in the terms of this course."""

import re
from collections.abc import Callable

from floatlab.checks.case_set import CaseResult
from floatlab.checks.diagnosis.evidence import Diagnosis, Evidence
from floatlab.checks.diagnosis.torch_exceptions import TORCH_EXPLANATIONS

ENDLESS_LOOP = Diagnosis(
    "a loop that does not end",
    "Either a loop never ends for this input, or it takes far too many turns. Work through its "
    "first few turns by hand: does each one bring the end nearer?",
)

# A pattern to find in the exception's message, a name, and the explanation. The first that
# matches is used. \1 in an explanation stands for what the pattern's first brackets matched.
EXPLANATIONS = [
    *TORCH_EXPLANATIONS,
    (
        r"truth value of an (empty )?array",
        "an array used as one True or False",
        "`if`, `and`, `or`, `not`, `a < x < b` and Python's own `min` and `max` need a single "
        "True or False, but here there is one for each element. To choose element by element, "
        "use `np.where(test, a, b)` or `np.maximum(a, b)`, and join tests with `(a < x) & (x < "
        "b)`. For the largest element of a whole array, use `x.max()`. Only a question about the "
        "whole array, such as whether anything in it is NaN, calls for `.any()` or `.all()`.",
    ),
    (
        r"arrays can be converted to Python scalars|ndarray doesn't define __\w+__",
        "a function for one number given an array",
        "`round`, `int`, `float` and the functions of `math` take one number, and this line gives "
        "one a whole array. NumPy's versions work on every element: `np.rint(x)`, "
        "`x.astype(int)`, `np.exp(x)`, `np.isnan(x)` and so on.",
    ),
    (
        r"math domain error|expected a (positive|nonnegative) input",
        "the logarithm or root of a number that has none",
        "A logarithm needs a number above 0, and a square root one that is not negative. If the "
        "number can be negative, take its `abs` first. If it can be 0, deal with that in an `if` "
        "before this line.",
    ),
    (
        r"cannot convert (?:float )?(NaN|[Ii]nfinity) to integer",
        "infinity or NaN made a whole number",
        r"`round`, `int`, `math.floor` and `math.ceil` give whole numbers, and \1 is not one. If "
        "the input is not finite, deal with it before this line, with `math.isfinite`. If it is "
        "finite, look for a division by 0 or the logarithm of 0 on the way here.",
    ),
    (
        r"^ZeroDivisionError",
        "a division by zero",
        "What this line divides by is 0 for this input. Print it to see why. If it may rightly be "
        "0, give that case an `if` of its own before you divide.",
    ),
    (
        r"for (?:<<|>>|&|\||\^)=?: .*float|ufunc '(?:bitwise_\w+|\w+_shift|invert)' not supported",
        "bit operations on a float",
        "`<<`, `>>`, `&` and `|` work only on whole numbers, and one side here is a float. `/`, "
        "`np.floor` and `np.rint` all give floats: use `//`, `int(x)` or `x.astype(int)`. For the "
        "bits of a float array, `view` it as unsigned integers. If you are joining two tests, "
        "bracket each: `(a < x) & (x < b)`.",
    ),
    (
        r"negative shift count",
        "a shift by a negative number",
        "`1 << n` works only when n is 0 or more. `2.0**n` works for a negative power too.",
    ),
    (
        r"Integers to negative integer powers",
        "a NumPy integer as a negative power",
        "NumPy refuses `2**n` when n is one of its own integers and is negative. Write `2.0**n`.",
    ),
    (
        r"matmul: |shapes .* not aligned",
        "matrices that do not fit together",
        "`a @ b` needs as many columns in `a` as there are rows in `b`. Print both shapes. "
        "Weights have one row for each output, so they go in transposed: `x @ w.T`.",
    ),
    (
        r"could not (be )?broadcast|shape mismatch|boolean index did not match|cannot assign \d+ ",
        "arrays whose shapes do not fit",
        "This line combines arrays of different shapes. NumPy lines shapes up from the right, and "
        "each pair of lengths must be equal, or one of them 1. Print `.shape` of each, to see "
        "which axis is missing or out of place. `keepdims=True` keeps an axis that is summed "
        "away, and `[..., None]` adds one at the end.",
    ),
    (
        r"cannot reshape array|array split does not result",
        "an array that does not divide evenly",
        "The array cannot be cut into pieces of that size with nothing left over. If the last "
        "piece may be short, loop with `range(0, length, size)` and take slices.",
    ),
    (
        r"inhomogeneous|setting an array element with a sequence|input arrays? .*must",
        "rows of different lengths in one array",
        "This line puts together pieces that are not of one size, or puts several numbers in a "
        "place for one. Print the length of each piece.",
    ),
    (
        r"axis -?\d+ is out of bounds|too many indices",
        "an axis that the array lacks",
        "The array has fewer dimensions than this line assumes. Print its `.shape`. Axes count "
        "from 0, so a 1-D array has only axis 0.",
    ),
    (
        r"empty sequence|argument is empty|zero-size array",
        "the largest or smallest of nothing",
        "There is nothing to take the largest or smallest of, because the list or array in this "
        "line is empty. If it should have items, look at the slice or mask that made it: a slice "
        "whose start is negative counts from the end. If it may rightly be empty, test for that.",
    ),
    (
        r"indices must be|valid indices|used as indices|cannot be interpreted as an integer",
        "an index or count that is not an int",
        "An index, a slice and `range` need whole numbers of type int. `/` and `np.ceil` give "
        "floats even when the value is whole: use `//` or `int(x)`.",
    ),
    (
        r"^IndexError",
        "an index past the end",
        "This line asks for a place that does not exist. Places run from 0 to the length minus 1. "
        "Print the index and the length, and look at the last turn of any loop.",
    ),
    (
        r"^KeyError: (.*)",
        "a key that the dict lacks",
        r"The dict has no key \1. Print its keys, and compare the spelling.",
    ),
    (
        r"^UnboundLocalError: .*?'(\w+)'",
        "a variable that was never set",
        r"For this input, no line sets `\1` before this one reads it. Give it a starting value, "
        "or add the branch that is missing from your `if`.",
    ),
    (
        r"^NameError: name '(\w+)'",
        "a name that is not defined",
        r"Python knows nothing called `\1`. Check its spelling, and whether it needs `fmt.`, "
        "`math.`, `np.` or `fl.` in front. If it is an earlier answer, run that cell first.",
    ),
    (
        r"'FloatFormat' object has no attribute '(\w+)'",
        "something that a format does not have",
        r"A format has no `\1`. It has `bits`, `exponent_bits`, `fraction_bits`, `bias`, `eps`, "
        "`max`, `smallest_normal`, `smallest_subnormal`, `has_infinity` and `has_nan`.",
    ),
    (
        r"'dict' object has no attribute '(\w+)'",
        "a dict read with a dot",
        r'A dict is read with brackets and quotes: `config["\1"]`.',
    ),
    (
        r"NoneType",
        "None used as a value",
        "Something in this line is None. That is what a function gives when it has no `return`, "
        "and what `append` and `sort` give. If you call an earlier answer, see that it passes.",
    ),
    (
        r"Quantized",
        "quantized values not brought back",
        "`fl.quantize` gives codes and scales. Call `.dequantize()` on that to get an array.",
    ),
    (
        r"'(list|tuple|int|float)' object has no attribute '(\w+)'",
        "a plain value used as an array",
        r"This is a plain Python \1, which has no `.\2`. For an array, use `np.array(...)`.",
    ),
    (
        r"^AttributeError: (?:module )?'([\w.]+)'.* has no attribute '(\w+)'",
        "a function or method that does not exist",
        r"`\1` has nothing called `\2`. Check the spelling. Many of NumPy's tools are functions "
        "and not methods: `np.abs(x)`, `np.median(x)`.",
    ),
    (
        r"^TypeError: .*(builtin_function_or_method|'method'|'function')",
        "a function that is not called",
        "This line uses a function as if it were its result. Call it, with brackets: `x.max()`.",
    ),
    (
        r"'([\w.]+)' object is not callable",
        "a value called as a function",
        r"Brackets after a value try to call it, but this is of type \1. Write `fmt.max` without "
        "brackets, and `2 * (a + b)` with its `*`. A variable called `max`, `min` or `sum` also "
        "hides Python's function of that name.",
    ),
    (
        r"values to unpack|cannot unpack",
        "the wrong number of names for the values",
        "The names on the left of `=`, or after `for`, do not match the number of values given. "
        "Print the right-hand side, and write one name for each item.",
    ),
    (
        r"'(?:numpy\.)?(?:int|float)\w*' (?:object is not (?:subscriptable|iterable)|has no len)"
        r"|invalid index to scalar",
        "a number used as a sequence",
        "This is one number, so it has no length or items. To count up to it, use `range(n)`. To "
        "reach the bits of a code, use `>>` and `&`.",
    ),
    (
        r"positional arguments?|keyword argument|takes (exactly|no) \w+|expected \d+ argument",
        "a call with the wrong arguments",
        "A function is called with other arguments than it takes. Keep the `def` line of your "
        "answer as it was given, and pass an earlier answer all that it needs, such as `fmt`.",
    ),
    (
        r"invalid literal for int",
        "text that is not a number",
        "`int(text, 2)` needs at least one digit, and only 0s and 1s. Print the text: `bin` puts "
        "0b in front and leaves out leading zeros, so a slice of it may hold the b, or nothing.",
    ),
    (
        r"concatenate str|^TypeError: .*operand.*'str'",
        "text mixed with numbers",
        "This line mixes a string with a number. `str(bit)` turns a number into text, and "
        "`int(text, 2)` reads binary digits as a number.",
    ),
    (
        r"^TypeError: .*(operand.*|instances of.*)'(list|tuple)'|multiply sequence|concatenate "
        r"(list|tuple)",
        "arithmetic on a list or tuple",
        "One side of this operation is a list or a tuple, not a number. If a function returned "
        "several results, as `math.frexp` does, take them apart first: `a, b = ...`. For "
        "arithmetic on every item of a list, use a loop or `np.array(items)`.",
    ),
    (
        r"out of bounds for (u?int(?:8|16))",
        "a number too large for its integer type",
        r"The array's type is \1, which cannot hold this number. Convert to a wider type first, "
        "with `astype`, or keep only the bits that you want, with `&`.",
    ),
    (
        r"math range error|[Rr]esult (out of range|too large)|too large .*float",
        "a number too large for a float",
        "A step in this line passes 1.8e308, the largest float. Print the power or the argument "
        "of `exp`. Either it is not what you meant, or the numbers must be made smaller first.",
    ),
    (
        r"Cannot cast ufunc",
        "floats stored in an integer array",
        "`+=`, `*=` and `/=` keep the array's type, which cannot hold this result. Write "
        "`a = a * b`, which makes a new array.",
    ),
    (
        r"When changing to a (larger|smaller) dtype",
        "a view of another width",
        "`view` reads the same bytes as another type, so both types should be equally wide. Use "
        "`astype` to reach the right width first.",
    ),
    (
        r"^RecursionError",
        "a function that calls itself for ever",
        "The function keeps calling itself. See that each call is nearer to a case that returns.",
    ),
    (
        r"^NotImplementedError",
        "the placeholder still reached",
        "For this input the function reaches `raise NotImplementedError()`. Delete that line, and "
        "see that every branch ends in a `return`.",
    ),
    (
        r"^InputError: (.*)",
        "an argument that floatlab refuses",
        r"A floatlab function in this line refuses what you gave it: \1.",
    ),
]


def explain_exception(evidence: Evidence) -> Diagnosis | None:
    message = evidence.first.outcome.message
    for pattern, name, explanation in EXPLANATIONS if message else ():
        if found := re.search(pattern, message):
            return Diagnosis(name, found.expand(explanation), _raises(pattern))
    return None


def _raises(pattern: str) -> Callable[[CaseResult], bool]:
    return lambda result: re.search(pattern, result.outcome.message) is not None
