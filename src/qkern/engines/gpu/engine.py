"""The GPU engine."""

import numpy as np

from qkern.circuits import Program
from qkern.engines.base import Embedding, Engine
from qkern.engines.blocks import parse_size
from qkern.engines.statevector.dense import is_single
from qkern.errors import InputError
from qkern.extras import needing

_PURPOSE = "The GPU engine"
_MOST_QUBITS = 30  # The kernels and cuBLAS count a state's amplitudes in 32-bit integers.
_LEAST_STATES = 3  # two rows to compare, and the prefix that they share


class CardError(InputError):
    """The card could not finish a job that it had taken on."""


class GPU(Engine):
    """Exact simulation of whole states on an NVIDIA GPU, for deep circuits of up to 30 qubits.

    It needs the extra ``qkern[gpu]``. It runs any circuit, and gives no gradients. Threads and
    processes take turns on the card, and leave nothing in its memory.

    Parameters
    ----------
    memory : str or int, default=None
        The most of the card's memory that states may take, in bytes or as text such as "8GB". They
        never get over nine tenths of what is free. Rows that do not fit are simulated in blocks.
    precision : {"double", "single"}, default="double"
        The precision in which states are simulated and multiplied. Single precision halves their
        memory, and is far quicker on cards for games. It is within 1e-5, plus 1e-7 for each gate.

    Examples
    --------
    >>> import qkern as qk
    >>> kernel = qk.FidelityKernel(qk.IQP(0.1), engine=qk.GPU(memory="20GB"))
    >>> kernel(np.eye(26)).shape  # doctest: +SKIP
    (26, 26)
    """

    exact = True

    def __init__(self, memory: str | int | None = None, precision: str = "double"):
        self.memory = memory
        self.precision = precision

    def check_width(self, n_qubits: int) -> None:
        if n_qubits > _MOST_QUBITS:
            raise InputError(f"{n_qubits} qubits are over the GPU's limit of {_MOST_QUBITS}.")
        needed, room = (_LEAST_STATES * self._dtype.itemsize) << n_qubits, self._room()
        if needed > room:
            raise InputError(
                f"{n_qubits} qubits need {needed / 1e9:.3g} GB on the GPU, where states may take "
                f"{room / 1e9:.3g} GB. Each further qubit doubles the memory: use fewer features, "
                "or another engine."
            )

    def embed(self, program: Program, X: np.ndarray, weights: np.ndarray) -> Embedding:
        self.check_width(program.n_qubits)
        with needing("gpu", _PURPOSE):  # Only this loads cuBLAS.
            from qkern.engines.gpu.states import CardStates
        return CardStates(program, X, weights, room=self._room(), dtype=self._dtype)

    @property
    def _dtype(self) -> np.dtype:
        return np.dtype(np.complex64 if is_single(self.precision) else np.complex128)

    def _room(self) -> int:
        with needing("gpu", _PURPOSE):
            from qkern.engines.gpu.card import current_card
        room = current_card().room
        return room if self.memory is None else min(parse_size(str(self.memory)), room)
