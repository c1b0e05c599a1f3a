"""Appendix C, with Aer and the noise model of ibm_nairobi in place of the device."""

import argparse
from collections.abc import Iterable
from math import comb
from typing import Any

import pandas as pd
from qiskit import generate_preset_pass_manager
from qiskit.primitives.containers.sampler_pub import SamplerPub
from qiskit_aer.primitives import SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeNairobiV2
from sklearn.metrics import f1_score, roc_auc_score

import qkern as qk

from ..claims import markdown
from .data import Split, ad_hoc
from .settings import SEED
from .training import at_start

SHOTS, MOST_STEPS = 100, 200
# Table 2: ROC AUC and F1, by ansatz, k and s.
PAPER = {
    ("HE", 96, 1): (0.85, 0.721),
    ("HE", 32, 1): (0.904, 0.906),
    ("HE", 32, 8): (0.94, 0.889),
    ("HE", 16, 4): (0.995, 0.953),
    ("HE", 4, 8): (0.992, 0.953),
    ("RA", 96, 1): (0.86, 0.8),
    ("RA", 32, 1): (0.807, 0.694),
    ("RA", 32, 8): (0.859, 0.766),
    ("RA", 16, 4): (0.891, 0.812),
}


class Inspector:
    """A noisy sampler that counts its circuits, and refuses any that the device would."""

    def __init__(self) -> None:
        self.backend, self.circuits = FakeNairobiV2(), 0
        self._sampler = SamplerV2.from_backend(self.backend)  # a seed would repeat in every job

    def run(self, pubs: Iterable[Any], *, shots: int) -> Any:
        (pub,) = (SamplerPub.coerce(pub, shots) for pub in pubs)
        for step in pub.circuit.data:
            qubits = tuple(pub.circuit.find_bit(qubit).index for qubit in step.qubits)
            if step.name != "barrier" and not self.backend.target.instruction_supported(
                step.name, qubits
            ):
                raise ValueError(f"{step.name} on {qubits} is not native.")
        self.circuits += pub.size
        return self._sampler.run([pub])


def run(data: Split, ansatz: str, k: int, s: int, steps: int) -> dict[str, object]:
    sampler = Inspector()
    passes = generate_preset_pass_manager(
        3, sampler.backend, initial_layout=[1, 2], seed_transpiler=SEED
    )
    engine = qk.QiskitSampler(sampler, sampler.backend, SHOTS, pass_manager=passes)
    kernel = at_start(qk.FidelityKernel(qk.ZZ(), engine=engine), ansatz, 2)
    model = qk.AlignedSVC(
        kernel, 1.0, None, k, s, steps, "spsa-paper", random_state=SEED, keep="lowest"
    )
    estimate = qk.estimate_cost(model, sampler.backend, shape=data.X.shape).stages["circuits"]
    model.fit(data.X, data.y)
    counted, decisions = sampler.circuits, model.decision_function(data.X_test)
    return {
        "ROC AUC": roc_auc_score(data.y_test, decisions),
        "F1": f1_score(data.y_test, decisions > 0, average="macro"),
        "at the sampler": counted,
        "queries": model.queries_ + model.fit_queries_,
        "estimate": estimate["alignment"] + estimate["training"],
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--circuits",
        type=int,
        default=40_000,
        help=f"that an alignment may take, which can cut its {MOST_STEPS} steps short",
    )
    budget, rows = parser.parse_args().circuits, []
    for (ansatz, k, s), (area, f1) in PAPER.items():
        steps = max(1, min(MOST_STEPS, budget // (2 * s * comb(k, 2))))
        found = run(ad_hoc(), ansatz, k, s, steps)
        for name, theirs in ("ROC AUC", area), ("F1", f1):
            found[name] = f"{theirs:.2f} / {found[name]:.2f}"
        rows.append({"ansatz": ansatz, "k": k, "s": s, "steps": steps} | found)
    print(markdown(pd.DataFrame(rows)))
