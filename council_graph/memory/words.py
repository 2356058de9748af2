"""Text as the index takes it: the words that could name a subject, with spaces between them in every script."""

import re
import tomllib
from collections import Counter
from functools import cache
from pathlib import Path
from unicodedata import normalize

# Thai, Lao, Myanmar, Khmer, katakana, Han and Hangul have no spaces, or join endings to the word,
# so every pair of neighbouring characters stands for a word.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u30a1-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af"
# Hiragana is mostly grammar. `\w` leaves out the vowel signs of India's scripts.
_WORD = re.compile(rf"([{_UNSPACED}]+)|(?:[^\W_{_UNSPACED}\u3040-\u309f]|[\u0900-\u0963\u0966-\u0dff])+")
_HAN = re.compile("[\u3400-\u9fff]")
_AMOUNT = re.compile(r"\d+[a-z]{0,2}|.")
# A capital that does not begin a sentence.
_CAPITALISED = re.compile(r"(?<=[^.?!:\s] )[A-Z]\w+|\b\w+[A-Z]\w*", re.ASCII)
_ENDING = re.compile(r"(?:ing|e?d|e?s)$")
# SQLite stems only English. In Greek and Cyrillic, a word's first letters do nearly as well as a stem.
_INFLECTED, _STEM = re.compile("[\u0370-\u052f]"), 5
_READ_CHARACTERS = 20_000
_MOST_KEYWORDS = 60
_NAME, _VAGUE, _PAIR, _CHARACTER = 1.45, 0.35, 0.6, 0.12


def keywords(text: str) -> list[str]:
    """The most repeated, then the earliest. With all its words, a long text would be related to everything."""
    words: Counter[str] = Counter()
    pairs: Counter[str] = Counter()
    characters: Counter[str] = Counter()
    folded = normalize("NFKC", text[:_READ_CHARACTERS]).casefold()
    for found in _WORD.finditer(_empty_phrases().sub(" ", folded)):
        if run := found[1]:
            pairs.update(run[n : n + 2] for n in range(len(run) - 1))
            characters.update(_HAN.findall(run))
        elif found[0] not in _common("empty") and not _AMOUNT.fullmatch(found[0]):
            words[found[0][:_STEM] if _INFLECTED.match(found[0]) else found[0]] += 1
    most = ((words, _MOST_KEYWORDS), (pairs, 2 * _MOST_KEYWORDS), (characters, _MOST_KEYWORDS))
    return [word for counted, kept in most for word, _ in counted.most_common(kept)]


def weighed(question: str) -> dict[str, float]:
    """Its keywords, each with how much it says of a subject, whatever the store holds. An ordinary word is 1."""
    names = {name.casefold() for name in _CAPITALISED.findall(question[:_READ_CHARACTERS])}

    def weight(word: str) -> float:
        bare = _ENDING.sub("", word)
        vague = not _common("vague").isdisjoint((word, bare, f"{bare}e"))
        if _is_unspaced(word):
            return (_PAIR if len(word) == 2 else _CHARACTER) * (_VAGUE if vague else 1)
        return _VAGUE if vague else _NAME if word in names else 1

    return {word: weight(word) for word in keywords(question)}


def _is_unspaced(word: str) -> bool:
    return bool((found := _WORD.match(word)) and found[1])


@cache
def _common(kind: str) -> frozenset[str]:
    lists = tomllib.loads(Path(__file__).with_name("common_words.toml").read_text(encoding="utf-8"))[kind]
    return frozenset(" ".join(lists.values()).casefold().split())


@cache
def _empty_phrases() -> re.Pattern[str]:
    phrases = sorted(filter(_is_unspaced, _common("empty")), key=lambda phrase: (-len(phrase), phrase))
    return re.compile("|".join(phrases))
