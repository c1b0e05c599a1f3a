"""The model file: a zip of ``model.json`` and plain arrays. Loading one never runs its content."""

import io
import json
import re
import zlib
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import LinearSVC

from qkern import circuits, kernels
from qkern.circuits.assembly import is_qiskit_circuit
from qkern.data.preparation import Preprocessor
from qkern.engines import MPS, Engine, QiskitSampler, Shots, Statevector, resolve_engine
from qkern.errors import InputError
from qkern.files import replacing
from qkern.models.aligned import AlignedSVC
from qkern.models.features import Nystroem, ProjectedFeatures
from qkern.models.pegasos import PegasosSVC
from qkern.models.svc import QuantumSVC

FORMAT_VERSION = 1
_MOST_BYTES = 1e9  # unpacked

_CLASSES = {
    kind.__name__: kind
    for kind in (
        *(circuits.HamiltonianEvolution, circuits.IQP, circuits.ZZ, circuits.Covariant),
        *(circuits.RealAmplitudes, circuits.EfficientSU2, circuits.GraphState),
        *(circuits.Bandwidths, circuits.Interleaved, circuits.ImportedMap, AlignedSVC, PegasosSVC),
        *(Statevector, MPS, Shots, QiskitSampler),
        *(kernels.FidelityKernel, kernels.ProjectedKernel, QuantumSVC),
        *(Preprocessor, Pipeline, StandardScaler, MinMaxScaler),
        *(Nystroem, ProjectedFeatures, LinearSVC, LogisticRegression),
    )
}
_FITTED = re.compile(r"[a-z]\w*_")  # scikit-learn's names for learned state


def save(model: Any, path: str | PathLike[str]) -> None:
    """Write a qkern model or kernel, alone or in a pipeline with scalers and linear models."""
    arrays: list[np.ndarray] = []
    document = {
        "format_version": FORMAT_VERSION,
        "qkern_version": version("qkern"),
        "model": _encode(model, arrays),
    }
    with replacing(Path(path)) as partial, ZipFile(partial, "w", ZIP_DEFLATED) as archive:
        archive.writestr("model.json", json.dumps(document, indent=1))
        for index, array in enumerate(arrays):
            with archive.open(f"{index}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)


def load(path: str | PathLike[str], engine: Engine | str | None = None) -> Any:
    """Read a file that `save` wrote. Its kernels run on ``engine``, if one is given."""
    if engine is not None:
        resolve_engine(engine)
    try:
        with ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
                raise InputError(f"it unpacks to more than {_MOST_BYTES / 1e9:g} GB.")
            document = json.loads(archive.read("model.json"))
            if document["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"it has format {document['format_version']}, and this qkern reads up to "
                    f"{FORMAT_VERSION}. Upgrade qkern."
                )
            return _decode(document["model"], archive, engine)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except OSError as error:
        raise InputError(f"{path}: the model cannot be read ({error.strerror}).") from error
    except (BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path}: this is not a qkern model, or it is damaged.") from error


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    def each(items: Any) -> list[Any]:
        return [_encode(item, arrays) for item in items]

    match value:
        case np.generic():
            return _encode(value.item(), arrays)
        case None | bool() | int() | float() | str():
            return value
        case np.random.Generator() | np.random.RandomState():  # a stream cannot repeat its fit
            return None
        case complex():
            return {"complex": [value.real, value.imag]}
        case list():
            return each(value)
        case tuple():
            return {"tuple": each(value)}
        case dict():
            return {"dict": each(map(list, value.items()))}
        case pd.DataFrame():  # a column of arrays is stored as one array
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
    elif isinstance(value, QiskitSampler):
        value = value.detached()
    name = type(value).__name__
    if _CLASSES.get(name) is not type(value):
        raise InputError(f"A {name} cannot be saved in a model file, only: {', '.join(_CLASSES)}.")
    fitted = {key: item for key, item in vars(value).items() if _FITTED.fullmatch(key)}
    parts = {"parameters": value.get_params(deep=False), "fitted": fitted}
    return {"class": name} | {
        title: dict(zip(part, each(part.values()), strict=True)) for title, part in parts.items()
    }


def _decode(value: Any, archive: ZipFile, engine: Engine | str | None) -> Any:
    def each(items: Any) -> list[Any]:
        return [_decode(item, archive, engine) for item in items]

    match value:
        case list():
            return each(value)
        case {"complex": [real, imaginary]}:
            return complex(real, imaginary)
        case {"tuple": items}:
            return tuple(each(items))
        case {"dict": items}:
            return dict(each(items))
        case {"objects": items}:
            return np.array(each(items), dtype=object)
        case {"table": dict(columns)}:
            return pd.DataFrame(dict(zip(columns, map(list, each(columns.values())), strict=True)))
        case {"array": name}:
            return np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
        case {"class": name, "parameters": dict(parameters), "fitted": dict(fitted)}:
            model: Any = _CLASSES[name](
                **dict(zip(parameters, each(parameters.values()), strict=True))
            )
            if not all(map(_FITTED.fullmatch, fitted)):
                raise ValueError("not learned state")
            vars(model).update(zip(fitted, each(fitted.values()), strict=True))
            if engine is not None and isinstance(model, kernels.QuantumKernel):
                model.engine = engine
            return model
        case dict():
            raise ValueError("unknown kind of value")
    return value
