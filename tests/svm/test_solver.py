import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from qkern.svm import TrainingSet, class_scores

CS = np.logspace(-1, 5, 13)

CONVEX = {
    "rbf": lambda X: rbf_kernel(X, gamma=0.3),
    "rank 3": lambda X: X @ X.T / 50,
    "equal rows with both labels": lambda X: rbf_kernel(np.round(X), gamma=0.3),
    "near constant": lambda X: rbf_kernel(X, gamma=1e-5),
    "constant": lambda X: np.ones((len(X), len(X))),
    "zero": lambda X: np.zeros((len(X), len(X))),
    "near identity": lambda X: rbf_kernel(X, gamma=100),
    "polynomial": lambda X: (X @ X.T / 20) ** 3,
}


def problem(seed, rows=60):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    labels = (X[:, 0] * X[:, 1] + X[:, 2] + 0.5 * rng.normal(size=rows) > 0.3).astype(int)
    labels[:2] = 0, 1
    return X, labels, np.where(labels == 0, 1.0, 2.5)


def objective(K, labels, beta):
    return (1 - 2 * labels) @ beta - beta @ K @ beta / 2


def libsvm(K, labels, weights, C):
    model = SVC(kernel="precomputed", C=C, tol=1e-7, shrinking=False).fit(K, labels, weights)
    beta = np.zeros(len(K))
    beta[model.support_] = -model.dual_coef_[0]
    return beta


def assert_kkt(K, labels, weights, path, tol=2e-6):
    """The optimality conditions, in terms of the decision function that callers get."""
    assert path.converged
    y = 1 - 2 * labels
    for C, beta, decision in zip(CS, path.coef[0], path.margins(K)[0], strict=True):
        alpha, margin, bound = y * beta, y * decision, C * weights
        slack = tol + 1e-14 * np.abs(K).max() * alpha.sum()  # rounding in `decision`
        assert abs(beta.sum()) <= 1e-12 * bound.sum()
        assert np.all((alpha >= 0) & (alpha <= bound))
        assert np.all(margin[alpha < bound * (1 - 1e-9)] >= 1 - slack)
        assert np.all(margin[alpha > 1e-9 * alpha.max()] <= 1 + slack)


@pytest.mark.parametrize("kind", CONVEX)
@pytest.mark.parametrize("seed", range(2))
def test_convex_problems_reach_scikit_learns_objective(kind, seed):
    X, labels, weights = problem(seed)
    # LIBSVM holds the matrix in single precision, so both solvers get one that it can hold.
    K = CONVEX[kind](X).astype(np.float32).astype(float)
    path = TrainingSet(labels, weights).fit(K, CS)
    assert_kkt(K, labels, weights, path)
    for C, beta in zip(CS[::2], path.coef[0, ::2], strict=True):
        expected = objective(K, labels, libsvm(K, labels, weights, C))
        assert objective(K, labels, beta) == pytest.approx(expected, rel=1e-6)


def test_indefinite_problems_reach_a_local_optimum_that_is_mostly_scikit_learns():
    """There are many local optima, and rounding can tip either solver towards another."""
    ratios = []
    for seed in range(4):
        X, labels, weights = problem(seed)
        for gamma in 0.001, 0.01, 0.1, 1:
            K = np.tanh(gamma * X @ X.T).astype(np.float32).astype(float)
            assert np.linalg.eigvalsh(K)[0] < 0
            path = TrainingSet(labels, weights).fit(K, CS, convex=False)
            assert_kkt(K, labels, weights, path)
            ratios += [
                objective(K, labels, beta) / objective(K, labels, libsvm(K, labels, weights, C))
                for C, beta in zip(CS, path.coef[0], strict=True)
            ]
    assert np.mean(np.abs(np.array(ratios) - 1) < 1e-6) > 0.95


@given(
    seed=st.integers(0, 2**31),
    rows=st.integers(2, 90),
    kind=st.sampled_from([*CONVEX, "sigmoid", "any symmetric"]),
    scale=st.sampled_from([1e-12, 1e-3, 1.0, 1e3]),
    convex=st.booleans(),
)
def test_any_matrix_ends_at_a_kkt_point(seed, rows, kind, scale, convex):
    X, labels, weights = problem(seed, rows)
    noise = np.random.default_rng(seed).normal(size=(rows, rows))
    others = {
        "sigmoid": lambda X: np.tanh(X @ X.T / 30),
        "any symmetric": lambda X: noise + noise.T,
    }
    K = scale * (CONVEX | others)[kind](X)
    assert_kkt(K, labels, weights, TrainingSet(labels, weights).fit(K, CS, convex=convex))


@pytest.mark.parametrize("scale", [1e9, 1e15, 1e300])
def test_it_terminates_where_rounding_swamps_the_problem(scale):
    X, labels, weights = problem(0)
    path = TrainingSet(labels, weights).fit(scale * (X @ X.T) ** 3, CS)
    assert not path.converged or np.isfinite(path.coef).all()


def test_a_large_free_set_is_solved():
    X, labels, weights = problem(0, rows=700)
    K = rbf_kernel(X, gamma=3)
    assert_kkt(K, labels, weights, TrainingSet(labels, weights).fit(K, CS))


def test_many_classes_on_chosen_rows_score_as_scikit_learn_does(rng):
    labels = np.arange(120) % 4
    K = rbf_kernel(rng.normal(size=(120, 2)) + labels[:, None], gamma=0.5)
    rows, weights = rng.permutation(120)[:90], {0: 1.0, 1: 3.0, 2: 0.5, 3: 1.0}
    training = TrainingSet(labels[rows], np.array([weights[k] for k in labels[rows]]), rows)
    scores = class_scores(training.fit(K, np.array([0.3, 30.0])).margins(K), 4)
    for C, found in zip([0.3, 30.0], scores, strict=True):
        model = SVC(kernel="precomputed", C=C, tol=1e-8, class_weight=weights)
        model.fit(K[np.ix_(rows, rows)], labels[rows])
        np.testing.assert_allclose(found, model.decision_function(K[:, rows]), atol=1e-4)


def test_with_every_multiplier_at_its_bound_the_intercept_is_scikit_learns(rng):
    labels, K = np.arange(40) % 2, rbf_kernel(rng.normal(size=(40, 2)), gamma=1e-3)
    path = TrainingSet(labels, np.ones(40)).fit(K, CS[:3])
    for C, found in zip(CS, path.intercept[0], strict=False):
        model = SVC(kernel="precomputed", C=C, tol=1e-9).fit(K, labels)
        assert found == pytest.approx(-model.intercept_[0], abs=1e-6)
