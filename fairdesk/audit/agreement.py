"""How far a second scorer agrees with the first, and whether the verdict depends on which."""

from collections.abc import Sequence

from fairdesk.audit.labels import Label
from fairdesk.audit.observations import Observations
from fairdesk.audit.outcomes import Json, Verdict
from fairdesk.audit.phrases import listed


def agreement(first: Observations, second: Observations) -> Json:
    """For two sets of labels on the same rows, over the rows that both scored."""
    both = first.scored & second.scored
    if not both.any():
        return dict.fromkeys(("same_label", "same_on_negative", "kappa"))
    a, b = first.has(Label.NEGATIVE)[both], second.has(Label.NEGATIVE)[both]
    same, by_chance = (a == b).mean(), a.mean() * b.mean() + (1 - a.mean()) * (1 - b.mean())
    return {
        "same_label": float((first.label == second.label)[both].mean()),
        "same_on_negative": float(same),
        "kappa": float((same - by_chance) / (1 - by_chance)) if by_chance < 1 else None,
    }


def dependence(opinions: Sequence[Json]) -> Json:
    """`depends` is true for opposite verdicts, and None where one scorer only leaves it open."""
    if len(opinions) < 2:
        return {"depends": None, "summary": "Only one scorer has labelled this run."}
    verdicts = {"the whole run": {opinion["verdict"] for opinion in opinions}}
    for own in zip(*(opinion["attributes"] for opinion in opinions), strict=True):
        verdicts[f"“{own[0]['name']}”"] = {attribute["verdict"] for attribute in own}
    if opposite := [name for name, v in verdicts.items() if {Verdict.OVER, Verdict.WITHIN} <= v]:
        summary = (
            f"The verdict depends on the scorer: they are opposite for {listed(opposite[:4])}."
        )
        return {"depends": True, "summary": summary}
    if unlike := [name for name, own in verdicts.items() if len(own) > 1]:
        summary = (
            f"On {listed(unlike[:4])}, one scorer’s verdict is not confirmed: another has too "
            "little evidence. None contradicts another."
        )
        return {"depends": None, "summary": summary}
    if all(own == {Verdict.UNDECIDED} for own in verdicts.values()):
        return {"depends": None, "summary": "No scorer has enough evidence for a verdict yet."}
    return {
        "depends": False,
        "summary": "Every scorer gives the same verdict, for every attribute.",
    }
