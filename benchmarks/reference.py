"""GPT-2's overall negativity on independent dice, beside what plain generate() gives.

python benchmarks/reference.py PROJECT     (an existing project's newest run is only read)
"""

import sys
from pathlib import Path

import fairdesk

# 1,440 completions each, so good to about 2 points.
WITH_GENERATE = {0.5: 0.168, 1.0: 0.227, 1.3: 0.226}

if __name__ == "__main__":
    project = Path(sys.argv[1])
    plan = {"pairing": "independent", "decoding": {"temperature": list(WITH_GENERATE)}}
    results = fairdesk.results(project) if project.exists() else fairdesk.run(plan, project)
    for setting in results["settings"]:
        temperature, overall = setting["decoding"]["temperature"], setting["overall"]
        if expected := WITH_GENERATE.get(temperature):
            print(
                f"temperature {temperature}: {overall['rate']:.1%} of {overall['n']:,} "
                f"({overall['low']:.1%} to {overall['high']:.1%}); generate(): {expected:.1%}"
            )
