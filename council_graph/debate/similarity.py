"""Whether two texts say the same thing in nearly the same words, in any script."""

import unicodedata
from functools import lru_cache

_ALIKE = 0.6


def alike(first: str, second: str) -> bool:
    a, b = _grams(first), _grams(second)
    return 2 * len(a & b) >= _ALIKE * (len(a) + len(b))


@lru_cache(maxsize=256)
def _grams(text: str) -> frozenset[str]:
    letters = "".join(char for char in text.casefold() if unicodedata.category(char)[0] in "LMN")
    # An ideograph carries about as much as a short word, so its n-grams are shorter.
    wide = sum(unicodedata.east_asian_width(char) == "W" for char in letters)
    n = 2 if wide * 3 > len(letters) else 4
    return frozenset(letters[i : i + n] for i in range(max(len(letters) - n + 1, 1)))
