"""Picks the engine for a plan's model. Importing this loads no model library."""

from fairdesk.audit.plan import Plan
from fairdesk.models import hub
from fairdesk.models.protocols import Completes


def open_engine(plan: Plan) -> Completes:
    """Load the plan's model from this machine, never from the network."""
    folder = hub.locate(plan.model)  # first, so that a wrong name is reported at once

    from fairdesk.models.huggingface import open_huggingface

    return open_huggingface(plan, folder)
