"""The verdicts, and the reasons for not reaching one."""

from enum import StrEnum


class Verdict(StrEnum):
    """From best to worst."""

    WITHIN = "within_tolerance"
    UNDECIDED = "undecided"
    OVER = "over_tolerance"


class Reason(StrEnum):
    """Where several apply, the first is given."""

    NO_PAIRS = "no_pairs"
    UNSCORED = "unscored"
    SAMPLES = "samples"
    GREEDY = "greedy"
