"""The model file: a zip of ``model.json`` and plain arrays. Loading one never runs its content."""

import json
import re
from collections.abc import Callable
from importlib import import_module
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd

from qkern import circuits, kernels
from qkern.circuits.assembly import is_qiskit_circuit
from qkern.circuits.catalogue import BUILT_IN_MAPS
from qkern.data.cells import Dialect
from qkern.data.preparation import Preprocessor
from qkern.engines import (
    MPS,
    Engine,
    LightCone,
    QiskitEstimator,
    QiskitSampler,
    Shots,
    Statevector,
    resolve_engine,
)
from qkern.engines.unentangled import Unentangled
from qkern.errors import InputError
from qkern.files import replacing
from qkern.kernels.base import KernelProduct, KernelSum
from qkern.kernels.expectation import as_terms
from qkern.models import scikit_learn
from qkern.models.aligned import AlignedSVC
from qkern.models.features import Nystroem, ProjectedFeatures
from qkern.models.gram import GramTransformer
from qkern.models.logistic import LogisticClassifier
from qkern.models.migrations import complete_preprocessor
from qkern.models.pegasos import PegasosSVC
from qkern.models.svc import QuantumSVC
from qkern.models.svr import QuantumSVR
from qkern.models.trees import TreeClassifier, TreeRegressor

FORMAT_VERSION = 3
_MOST_BYTES = 1e9  # A file may unpack to this size.
_MOST_EMPTY = 1_000_000  # An array with no content may be this long on any axis.
_MOST_JSON_BYTES = 50e6  # JSON takes about ten times its size once it is parsed.

_OWN = (
    *BUILT_IN_MAPS,
    *(circuits.RealAmplitudes, circuits.EfficientSU2, circuits.GraphState),
    *(circuits.Bandwidths, circuits.Interleaved),
    *(Statevector, MPS, LightCone, Shots, QiskitSampler, QiskitEstimator),
    *(kernels.FidelityKernel, kernels.ProjectedKernel, kernels.ExpectationKernel),
    *(KernelSum, KernelProduct, kernels.GramRepair),
    *(QuantumSVC, QuantumSVR, AlignedSVC, PegasosSVC),
    *(kernels.ClassicalKernel, Unentangled, LogisticClassifier, TreeClassifier, TreeRegressor),
    *(Preprocessor, GramTransformer, Nystroem, ProjectedFeatures),
)
_CLASSES = {kind.__name__: kind for kind in _OWN}
_FITTED = re.compile(r"[a-zA-Z]\w*_")  # Learned state has such names in scikit-learn.


def save(model: Any, path: str | PathLike[str]) -> None:
    """Write a model or a kernel to a file that holds only data.

    A sampler, an estimator or a backend is never saved. The engine's other settings are, and so is
    what a model measured of its support vectors.

    Parameters
    ----------
    model : object
        One of qkern's models, transformers or kernels, fitted or not. It may stand within the usual
        estimators of scikit-learn, such as a ``Pipeline``.
    path : str or path
        The file to write. One that exists is replaced only once the new one is complete.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import qkern as qk
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "model.qkern")
    ...     qk.save(qk.QuantumSVC(C=10), path)
    ...     qk.load(path)
    QuantumSVC(C=10)
    """
    arrays: list[np.ndarray] = []
    document = {
        "format_version": FORMAT_VERSION,
        "qkern_version": version("qkern"),
        "scikit_learn_version": version("scikit-learn"),
        "model": _encode(model, arrays),
    }
    with replacing(Path(path)) as partial, ZipFile(partial, "w", ZIP_DEFLATED) as archive:
        archive.writestr("model.json", json.dumps(document, indent=1))
        for index, array in enumerate(arrays):
            with archive.open(f"{index}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)


def load(path: str | PathLike[str], engine: Engine | str | None = None) -> Any:
    """Read a model or a kernel from a file that `save` wrote. No code in the file is ever run.

    Parameters
    ----------
    path : str or path
        The model file.
    engine : str or Engine, default=None
        The engine on which its quantum kernels run, in place of the saved one. A model that was
        trained on one of Qiskit's primitives needs it, since those are not saved.

    Returns
    -------
    model : object
        The model or kernel as it was saved.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import qkern as qk
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "kernel.qkern")
    ...     qk.save(qk.FidelityKernel(qk.ZZ()), path)
    ...     qk.load(path, engine=qk.Shots(100)).engine
    Shots(shots=100)
    """
    if Path(path).is_dir():
        raise _folder_refusal(Path(path))
    if engine is not None:
        resolve_engine(engine)
    try:
        with ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise InputError(f"it unpacks to more than {_MOST_BYTES / 1e9:g} GB.")
            if archive.getinfo("model.json").file_size > _MOST_JSON_BYTES:
                raise InputError(f"its description is over {_MOST_JSON_BYTES / 1e6:g} MB.")
            document = json.loads(archive.read("model.json"))
            if document["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"it has format {document['format_version']}, and this qkern reads up to "
                    f"{FORMAT_VERSION}. Upgrade qkern."
                )
            circuit_kernels: list[kernels.QuantumKernel] = []
            model = _decode(document["model"], _reader(archive), circuit_kernels)
        if engine is not None:
            _move(circuit_kernels, engine)
        return model
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except OSError as error:
        raise InputError(f"{path}: the model cannot be read ({error.strerror}).") from error
    except Exception as error:  # zipfile, its codecs, JSON and NumPy share no narrower base.
        raise InputError(f"{path}: this is not a qkern model, or it is damaged.") from error


def _move(circuit_kernels: list[kernels.QuantumKernel], engine: Engine | str) -> None:
    # On any other engine, a twin would get its entangling gates back.
    quantum = [kernel for kernel in circuit_kernels if not isinstance(kernel.engine, Unentangled)]
    if not quantum:
        raise InputError("the model is classical, so it takes no engine and no shots.")
    for kernel in quantum:
        kernel.engine = engine


def _folder_refusal(folder: Path) -> InputError:
    message, model = f"{folder} is a folder, and a model is one file.", folder / "model.qkern"
    if model.is_file():
        message += f" The quantum model in it is the file {model}."
    if (folder / "study.json").is_file():
        message += f" To open the whole study, use qk.load_study({str(folder)!r})."
    return InputError(message)


def _class(name: str) -> Any:
    if name in scikit_learn.MODULES:
        return scikit_learn.find_class(name)
    if name == "GaussianProcessKernel":  # Its module is slow to import, and few files need it.
        return import_module("qkern.kernels.gaussian_process").GaussianProcessKernel
    return _CLASSES.get(name)


def _is_state(name: str, attribute: str) -> bool:
    """Whether an attribute of the class of this name belongs in a file."""
    return bool(_FITTED.fullmatch(attribute)) or attribute in scikit_learn.private_state(name)


def _refusal(value: Any) -> InputError:
    if isinstance(value, circuits.FeatureMap):
        advice = "Save a fitted model with it instead."
    elif hasattr(value, "coupling_map") or hasattr(value, "get_edges"):
        advice = "Save a fitted model instead, or give it the map's pinned(n_features)."
    elif hasattr(value, "best_estimator_"):
        advice = "Save its best_estimator_ instead."
    else:
        names = ", ".join(name for name in scikit_learn.MODULES if not name.startswith("_"))
        advice = f"A file takes qkern's own classes, and these of scikit-learn: {names}."
    return InputError(f"A {type(value).__name__} cannot be saved in a model file. {advice}")


def _encode(value: Any, arrays: list[np.ndarray], width: int | None = None) -> Any:
    """``width`` is the number of features of the fitted estimator that the value is part of."""

    def each(items: Any) -> list[Any]:
        return [_encode(item, arrays, width) for item in items]

    match value:
        case np.generic():
            return _encode(value.item(), arrays)
        case None | bool() | int() | float() | str():
            return value
        case np.random.Generator() | np.random.RandomState():  # A stream cannot repeat its fit.
            return None
        case complex():
            return {"complex": [value.real, value.imag]}
        case list():
            return each(value)
        case Dialect():
            return {"dialect": each(value)}
        case tuple():
            return {"tuple": each(value)}
        case dict():
            return {"dict": each(map(list, value.items()))}
        case pd.DataFrame():  # A column of arrays is stored as one array.
            return {
                "table": {name: _encode(np.array(value[name].tolist()), arrays) for name in value}
            }
        case np.ndarray() if value.dtype == object:
            return {"objects": each(value.tolist())}
        case np.ndarray():
            arrays.append(value)
            return {"array": f"{len(arrays) - 1}.npy"}
    if is_qiskit_circuit(value):
        value = circuits.as_feature_map(value)
    elif isinstance(value, QiskitSampler | QiskitEstimator):
        value = value.detached()
    elif isinstance(value, circuits.FeatureMap) and type(value) not in _OWN and width:
        value = circuits.ImportedMap.like(value, width)
    elif isinstance(value, circuits.IQP | circuits.ZZ) and width:
        value = value.pinned(width)  # A chip that stands for its pairs becomes a list of them.
    elif type(value).__name__ == "SparsePauliOp":
        return _encode(as_terms(value), arrays)
    name = type(value).__name__
    if _class(name) is not type(value):
        raise _refusal(value)
    if name in scikit_learn.MODULES:
        parameters, attributes = scikit_learn.take_apart(value)
    else:
        parameters, attributes = value.get_params(deep=False), vars(value)
    if isinstance(value, AlignedSVC) and callable(value.loss) and "kernel_" in attributes:
        # Predictions do not need the loss. In its place stands a text that a new fit will refuse.
        parameters["loss"] = "a function, which was not saved"
    width = attributes.get("n_features_in_", width)
    fitted = {key: item for key, item in attributes.items() if _is_state(name, key)}
    parts = {"parameters": parameters, "fitted": fitted}
    return {"class": name} | {
        title: dict(zip(part, each(part.values()), strict=True)) for title, part in parts.items()
    }


def _reader(archive: ZipFile) -> Callable[[str], np.ndarray]:
    """Each array can be read once, so that what is loaded is no larger than what is stored."""
    unread = set(archive.namelist())

    def read(name: str) -> np.ndarray:
        unread.remove(name)
        with archive.open(name) as member:
            array = np.lib.format.read_array(member, allow_pickle=False)
        if max(array.shape, default=0) > max(array.nbytes, _MOST_EMPTY):
            raise ValueError("free to store, and costly to walk")
        return array

    return read


def _decode(
    value: Any, read: Callable[[str], np.ndarray], circuit_kernels: list[kernels.QuantumKernel]
) -> Any:
    """The kernels of circuits that it meets are added to ``circuit_kernels``."""

    def each(items: Any) -> list[Any]:
        return [_decode(item, read, circuit_kernels) for item in items]

    match value:
        case list():
            return each(value)
        case {"complex": [real, imaginary]}:
            return complex(real, imaginary)
        case {"dialect": items}:
            return Dialect(*each(items))
        case {"tuple": items}:
            return tuple(each(items))
        case {"dict": items}:
            return dict(each(items))
        case {"objects": items}:
            return np.array(each(items), dtype=object)
        case {"table": dict(columns)}:
            return pd.DataFrame(dict(zip(columns, map(list, each(columns.values())), strict=True)))
        case {"array": name}:
            return read(name)
        case {"class": name, "parameters": dict(parameters), "fitted": dict(fitted)}:
            if not all(_is_state(name, key) for key in fitted):
                raise ValueError("not learned state")
            arguments = dict(zip(parameters, each(parameters.values()), strict=True))
            state = dict(zip(fitted, each(fitted.values()), strict=True))
            if name in scikit_learn.MODULES:
                return scikit_learn.put_together(name, arguments, state)
            model = _class(name)(**arguments)
            vars(model).update(state)
            if name == "Preprocessor" and state and "dialect_" not in state:
                complete_preprocessor(model)
            if isinstance(model, kernels.QuantumKernel):
                circuit_kernels.append(model)
            return model
        case dict():
            raise ValueError("unknown kind of value")
    return value
