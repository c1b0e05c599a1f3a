"""The protocols by name."""

from qkern.data.examples import Examples
from qkern.studies.nested import Nested
from qkern.studies.paper import Paper
from qkern.studies.protocol import Protocol
from qkern.studies.request import Request


def make_plan(request: Request, examples: Examples) -> Protocol:
    return (Nested if request.protocol == "nested" else Paper)(request, examples)
