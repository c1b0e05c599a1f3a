"""Where a user's call begins and ends, so that the journal knows which calls did not finish."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from qkern.errors import InputError


@dataclass
class Call:
    """One call, such as a fit, which may send many requests to a device."""

    requests: Counter[bytes] = field(default_factory=Counter)
    when_finished: list[Callable[[], None]] = field(default_factory=list)
    was_cut_short: bool = False
    has_announced: bool = False  # that results come from the journal


_current: ContextVar[Call | None] = ContextVar("call", default=None)


@contextmanager
def one_call() -> Iterator[Call]:
    """Everything that a device measures in this block belongs to one call, and resumes as one.

    A block inside another is part of the outer one. A call that ends in a refusal counts as
    finished, since the same results would be refused again.
    """
    outer = _current.get()
    call = outer or Call()
    token = _current.set(call)
    try:
        yield call
    except InputError:
        raise
    except BaseException:
        call.was_cut_short = True
        raise
    finally:
        _current.reset(token)
        if outer is None and not call.was_cut_short:
            for finish in call.when_finished:
                finish()
