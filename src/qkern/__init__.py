"""Quantum kernel methods: does one help on your data, and with which settings?

Start with a study. It compares quantum kernels with tuned classical models::

    import qkern as qk

    table = qk.read_table("iris")
    result = qk.study(table, "species")
    print(result)    # the verdict and the scores
    result.model     # a fitted scikit-learn model, as is result.classical_model

The same jobs run from the command line: see ``qkern --help``.

These are all the names, by task. ``help(qk.NAME)`` explains each one, with an example.
"""

import re
import textwrap
import traceback
from pathlib import Path

import lazy_loader

# The names are listed in __init__.pyi. Each is imported when it is first used, so that
# `import qkern` and `qkern --help` are instant.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _names_by_task() -> str:
    """The names in the stub, under the comments that head them there."""
    text = ""
    for section in Path(__file__).with_suffix(".pyi").read_text().split("\n\n# ")[1:]:
        names = ", ".join(re.findall(r" as (\w+)", section))
        text += f"\n{section.splitlines()[0]}\n{textwrap.indent(textwrap.fill(names, 92), '    ')}"
    return text


__doc__ = f"{__doc__}{_names_by_task()}"


def __dir__() -> list[str]:
    # help() prints the whole documentation of every name that dir() gives it, which would bury the
    # guide above under thousands of lines. It has no setting for that, so it is given no names.
    is_for_help = any(
        frame.f_code.co_name == "docmodule" for frame, _ in traceback.walk_stack(None)
    )
    return [] if is_for_help else list(__all__)
