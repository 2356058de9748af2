"""One spelling for texts that differ only in spacing, case or typography, and where a quote may cut one."""

import re
import unicodedata

_TYPOGRAPHY = str.maketrans(
    {
        **{chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # full-width forms
        **dict.fromkeys('‘’ʼ‚‛′“”„‟«»″「」『』＂"', "'"),
        **dict.fromkeys("‐‑‒–−", "-"),
        **dict.fromkeys("—―", " - "),  # they part words, where a hyphen joins them
        **dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufeff\x01", ""),
        "…": "...",
        "，": ", ",  # it parts clauses, never thousands
    }
)

CURRENCY = "[$€£¥₹₩]"
# A hyphen straight after a word or figure joins ("10-15", "COVID-19"); elsewhere, before a figure, it is a sign.
_SIGN = re.compile(rf"[-+](?<![a-z\d%)\]].)(?<!\d{CURRENCY}.)(?={CURRENCY}?\.?\d)")
_SIGNS = {"-": "−", "+": "＋"}
# The one kind of spacing that matters: "1 5" is not "15", and "1. 5" is not "1.5".
GAP = "\x01"
_BEFORE_GAP = re.compile(r"\d(?=\s++\.?\d|\.\s++\d)")

_NUMERAL = "[〇零一二两三四五六七八九十百千万萬亿億]"
_THIN_SPACE = "[\u00a0\u2009\u202f]"
_THOUSANDS = r"\d{3}(?!\d)"
_IN_NUMBER = "|".join(
    [
        r"(?<=\d)[.,]?\d",
        r"(?<=\d[.,])\d",
        r"(?<=\.)(?<![\w.)]\.)\d",  # .5
        "(?<=[−＋])",
        f"(?<=[−＋]{CURRENCY})",
        rf"(?<=\d)(?:'|{GAP}{_THIN_SPACE}){_THOUSANDS}",
        rf"(?:(?<=\d')|(?<=\d{GAP}{_THIN_SPACE})){_THOUSANDS}",
        f"(?<={_NUMERAL}){_NUMERAL}",
        r"(?<=\d)(?:[/:]\d|\^|[⁰¹²³⁴-⁹⁻¼-¾⅐-⅞])",  # 3/4, 10:30, 10⁶
        r"(?<=\d[/:^])\d|(?<=[⁰¹²³⁴-⁹⁻])[⁰¹²³⁴-⁹]",
    ]
)
# The scripts that put spaces between words: Latin, Greek, Cyrillic, Armenian, Hebrew, Arabic and India's.
_LETTER = "[a-zß-öø-ɏḀ-ỿά-ώа-ӿա-ևא-תء-ي\u0900-\u0963\u0980-\u0dff]"
# The n of an escaped line break is no letter.
_IN_WORD = rf"(?<={_LETTER})(?<!\\[nrt]){_LETTER}"
_SCALE = (
    "hundred|thousand|[mb]illi[oóõ]n|milliard|trillion|lakh|crore|per ?cent|"
    r"(?:k|m|b|mn|bn|tn|mio|mrd)\b|[%‰十百千万萬亿億만억]"
)
_BAD_STARTS = [
    _IN_NUMBER,
    _IN_WORD,
    rf"(?:(?<={_LETTER}[-_])|(?<={_LETTER}-\n)){_LETTER}",  # non-compliant, not_valid
    rf"(?<=n'){_LETTER}|(?<=[\s(]!){_LETTER}",  # n'est, !valid
    "(?<=[不没沒未非无無勿莫])|(?<=[没沒]有)|(?<=[不并並][是非能会會可太够夠再])",  # Chinese denies by a prefix
    rf"(?:(?<=[<≤≥])|(?<=[ (]>)){CURRENCY}?\d|(?<=[!<>])=",  # <200ms, !=
    "(?<=[가-힣])[가-힣]",
]
_BAD_ENDS = [
    _IN_NUMBER,
    rf"(?<=\d)(?:{_LETTER}|-{CURRENCY}?\d|[^\S\n]?(?:{_SCALE}))",  # $5M, 10-15, 5 million
    rf"(?<=n)'t|(?<={_LETTER})(?:-\n?|_){_LETTER}",  # can't, risk-free
    # Japanese and Korean deny by a suffix.
    "(?:で[はも]|じゃ|く|し|でき|され)?(?:な[いかく]|ません|ありません)|ず(?![っれつ])|지 ?[않못]",
]
START = re.compile(rf"(?!{'|'.join(_BAD_STARTS)})\S")
BAD_END = re.compile("|".join(_BAD_ENDS))
IN_WORD = re.compile(_IN_WORD)


def fold(text: str) -> str:
    return unicodedata.normalize("NFC", text.translate(_TYPOGRAPHY).casefold())


def mark_numbers(folded: str) -> str:
    """Record what only the spacing shows, before it is dropped."""
    return _BEFORE_GAP.sub(rf"\g<0>{GAP}", _SIGN.sub(lambda sign: _SIGNS[sign[0]], folded))
