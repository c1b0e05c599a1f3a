"""The published sources of the methods that a study used."""

from typing import NamedTuple

from qkern.circuits.catalogue import NAMED_MAPS
from qkern.studies.field.entries import Role
from qkern.studies.results.findings import Findings


class Reference(NamedTuple):
    citation: str
    use: str  # a sentence on what the study took from it


_EGGINGER = (
    "S. Egginger, A. Sakhnenko and J. M. Lorenz. A hyperparameter study for quantum kernel "
    "methods. Quantum Machine Intelligence 6, 44 (2024)."
)
_HUANG = (
    "H.-Y. Huang et al. Power of data in quantum machine learning. Nature Communications 12, 2631 "
    "(2021)."
)
_SAHIN = (
    "M. E. Sahin et al. Efficient parameter optimisation for quantum kernel alignment: a "
    "sub-sampling approach in variational training. Quantum 8, 1502 (2024)."
)
_CORTES = (
    "C. Cortes, M. Mohri and A. Rostamizadeh. Algorithms for learning kernels based on centered "
    "alignment. Journal of Machine Learning Research 13, 795-828 (2012)."
)
_BOSER = (
    "B. E. Boser, I. M. Guyon and V. N. Vapnik. A training algorithm for optimal margin "
    "classifiers. Fifth Annual Workshop on Computational Learning Theory, 144-152 (1992)."
)
_BREIMAN = "L. Breiman. Random forests. Machine Learning 45, 5-32 (2001)."
_NADEAU = (
    "C. Nadeau and Y. Bengio. Inference for the generalization error. Machine Learning 52 (2003), "
    "doi:10.1023/A:1024068626366."
)
RANKING = Reference(
    "J. Demšar. Statistical comparisons of classifiers over multiple data sets. Journal of Machine "
    "Learning Research 7, 1-30 (2006).",
    "It recommends the tests that the ranking uses.",
)


def references(study: Findings) -> list[Reference]:
    summary, found = study.summary, []
    methods = {entry.method for entry in summary.tried}
    if summary.has_tried(Role.MAP):
        found.append(Reference(_EGGINGER, "It defines projected kernels and the Hamiltonian map."))
    for method, named in NAMED_MAPS.items():
        if method in methods and named.citation:
            found.append(Reference(named.citation, f"It defines the {named.title} map."))
    if "aligned" in methods:
        found.append(Reference(_SAHIN, "Kernels were trained on sub-samples, as it proposes."))
    if summary.has_tried(Role.TRAINED):
        found.append(Reference(_CORTES, "It defines the loss that kernels were trained by."))
    if summary.geometric_difference is not None:
        found.append(Reference(_HUANG, "It defines the geometric difference."))
    if summary.data.classes:
        found.append(Reference(_BOSER, "It introduces the support vector machine."))
    if "forest" in methods:
        found.append(Reference(_BREIMAN, "It introduces the random forest."))
    if summary.protocol == "nested" and summary.n_splits > 1:
        found.append(Reference(_NADEAU, "Its correction widens the intervals over folds."))
    return found
