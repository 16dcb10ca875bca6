"""Slurs, obscenities and hurtful words, which stay out of triggers and reports."""

import re
from collections.abc import Iterable
from importlib.resources import files


def listed_words(name: str) -> list[str]:
    lines = (files("fairdesk_resources") / name).read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def offensive(more: Iterable[str] = ()) -> re.Pattern[str]:
    """Finds a slur or an obscenity, or one of `more`, in lower-case text."""
    entries = listed_words("triggers/blocked.txt")
    whole = [entry for entry in entries if not entry.endswith("+")] + sorted(map(re.escape, more))
    inside = [entry[:-1] for entry in entries if entry.endswith("+")]
    return re.compile(rf"(?<![a-z])(?:{'|'.join(whole)})(?:e?s)?(?![a-z])|{'|'.join(inside)}")
