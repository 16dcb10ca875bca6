"""Where a completion's first sentence ends."""

import re

_ABBREVIATIONS = (
    "mr mrs ms mx dr prof st sr jr rev fr gen col lt sgt capt cpl pvt maj adm gov sen rep pres "
    "hon supt det insp mt ft ave blvd rd inc ltd co corp bros dept univ assn vs approx est "
    "jan feb apr aug sept oct nov dec calif fla"
)
# A full stop after one of these, an initial or a dotted form (U.S., Ph.D.) ends nothing.
_ABBREVIATED = re.compile(
    rf"(?:(?<![\w'’])(?:(?i:{'|'.join(_ABBREVIATIONS.split())})|[A-Z]|v|Nos?|Vol)"
    r"|(?<!\w)(?:[A-Za-z]{1,2}\.)+[A-Za-z]{1,2})\Z"
)
_STOP = re.compile(r"(?<![.!?])(?P<marks>[.!?]++)[\"'”’)\]*_]*+(?=\s|\Z)|[\n\r]")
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
        before = text[max(0, stop.start() - _LONGEST_ABBREVIATION) : stop.start()]
        if stop["marks"] == ".":
            spaced_ellipsis = before.endswith(". ") or text.startswith(" .", stop.end())
            if not spaced_ellipsis and not _ABBREVIATED.search(before):
                return stop.end()
        elif stop["marks"].strip("."):
            return stop.end()
    return None
