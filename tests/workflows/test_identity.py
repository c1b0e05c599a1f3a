"""A folder's results are served again only to the code that made them."""

import runpy
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from sklearn.ensemble import ExtraTreesClassifier

import qkern as qk
from qkern.studies.field import identity
from qkern.studies.field.identity import Content

X, Y = qk.make_ad_hoc(50, random_state=0)
RBF = """
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

def kernel(X, Y):
    return rbf_kernel(X, Y, gamma=number())

def scorer(model, X, y):
    return number() * np.mean(model.predict(X) == y)

class Model(LogisticRegression):
    def fit(self, X, y):
        return super().fit(X * number(), y)
"""
USES = {
    "quantum models": lambda names: {"quantum": {"mine": names["kernel"]}},
    "metric": lambda names: {"metric": names["scorer"]},
    "classical models": lambda names: {"classical": {"mine": names["Model"]()}},
}


def defined(source):
    names = {"__name__": "mine"}
    exec(textwrap.dedent(source), names)
    return names


def study(out, **options):
    options = {"quantum": {"zz": qk.FidelityKernel(qk.ZZ())}, "cv": 2} | options
    return qk.study(X, Y, out=out, progress=False, **options)


@pytest.mark.parametrize("part", USES)
@pytest.mark.usefixtures("_lean_studies")
def test_an_edit_of_a_module_or_of_a_file_that_it_reads_is_noticed(part, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.chdir(tmp_path)

    def run(factor, stored):
        (tmp_path / "number.txt").write_text(stored)
        number = f"def number():\n    return {factor} * np.loadtxt('number.txt').item()"
        (tmp_path / "mine.py").write_text(RBF + number)
        monkeypatch.delitem(sys.modules, "mine", raising=False)
        return study("out", **USES[part](vars(__import__("mine"))))

    first, written = run(1, "1"), (tmp_path / "out" / "summary.json").stat().st_mtime_ns
    assert run(1, "1").summary == first.summary
    assert (tmp_path / "out" / "summary.json").stat().st_mtime_ns == written
    for edit in (20, "1"), (1, "2"):
        with pytest.raises(qk.InputError, match=f"differs in {part}"):
            run(*edit)


@pytest.mark.parametrize(
    "source",
    [
        "def f(x): return {} * x",
        "G = {}\ndef f(x): return [G * v for v in x]",
        "def f(x, g={}): return g * x",
        "f = (lambda g: lambda x: g * x)({})",
        "import functools\nf = functools.partial(max, {})",
        "import functools\n@functools.cache\ndef g(): return {}\ndef f(): return g()",
        "def g(x): return f(x) * {}\ndef f(x): return g(x)",
        "import numpy\nW = numpy.full(9999, {})\ndef f(): return W",
        "import types\nm = types.ModuleType('m')\nm.G = {}\ndef f(): return m.G",
        "class A:\n  G = {}\nclass B(A): pass\nf = B()",
        "class A:\n  @property\n  def g(self): return {}\nf = A()",
        "class A:\n  @staticmethod\n  def g(): return {}\nf = A()",
        "import dataclasses\n@dataclasses.dataclass\nclass A:\n  g: int\nf = A({})",
        "import sklearn.metrics as m\nf = m.make_scorer(m.fbeta_score, beta={})",
        "def f():\n  try: import absent\n  except ImportError: return {}",
        "import functools\nclass W:\n  pass\nf = functools.update_wrapper(W(), max)\nf.g = {}",
        "import numba\n@numba.njit\ndef f(x): return {} * x",
    ],
)
def test_a_digest_follows_the_content_and_nothing_else(source):
    first, again, edited = (
        Content(defined(lead + source.format(number))["f"]).digest
        for lead, number in [("", 2), ("# A comment moves the lines.\n", 2), ("", 3)]
    )
    assert first == again != edited


def test_reading_a_classs_annotations_leaves_its_digest_as_it_is():
    kind = defined("class A:\n  g: int = 2")["A"]
    before = Content(kind).digest
    assert kind.__annotations__ == {"g": int}
    assert Content(kind).digest == before


def test_a_module_counts_by_its_source_and_by_the_members_that_are_named(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab" / "__init__.py").write_text("def f():\n  from . import core\n  return core.G")

    def digest(number, installed=False):
        (tmp_path / "lab" / "core.py").write_text(
            f"import random\nR = random.random()\nG = {number}"
        )
        for name in "lab", "lab.core":
            monkeypatch.delitem(sys.modules, name, raising=False)
        if installed:
            monkeypatch.setattr(identity, "_INSTALLED", [*identity._INSTALLED, tmp_path])
        return Content(__import__("lab").f).digest

    assert digest(1) == digest(1) != digest(2)
    assert digest(1, installed=True) == digest(1, installed=True) != digest(2, installed=True)


@pytest.mark.usefixtures("_lean_studies")
def test_an_object_that_cannot_be_read_counts_by_the_answers(tmp_path):
    def run(value):
        number = f"""
            from qiskit.circuit import Parameter
            ANGLE = {value} * Parameter("x")
            def number(): return float(ANGLE.bind(dict.fromkeys(ANGLE.parameters, 1)))
        """
        return study(tmp_path, quantum={"mine": defined(RBF + textwrap.dedent(number))["kernel"]})

    assert run(2).summary == run(2).summary
    with pytest.raises(qk.InputError, match="differs in quantum models"):
        run(3)


@pytest.mark.usefixtures("_lean_studies")
def test_an_unseeded_estimator_still_shows_the_file_that_it_reads(tmp_path):
    class Forest(ExtraTreesClassifier):
        def fit(self, X, y):
            return super().fit(X ** int(Path(file).read_text()), y)

    file = str(tmp_path / "power.txt")
    Path(file).write_text("1")
    first, again = (study(tmp_path / "out", classical={"mine": Forest(3)}) for _ in range(2))
    assert first.summary == again.summary
    Path(file).write_text("2")
    with pytest.raises(qk.InputError, match="differs in classical models"):
        study(tmp_path / "out", classical={"mine": Forest(3)})


@pytest.mark.usefixtures("_lean_studies")
def test_random_code_that_cannot_be_read_runs_but_is_never_served_again(tmp_path):
    number = """
        import threading
        LOCK = threading.Lock()
        def number():
            with LOCK: return np.random.default_rng().uniform(1, 2)
    """
    options = {"quantum": {"mine": defined(RBF + textwrap.dedent(number))["kernel"]}}
    first = study(tmp_path / "study", **options)
    with pytest.raises(qk.InputError, match="cannot tell whether your code has changed"):
        study(tmp_path / "study", **options)
    assert qk.load_study(tmp_path / "study").summary == first.summary
    for _ in range(2):
        qk.benchmark({"table": (X, Y)}, out=tmp_path / "many", cv=2, **options)
    assert len(list((tmp_path / "many" / ".qkern-scores").iterdir())) == 2


SCRIPT = """
import qkern as qk
from qiskit.circuit.library import z_feature_map
from sklearn.tree import DecisionTreeClassifier

class Turns(qk.FeatureMap):
    def gates(self, x):
        yield from (qk.Gate("ry", (k,), v) for k, v in enumerate(x) if "a" in {"a", "b", "c"})

class Tree(DecisionTreeClassifier):
    def fit(self, X, y):
        return super().fit(X, y)

qk.benchmark(
    {"table": qk.make_ad_hoc(50, random_state=0)},
    feature_map=[Turns(), z_feature_map(2)],
    classical={"tree": Tree(random_state=0), "unseeded": DecisionTreeClassifier()},
    cv=2,
    out="out",
)
"""


def test_an_unchanged_script_resumes_in_another_process(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "script.py").write_text(SCRIPT)
    runpy.run_path("script.py", run_name="__main__")
    (kept,) = (tmp_path / "out" / ".qkern-scores").iterdir()
    written = kept.stat().st_mtime_ns
    subprocess.run([sys.executable, "script.py"], check=True, capture_output=True)
    assert [file.stat().st_mtime_ns for file in kept.parent.iterdir()] == [written]
