"""A folder's results are served again only to the code that made them."""

import runpy
import subprocess
import sys
import textwrap

import pytest

import qkern as qk
from qkern.folders import UNKNOWN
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
        "import numba\n@numba.njit\ndef f(x): return {} * x",
    ],
)
def test_a_digest_follows_the_content_and_nothing_else(source):
    first, again, edited = (
        Content(defined(lead + source.format(number))["f"]).digest
        for lead, number in [("", 2), ("# A comment moves the lines.\n", 2), ("", 3)]
    )
    assert first == again != edited
    assert UNKNOWN not in (first, edited)


def test_code_that_cannot_be_read_runs_but_is_never_served_again(tmp_path):
    number = "import threading\nLOCK = threading.Lock()\ndef number():\n    with LOCK: return 1"
    options = {"quantum": {"mine": defined(RBF + number)["kernel"]}}
    first = study(tmp_path, **options)
    with pytest.raises(qk.InputError, match="cannot tell whether it has changed"):
        study(tmp_path, **options)
    assert qk.load_study(tmp_path).summary == first.summary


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
