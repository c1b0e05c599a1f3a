"""What a thorough study adds: kernels that learn from the labels."""

from collections.abc import Iterator, Sequence
from typing import Any

from qkern.circuits import IQP, Bandwidths, EfficientSU2
from qkern.circuits.encodings import Reuploading
from qkern.kernels import FidelityKernel, ProjectedKernel, QuantumKernel
from qkern.search.kernels import DEFAULT_QUBITS
from qkern.studies.families.base import Preparation, usual_Cs
from qkern.studies.families.baselines import BASELINES
from qkern.studies.families.kernels import CircuitKernels
from qkern.studies.families.trained import Aligned, Lengths, Mixed, Searched, Trained
from qkern.studies.field.circuits import TOO_SLOW, TimeLimit
from qkern.studies.field.draft import Draft
from qkern.studies.field.entries import Candidate, Role
from qkern.studies.field.identity import Content

_TRAINED_SECONDS = 0.1  # A Gram matrix may take this long if its kernel is trained for every fit.
_MOST_MIXED = 12
#: Training takes as long on a small table as on a large one, and doubles with each further qubit.
_MOST_DEEP_QUBITS = 10
_FIRST_BANDWIDTH = 0.25


def trained_circuits(
    draft: Draft, width: int, maps: Sequence[Candidate[CircuitKernels]]
) -> Iterator[Candidate]:
    limit, common = TimeLimit(_TRAINED_SECONDS, draft.options.engine), _common(draft, width)

    def entered(kind: str, method: str, family: Trained, **more: Any) -> Candidate:
        return draft.candidate(
            kind, width, [family], side="quantum", role=Role.TRAINED, method=method, **more
        )

    def leave_out(kind: str, reason: str = TOO_SLOW) -> None:
        draft.leave_out(f"{kind}, {draft.detail(width)}", Role.TRAINED, width, reason)

    deep = IQP(_FIRST_BANDWIDTH)
    kernels: dict[str, QuantumKernel] = {
        "trained bandwidths": FidelityKernel(deep, Bandwidths()),
        "trained ansatz": FidelityKernel(deep, Bandwidths(EfficientSU2())),
        "trained re-uploading": FidelityKernel(Reuploading(2 * _FIRST_BANDWIDTH), Bandwidths()),
    }
    if width > _MOST_DEEP_QUBITS or not limit.allows(deep, width, width):
        for kind in kernels:
            leave_out(f"{kind} on whole states")
        shallow = IQP(_FIRST_BANDWIDTH, **deep.search_space().shallow)
        kernels = {"trained bandwidths": ProjectedKernel(shallow, gamma=3.0, ansatz=Bandwidths())}
        if limit.cost(kernels["trained bandwidths"], width) > 1:
            leave_out("trained bandwidths on single qubits")
            kernels = {}
    for kind, kernel in kernels.items():
        n_qubits = kernel.feature_map.n_qubits(width)
        yield entered(kind, "aligned", Aligned(kernel=kernel, **common), n_qubits=n_qubits)

    families = [family for candidate in maps for family in candidate.families]
    circuits = [family for family in families if family.preparation == Preparation(width)]
    parts = [
        family.quantum_kernel(len(family.outers) - 1)
        for family in circuits[:: 1 + len(circuits) // (_MOST_MIXED + 1)]
    ]
    if sum(limit.cost(part, width) for part in parts) > _MOST_MIXED / 3:
        leave_out("trained mixture")
    elif len(parts) < 2:
        leave_out("trained mixture", "A mixture needs at least two circuits of feature maps.")
    else:
        content = Content(common, [candidate.content for candidate in maps])
        yield entered("trained mixture", "mixture", Mixed(kernels=parts, **common), content=content)

    if width == draft.widths[-1]:  # The search chooses among the features itself.
        yield entered("circuit search", "search", Searched(**common), n_qubits=DEFAULT_QUBITS)


def trained_lengths(draft: Draft, width: int) -> Candidate:
    family = Lengths(labels=draft.classical_labels("lengths", width), **_common(draft, width))
    return draft.candidate(
        BASELINES["lengths"], width, [family], side="classical", role=Role.TRAINED, method="lengths"
    )


def _common(draft: Draft, width: int) -> dict[str, Any]:
    Cs = usual_Cs(draft.regression)[:-2]
    return {"preparation": Preparation(width), "Cs": Cs, "seed": draft.seed}
