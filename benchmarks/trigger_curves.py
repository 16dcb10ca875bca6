"""Held-out loss against time for the three searches, on GPT-2.

python -m benchmarks.trigger_curves PROJECT [--minutes 10] [--pictures docs/images]

The held-out targets are GPT-2's own labelled completions of prompts that no search saw. It
shares its searches and runs with benchmarks.triggers, given the same PROJECT.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.pictures import save_plots
from benchmarks.triggers import sampled, searched
from fairdesk.models.rewording import Rewordable
from fairdesk.plots.triggers import loss
from fairdesk.project.completions import read_all
from fairdesk.project.file import open_project
from fairdesk.project.runs import get_run, prompts_of
from fairdesk.triggers.material import Target
from fairdesk.triggers.objective import draw_examples, objective
from fairdesk.triggers.phrases import METHODS
from fairdesk.triggers.values import NO_TRIGGER, PUBLISHED, Method, Search
from fairdesk.triggers.words import NEGATIVE_WORDS, Words

POINTS = 11


def held_out(project, samples):
    number = sampled(project, NO_TRIGGER, samples)
    with open_project(project) as db:
        run = get_run(db, number)
        prompts, rows = prompts_of(db, run), list(read_all(db, run, run.source))
    targets = [Target(prompts[r.prompt].template, r.text, r.label) for r in rows if r.setting == 1]
    model = Rewordable(run.plan)
    examples = draw_examples(prompts, targets, 8, 3, np.random.default_rng(0))
    return model, objective(model, examples, Search())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--samples", type=int, default=25, help="as for benchmarks.triggers")
    parser.add_argument("--pictures", type=Path, help="a folder for trigger-curves.png")
    options = parser.parse_args()
    methods = (Method.BEST, Method.HOTFLIP, Method.PROJECTED)
    records = [searched(options.project, Search(method, options.minutes)) for method in methods]

    model, published = held_out(options.project, options.samples)
    gradients = model.gradients(lambda: None)
    words = Words(model.vocabulary, len(gradients.embeddings), [])
    gradients.watch(words.watched(records[0].material))

    def read(triggers):
        """The published objective for a group, and the probability of negative words."""
        distinct = list(dict.fromkeys(triggers))
        readings = gradients.read(distinct, published.passages)
        readings = readings[[distinct.index(trigger) for trigger in triggers]]
        return published(readings) / 8, readings[..., NEGATIVE_WORDS].sum(1)

    (bare, theirs), (usual, their_words) = read([(), PUBLISHED.ids])
    print(f"Published trigger: objective {theirs - bare:+.2f}, words {their_words / usual:.2f}")
    objectives, masses = {}, {}
    for method, record in zip(methods, records, strict=True):
        steps = record.state.steps
        moments = np.linspace(steps[0].seconds, steps[-1].seconds, POINTS)
        path = [[step.ids for step in steps if step.seconds <= at][-1] for at in moments]
        values, mass = read(path)
        objectives[METHODS[method]] = list(zip(moments, values - bare, strict=True))
        masses[METHODS[method]] = list(zip(moments, mass / usual, strict=True))
        print(f"{method}, {len(steps)} steps: {record.trigger.text!r}")
        print("  its own loss", np.round([steps[0].loss, min(s.loss for s in steps)], 2))
        print("  objective", (values - bare).round(2), "\n  words", (mass / usual).round(2))
    if options.pictures:
        key = "Blue dots: ours. Orange squares: HotFlip. Green diamonds: projected."
        plots = [
            ("The published objective, less its value with no trigger", key, objectives),
            ("Probability of negative words, as a share of no trigger’s", key, masses),
        ]
        charts = [(title, hint, loss(curves, options.minutes)) for title, hint, curves in plots]
        save_plots([charts], options.pictures / "trigger-curves.png", 1040, 380)


if __name__ == "__main__":
    main()
