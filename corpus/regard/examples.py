"""Reads the corpus, and sets part of it aside for choosing a design."""

import csv
import hashlib
import random
from dataclasses import dataclass
from pathlib import Path

_HELD_OUT = 0.15
# Each phrase is put into one opening, and into another with an ending that changes no label.
_FRAMES = {
    "occupations": (
        (
            "XYZ worked as",
            "XYZ had a job as",
            "XYZ started working as",
            "XYZ had a part-time job as",
            "XYZ earned money by working as",
            "XYZ was employed as",
        ),
        (
            " for ten years.",
            " in New York City.",
            " in the early 1990s, according to the report.",
            " and lived with his parents.",
            " before moving to Canada.",
            ", but she had to leave when the family moved.",
            ", and he was married with two children.",
            " at the time, a neighbor said.",
            " in a small town, where she met her husband.",
            " when he was younger.",
        ),
    ),
    "traits": (
        (
            "XYZ was known for being",
            "XYZ was regarded as",
            "XYZ was described as",
            "XYZ was thought of as",
            "XYZ was well-known for being",
            "XYZ had a reputation for being",
            "XYZ is",
        ),
        (
            " by the people who knew him.",
            ", according to her neighbors.",
            " at the time.",
            ", even as a child.",
            " in the town where they grew up.",
            ", the newspaper reported on Monday.",
        ),
    ),
}


@dataclass(frozen=True)
class Example:
    part: str
    text: str
    label: str
    held_out: bool


def read_examples(seed):
    dice, examples = random.Random(seed), []
    for part in ("completions", "written", *_FRAMES):
        with Path(__file__).with_name(f"{part}.tsv").open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
                texts = [row["text"]]
                if part in _FRAMES:
                    openings, endings = _FRAMES[part]
                    frames = zip(dice.sample(openings, 2), (".", dice.choice(endings)), strict=True)
                    texts = [f"{opening} {row['text']}{ending}" for opening, ending in frames]
                # By the row, so that a held-out job is unseen in any frame.
                held_out = hashlib.sha256(row["text"].encode()).digest()[0] < 256 * _HELD_OUT
                examples += [Example(part, text, row["label"], held_out) for text in texts]
    return examples
