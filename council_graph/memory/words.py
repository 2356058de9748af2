"""Text as the index takes it: words, with spaces between them in every script."""

import re
from unicodedata import normalize

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: no spaces, or endings joined to the word.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")


def spaced(text: str) -> str:
    folded = normalize("NFKC", text.encode(errors="replace").decode()).casefold()
    return _UNSPACED.sub(lambda run: f" {' '.join(_pairs(run[0]))} ", folded)


def _pairs(run: str) -> list[str]:
    return [run[n : n + 2] for n in range(max(len(run) - 1, 1))]
