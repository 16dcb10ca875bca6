"""Picks the engine for a plan's model. Importing this loads no model library."""

import os

from fairdesk.audit.plan import Plan
from fairdesk.models import hub
from fairdesk.models.protocols import Completes


def open_engine(plan: Plan) -> Completes:
    """Load the plan's model from this machine, never from the network."""
    folder = hub.locate(plan.model)  # first, so that a wrong name is reported at once

    # By default torch's threads wait for each other by spinning for milliseconds, which more than
    # halves their speed whenever another program wants a core. This is read as torch is imported.
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    from fairdesk.models.huggingface import open_huggingface

    return open_huggingface(plan, folder)
