import html
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from selenium import webdriver
from sklearn.metrics.pairwise import rbf_kernel
from typer.testing import CliRunner

import qkern as qk
from qkern.cli import app
from qkern.reports import methods, readings

NAMES = ["$\\frac{a$ cost $x$", "<script>alert(1)</script>", "年齢 & 'size'"]
SECTIONS = [
    "Leaderboard",
    "Device cost",
    "What to do next",
    "Data",
    "Scores",
    "Not tried",
    "Recommended model",
    "Which settings matter",
    "Geometric difference",
    "Methods",
    "Use the classical model",
    "Rebuild the quantum model",
    "References",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A table with awkward names and gaps, and its study in `run`."""
    folder, rng = tmp_path_factory.mktemp("report"), np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(90, 3)).round(2), columns=NAMES)
    table["</title><b>label"] = np.where(table[NAMES[0]] + rng.normal(size=90) > 0, "<i>", "$a$")
    table.iloc[3, 3] = table.iloc[5, 1] = None
    table.assign(id=range(90), extra=1.5).to_csv(folder / "it's.csv", sep=";", index=False)
    (folder / "grid.toml").write_text("time = [0.25, 1]\ngamma = [0.1, 1]\nC = [1, 10]")
    options = ["--label", "</title><b>label", "--drop", "extra", "--repeats", "1"]
    paths = [folder / "it's.csv", "--grid", folder / "grid.toml", "--out", folder / "run"]
    assert CliRunner().invoke(app, ["study", *map(str, paths), *options]).exit_code == 0
    return folder


@pytest.fixture(scope="module")
def result(folder):
    return qk.load_study(folder / "run")


@pytest.mark.skipif(not shutil.which("chromedriver"), reason="chromedriver is not installed")
def test_the_page_reads_in_a_browser(folder, tmp_path):
    options = webdriver.ChromeOptions()
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    for flag in [*flags.split(), f"user-data-dir={tmp_path}"]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(
        options, webdriver.ChromeService(shutil.which("chromedriver"))
    ) as browser:

        def resize(width, height):
            size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
            browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

        def each(selector, expression="e.textContent"):
            found = f"[...document.querySelectorAll({selector!r})]"
            return browser.execute_script(f"return {found}.map(e => {expression})")

        resize(1366, 768)
        browser.get((folder / "run/report.html").as_uri())
        assert each(".overview", "e.getBoundingClientRect().bottom")[0] < 768
        assert each("h1") == ["No evidence that a quantum kernel helps here."]
        assert each("h2") == SECTIONS
        assert browser.title.endswith("</title><b>label in it's.csv")
        assert set(NAMES) <= set(each("#figure-features td"))
        assert not each("script, b, i")
        assert len(each("figcaption")) == len(each("figure:has(svg, table)")) == 12
        assert "q3" in each("#figure-circuit text")
        assert len(each("#folds tbody tr")) == 5
        assert min(each("figure svg", "e.getBoundingClientRect().height")) > 80
        assert each("html", "e.scrollWidth - e.clientWidth") == [0]
        resize(375, 800)
        assert each("html", "e.scrollWidth - e.clientWidth") == [0]
        assert not browser.execute_script("return performance.getEntriesByType('resource')")
        assert not browser.get_log("browser")
        assert len(browser.print_page()) > 10_000


def test_the_code_rebuilds_the_model(folder, result, monkeypatch):
    page = (folder / "run/report.html").read_text(encoding="utf-8")
    monkeypatch.chdir(folder)
    exec(html.unescape(re.search("<pre><code>(.*)</code></pre>", page, re.DOTALL)[1]), names := {})
    X = names["X"]
    np.testing.assert_allclose(
        names["model"].decision_function(X), result.model.decision_function(X)
    )


def test_the_code_rebuilds_a_model_of_a_sample(tmp_path):
    table = qk.read_table("breast-cancer")
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    study = qk.study(
        X,
        y,
        None,
        {"time": 0.25},
        "paper",
        feature_map=qk.HamiltonianEvolution(feature_order=[1, 0]),
        n_features=2,
    )
    exec(methods.code(study), names := {"X": X, "y": y, "study": study})
    np.testing.assert_allclose(
        names["model"].decision_function(X), study.model.decision_function(X)
    )


def test_planted_labels_are_read_as_favouring_the_quantum_kernel(rng):
    X, kernel = rng.normal(size=(200, 5)), qk.ProjectedKernel(qk.HamiltonianEvolution(1.0), 6)
    y, grid = qk.relabel(rbf_kernel(X), kernel(X), 0), {"time": 1, "basis": "distance", "gamma": 1}
    study = qk.study(X, y, None, grid, "paper", preprocessing="none")
    assert "easier for the quantum kernel" in readings.complexity(study)


def test_the_command_rebuilds_the_same_page(folder):
    page = folder / "run/report.html"
    before = page.read_bytes()
    page.unlink()
    assert CliRunner().invoke(app, ["report", str(folder / "run")]).exit_code == 0
    assert page.read_bytes() == before
    failed = CliRunner().invoke(app, ["report", str(folder)])
    assert (failed.exit_code, "does not hold a finished study" in failed.output) == (2, True)


def test_the_methods_name_the_seed_the_versions_and_the_departures(folder):
    page = (folder / "run/report.html").read_text(encoding="utf-8")
    paragraph = re.search('id="methods">(.*?)</p>', page)[1]
    for part in ["seed was 0", f"numpy {np.__version__}", "departs from the paper", "89 rows"]:
        assert part in paragraph


def test_the_plots_draw_the_results_own_numbers(result):
    def drawn(plot, *arguments):
        ax = Figure().subplots()
        assert plot(result, *arguments, ax) is ax
        return ax

    interval, dot, *_ = drawn(qk.plots.difference).lines
    np.testing.assert_allclose(interval.get_xdata(), 100 * np.array(result.summary.interval))
    assert dot.get_xdata()[0] == pytest.approx(interval.get_xdata().mean())
    means = 100 * result.trials.groupby("C")["test_score"].mean()
    np.testing.assert_allclose(drawn(qk.plots.marginal, "C").lines[0].get_ydata(), means)
    dots, star = drawn(qk.plots.plateau).lines
    assert star.get_xydata().tolist()[0] in dots.get_xydata().tolist()


def test_plots_take_the_tables_of_a_result(result):
    ax = qk.plots.scores(result.leaderboard, Figure().subplots())
    assert [dot.get_xdata()[0] for dot in ax.lines[1::2]] == list(result.leaderboard["score"])
    ax = qk.plots.marginal(result.trials, "C", Figure().subplots())
    np.testing.assert_allclose(
        ax.lines[0].get_ydata(), result.trials.groupby("C")["test_score"].mean()
    )
    with pytest.raises(qk.InputError, match=r"takes the result of qk\.study"):
        qk.plots.spectrum(result.trials)


def test_the_loss_is_drawn_from_a_result_a_model_or_a_history():
    X, y = qk.make_ad_hoc(20, random_state=0)
    kernel = qk.FidelityKernel(qk.ZZ(), qk.RealAmplitudes())
    aligned = qk.align(kernel, X, y, steps=3, random_state=0, progress=False)
    model = qk.AlignedSVC(kernel, steps=3, random_state=0).fit(X, y)
    for given, history in [
        (aligned, aligned.history),
        (aligned.history, aligned.history),
        (model, model.history_),
    ]:
        drawn = qk.plots.loss(given, Figure().subplots()).lines[0].get_ydata()
        np.testing.assert_array_equal(drawn, history["loss"])


def test_a_gram_matrix_is_sorted_by_label_and_a_study_computes_its_own(folder, result):
    K = np.arange(9.0).reshape(3, 3)
    ax = qk.plots.gram(K, ["b", "$\\frac{$", "b"], Figure().subplots())
    assert ax.images[0].get_array().tolist() == [[4, 3, 5], [1, 0, 2], [7, 6, 8]]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["$\\frac{$", "b"]
    ax.figure.draw_without_rendering()  # This would fail if the label were read as TeX.

    X = pd.read_csv(folder / "it's.csv", sep=";")[:8]
    drawn = qk.plots.gram(result, ax=Figure().subplots(), X=X).images[0].get_array()
    expected = result.model[-1].kernel(result.model["prepare"].transform(X))
    np.testing.assert_allclose(drawn, expected)
    for arguments, message in [((result,), "Give the rows"), ((K, [0, 1]), "one label for each")]:
        with pytest.raises(qk.InputError, match=message):
            qk.plots.gram(*arguments)


def test_a_notebook_shows_the_answer_as_text(result):
    shown = result._repr_html_()
    assert "No evidence" in shown
    assert "<script>" not in shown
    assert "&lt;script&gt;" in shown


@pytest.mark.parametrize(
    "options",
    [
        {"grid": {"time": 1, "basis": "inner", "C": 1}, "metric": "f1"},
        {"grid": {"bandwidth": 0.3, "basis": "distance", "gamma": 1}, "feature_map": "iqp"},
        {"grid": {"feature_order": "all", "random_state": [0, 1], "C": 1}, "preprocessing": "pca"},
    ],
    ids=["one setting", "only C", "orders and seeds"],
)
def test_any_grid_gets_a_report(options, tmp_path):
    X, y = qk.make_ad_hoc(random_state=0)
    qk.write_report(qk.study(X, y, protocol="paper", **options), tmp_path / "page.html")
    text = re.sub("<[^>]*>", " ", Path(tmp_path / "page.html").read_text(encoding="utf-8"))
    assert "gives no verdict" in text
    assert not re.search(r"\b(nan|inf|None)\b", text)
