"""When two texts are the same category."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping

from qkern.errors import InputError

GAPS = frozenset(
    ["", "?", "NA", "na", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "Null", "null"]
)

# Excel, R and pandas each spell these their own way, and a model must know them in any file.
_BOOLEANS = {"true": "True", "false": "False"}
_TRUTH = {"true": "1", "false": "0"}
_DOUBLED = re.compile(r"(?:([a-z])\1+\W?)+")  # such as the genotype AaBb and the rating Aaa
_MOST_LEVELS = 200  # A column with more holds IDs or free text, whose case decides nothing.


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


def key(value: object) -> str:
    """Reduce a category to a form that ignores letter case, a full stop and a number's format."""
    try:
        return repr(float(str(value))).removesuffix(".0")
    except ValueError:
        text = tidy(str(value)).casefold().removesuffix(".")
        return _TRUTH.get(text, text)


def differ_by_spelling(values: Collection[str]) -> bool:
    """Whether some of these distinct categories can only be told apart exactly as written."""
    return len(set(map(key, values))) < len(values)


def as_level(value: str, levels: Collection[str], exact: bool) -> str | None:
    """Spell a new value as the known ``levels`` are spelt. They are keys, unless ``exact``."""
    level = key(value)
    if exact:
        level = value if value in levels else tidy(value)
    return None if value.strip() in GAPS and level not in levels else level


def merge_variations(name: str, counts: Mapping[str, int], caseless: bool) -> dict[str, str]:
    """Map each value of a file's column to the commonest of its typing variations.

    Short codes that differ in case are refused, unless the column is known to be ``caseless``.
    """
    variations = defaultdict(list)
    for text in sorted(counts, key=lambda text: -counts[text]):
        variations[tidy(text).casefold().removesuffix(".")].append(text)
    merged: dict[str, str] = {}
    for folded, texts in variations.items():
        in_case = len({tidy(text).removesuffix(".") for text in texts}) > 1
        if caseless or not in_case or _is_word(folded, variations):
            merged |= dict.fromkeys(texts, _BOOLEANS.get(folded, tidy(texts[0])))
        elif len(variations) > _MOST_LEVELS:
            merged |= {text: tidy(text) for text in texts}
        else:
            raise InputError(
                f"column {name!r} has the codes {' and '.join(map(repr, texts))}, which differ "
                f"only in case. If they mean different things, add --role {name}=category. If "
                f"they are the same, add --role {name}=caseless."
            )
    return merged


def _is_word(folded: str, column: Collection[str]) -> bool:
    """Whether a value is a word and not a code. With three letters, the other values decide."""
    # Only letters in a row count, so that a unit such as mU/ml is a code.
    letters = max(map(len, re.split(r"[\W\d_]", folded)))
    if folded in ("yes", "no") and "yes" in column:
        return True
    if letters < 3 or _DOUBLED.fullmatch(folded):
        return False
    return letters > 3 or any(len(other) > 3 for other in column)
