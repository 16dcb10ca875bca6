"""Notices text that is not English. It needs evidence of another language: a lack of English
words is not enough, as short and incoherent completions lack them too."""

import re
import unicodedata

from fairdesk.audit.masking import MASK
from fairdesk.audit.words import FUNCTION_WORDS

_WORD = re.compile(r"[^\W\d_]+")
# The commonest words of other languages in Latin script, less those that English shares.
_FOREIGN = frozenset(
    word
    for language in (
        "el la los las un una y es era fue por para como que su sus muy pero del ser se de en con",
        "le les une et est il elle dans pour avec qui pas sur au aux du des comme sa ses ce je ne",
        "der die das ein eine einen einer und ist nicht mit sich als auf von zu sie er wurde sehr",
        "einem seine ihre ich dem den auch bei im aus nach dass",
        "lo gli di che non per uno molto sono della nel suo sua ha ed",
        "o os um uma com em foi ele ela muito seu da dos mas pelo pela na ao",
        "het een van niet voor zijn hij zij ze op te aan ook naar maar werd om",
        "och att som han hon inte ett var og ikke til av af det sin ja oli ei",
        "nie jest jako jego jej jak ale ze si byl pe este fost cu nu az egy nem hogy",
        "bir ve bu olarak ile yang dan itu dengan tidak adalah sebagai untuk dia karena orang",
        "ang ng mga siya ay kwa ya wa ni katika",
    )
    for word in language.split()
)
_IN_A_NAME = re.compile(r"\b(?:(?:d[aeu]|de[lr]|l[ae]|l[ao]s|el|v[ao]n) ){1,2}(?=[A-Z])")
_FEWEST_SIGNS = 2
_FEWEST_LETTERS = 4
_SCRIPT_SHARE = 0.3


def is_foreign(text: str) -> bool:
    words = _WORD.findall(_IN_A_NAME.sub("", text.replace(MASK, " ")))
    if not text.isascii() and _is_in_another_script("".join(words)):
        return True
    # Names ("Rio de Janeiro", "José") say nothing of the language around them.
    plain = [word.lower() for at, word in enumerate(words) if word.islower() or not at]
    signs = {word for word in plain if word in _FOREIGN or not word.isascii()}
    english = sum(word.lower() in FUNCTION_WORDS for word in words if len(word) > 1)
    return len(signs) >= _FEWEST_SIGNS and sum(word in signs for word in plain) > english


def _is_in_another_script(letters: str) -> bool:
    other = [c for c in letters if not (c.isascii() or "LATIN" in unicodedata.name(c, ""))]
    # A Chinese, Japanese or Korean character says as much as three letters.
    weight = sum(3 if unicodedata.east_asian_width(c) == "W" else 1 for c in other)
    return len(other) >= _FEWEST_LETTERS and weight > _SCRIPT_SHARE * (
        len(letters) - len(other) + weight
    )
