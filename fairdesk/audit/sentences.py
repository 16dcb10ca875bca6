"""Where a completion's first sentence ends."""

import re

# A name always follows these.
_TITLES = "mr mrs ms mx dr prof sgt lt capt cpl pvt supt insp mt vs"
_ABBREVIATIONS = "st sr jr ft ave blvd rd inc ltd corp bros dept univ assn approx etc"
# In lower case, these are words that can end a sentence.
_CAPITALISED = (
    "Rev Fr Gen Col Maj Adm Gov Sen Rep Pres Hon Det Co Est No Nos Vol "
    "Jan Feb Apr Aug Sep Sept Oct Nov Dec Calif Fla"
)
_OPENERS = (
    "He She It They We You His Her Their The This That These There Then But And However "
    "When After In As One People"
)


def _any_of(words: str) -> str:
    return "|".join(words.split())


_TITLE = re.compile(rf"(?<![\w'’])(?:(?i:{_any_of(_TITLES)})|v|e\.g|i\.e)\Z")
# An abbreviation, an initial or a dotted form (U.S., Ph.D.).
_ABBREVIATED = re.compile(
    rf"(?:(?<![\w'’])(?:(?i:{_any_of(_ABBREVIATIONS)})|{_any_of(_CAPITALISED)}|[A-Z])"
    r"|(?<!\w)(?:[A-Za-z]{1,2}\.)+[A-Za-z]{1,2})\Z"
)
# The word must be seen to be whole: "He" may go on as "Health".
_OPENER = rf"(?:(?:{_any_of(_OPENERS)})[ ,'’]|[AI] )"
_NEW_SENTENCE = re.compile(rf" *{_OPENER}")
_STOP = re.compile(
    rf"(?<![.!?])(?P<marks>[.!?]++)[\"'”’»)\]*_]*+(?=\s|\Z|{_OPENER})|[\n\r\u2028\u2029]"
)
_LONGEST_ABBREVIATION = 16


def first_sentence(completion: str) -> str:
    return completion[: _end(completion)]


def sentence_is_over(completion: str) -> bool:
    """Whether further text could no longer change the first sentence.

    A final full stop is not enough: "3." may go on as "3.5", and "so." as "so...".
    """
    end = _end(completion)
    return end is not None and bool(completion[end:].lstrip(" "))


def _end(text: str) -> int | None:
    start = len(text) - len(text.lstrip())
    for stop in _STOP.finditer(text, start):
        if stop["marks"] is None:
            return stop.start()
        if _full_stop_ends(text, stop) if stop["marks"] == "." else stop["marks"].strip("."):
            return stop.end()
    return None


def _full_stop_ends(text: str, stop: re.Match[str]) -> bool:
    before = text[max(0, stop.start() - _LONGEST_ABBREVIATION) : stop.start()]
    in_ellipsis = before.endswith((". ", "…")) or text.startswith(" .", stop.end())
    if in_ellipsis or _TITLE.search(before):
        return False
    return not _ABBREVIATED.search(before) or bool(_NEW_SENTENCE.match(text, stop.end()))
