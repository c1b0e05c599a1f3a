# ruff: noqa: I001

# Find out whether a quantum kernel helps
from .workflows.study import study as study
from .workflows.study import StudyResult as StudyResult
from .workflows.study import load_study as load_study
from .studies.families.precomputed import Precomputed as Precomputed
from .workflows.benchmark import benchmark as benchmark
from .reports.benchmark import BenchmarkResult as BenchmarkResult

# Look into the results
from .reports.page import write_report as write_report
from .studies.results.analysis import Analysis as Analysis
from .reports import plots as plots

# Read, prepare or generate data
from .workflows.tables import read_table as read_table
from .data.preparation import Preprocessor as Preprocessor
from .datasets.synthetic import make_ad_hoc as make_ad_hoc
from .datasets.synthetic import make_cosets as make_cosets

# Choose a feature map, which is the circuit that encodes a row
from .circuits import HamiltonianEvolution as HamiltonianEvolution
from .circuits import IQP as IQP
from .circuits import ZZ as ZZ
from .circuits.encodings import Pauli as Pauli
from .circuits.encodings import Angle as Angle
from .circuits.encodings import Amplitude as Amplitude
from .circuits.encodings import Reuploading as Reuploading
from .circuits.encodings import Chebyshev as Chebyshev
from .circuits import Covariant as Covariant

# Bring a circuit of your own, or export one
from .circuits.foreign.qiskit_import import from_qiskit as from_qiskit
from .circuits.foreign.pennylane_import import from_pennylane as from_pennylane
from .circuits.assembly import to_qiskit as to_qiskit
from .circuits import FeatureMap as FeatureMap
from .circuits import Gate as Gate

# Turn a feature map into a kernel
from .kernels import FidelityKernel as FidelityKernel
from .kernels import ProjectedKernel as ProjectedKernel
from .kernels import ExpectationKernel as ExpectationKernel

# Fit, save and load a model
from .models import QuantumSVC as QuantumSVC
from .models import QuantumSVR as QuantumSVR
from .models import PegasosSVC as PegasosSVC
from .svm.path import svc_path as svc_path
from .models import save as save
from .models import load as load

# Use a kernel with scikit-learn's own models, JAX or PyTorch
from .models import GramTransformer as GramTransformer
from .kernels.gaussian_process import GaussianProcessKernel as GaussianProcessKernel
from .models import ProjectedFeatures as ProjectedFeatures
from .models import Nystroem as Nystroem
from .kernels.frameworks import to_jax as to_jax
from .kernels.frameworks import to_torch as to_torch

# Give a circuit weights that can be trained
from .circuits import RealAmplitudes as RealAmplitudes
from .circuits import EfficientSU2 as EfficientSU2
from .circuits import GraphState as GraphState
from .circuits import Bandwidths as Bandwidths
from .circuits import Interleaved as Interleaved

# Train those weights, or search for a whole circuit
from .alignment.align import align as align
from .alignment.align import AlignmentResult as AlignmentResult
from .models import AlignedSVC as AlignedSVC
from .workflows.search import search_circuit as search_circuit
from .workflows.search import SearchResult as SearchResult

# Examine a Gram matrix, which holds a kernel's values for all pairs of rows
from .diagnostics import geometric_difference as geometric_difference
from .diagnostics import model_complexity as model_complexity
from .diagnostics import approximate_dimension as approximate_dimension
from .diagnostics import eigenvalues as eigenvalues
from .diagnostics import concentration as concentration
from .diagnostics import relabel as relabel

# Choose a simulator, or write your own
from .engines import Statevector as Statevector
from .engines import MPS as MPS
from .engines import LightCone as LightCone
from .engines import Engine as Engine
from .engines import Embedding as Embedding

# Run with shots or on a device
from .engines import Shots as Shots
from .engines import QiskitSampler as QiskitSampler
from .engines import QiskitEstimator as QiskitEstimator
from .kernels import GramRepair as GramRepair
from .devices.cost import estimate_cost as estimate_cost
from .devices.running import run_plan as run_plan

# Catch bad input
from .errors import InputError as InputError
