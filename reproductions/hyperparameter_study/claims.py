"""The paper's claims, each with a criterion that was fixed before any result was seen."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import qkern as qk

from ..claims import Claim, verdict
from .data import FASHION, PHONEME
from .experiments import ANGLES, MAIN_BASES, Results

_SYMBOLS = {"time": "t", "trotter_steps": "T", "subsystem_size": "K", "random_state": "seed"}
_TARGETS = {"test_score": "accuracy", "gd_rbf": "g"}
_SMALL = 0.03  # in accuracy: two of 66 test rows
_SCALES = {"inner": 0.49, "distance": 0.22}


def importance_claims(results: Results, main: qk.Analysis) -> Iterator[Claim]:
    for target, name in _TARGETS.items():
        shares = main.importance(target)["mean"].drop("random_state", errors="ignore")
        first, last = shares.index[[0, -1]]
        yield Claim(
            f"t matters most for {name}",
            "highest mean importance",
            "Fig. 2",
            _listed(shares),
            verdict(first == "time"),
        )
        yield Claim(
            f"T matters least for {name}",
            "lowest mean importance",
            "Fig. 2",
            _listed(shares[-2:]),
            verdict(last == "trotter_steps"),
        )
    by_kernel = pd.DataFrame({t: main.importance(t)["mean"] for t in main.targets[2:]})
    gap = np.ptp(by_kernel, axis=1).max()
    yield Claim(
        "Importances for g hardly depend on the classical kernel",
        "none varies by over 0.2",
        "Fig. 14",
        f"they vary by up to {gap:.2f}",
        verdict(gap <= 0.2),
    )
    seeded = [qk.Analysis(results.seeds).importance(target)["mean"] for target in _TARGETS]
    yield Claim(
        "The Haar seed matters less than any hyperparameter",
        "lowest importance for accuracy and g, over three seeds on a coarser grid",
        "Section IV-A",
        "; ".join(
            f"{n}: {_listed(s[-2:], 3)}" for n, s in zip(_TARGETS.values(), seeded, strict=True)
        ),
        verdict(all(shares.idxmin() == "random_state" for shares in seeded)),
    )
    usual, summed = (
        qk.Analysis(study).importance("gd_rbf")["mean"]["subsystem_size"]
        for study in (results.main[PHONEME], results.summed)
    )
    yield Claim(
        "K matters more at alpha = 1",
        "higher importance for g on phoneme",
        "Appendix E",
        f"{summed:.3f} against {usual:.3f}",
        verdict(summed > usual),
    )


def basis_claims(everything: qk.Analysis) -> Iterator[Claim]:
    tuned = everything.marginal("basis", choose_by="test_score")["mean"]
    fair = everything.marginal("basis")["mean"]
    averaged = everything.marginal("basis", best=())["mean"]
    yield Claim(
        "Distance beats inner when gamma is tuned",
        "higher mean accuracy",
        "Fig. 5",
        f"{tuned['distance']:.3f} against {tuned['inner']:.3f}; {fair['distance']:.3f} if gamma is "
        "tuned by cross-validation and not on the test rows",
        verdict(tuned["distance"] > tuned["inner"]),
    )
    yield Claim(
        "Distance loses when gamma is averaged",
        "lower mean accuracy",
        "Fig. 16",
        f"{averaged['distance']:.3f} against {averaged['inner']:.3f}",
        verdict(averaged["distance"] < averaged["inner"]),
    )
    means = everything.marginal("study", "basis", best=())["mean"].unstack()
    gap = (means["inner"] - means["inner_normalized"]).abs().max()
    yield Claim(
        "The two inner kernels agree",
        "mean accuracies within 0.01 on every data set",
        "Figs. 5, 15",
        f"within {gap:.3f}",
        verdict(gap <= 0.01),
    )


def marginal_claims(main: qk.Analysis) -> Iterator[Claim]:
    for name, figure in ("time", 3), ("gamma", 6), ("subsystem_size", 7):
        g = main.marginal(name, target="gd_rbf", relative=True)["mean"]
        rank = g.corr(g.index.to_series(), method="spearman")
        yield Claim(
            f"g rises with {_SYMBOLS.get(name, name)}",
            "rank correlation of the marginal over 0.9",
            f"Fig. {figure}",
            f"{rank:.2f}; relative g goes from {g.iloc[0]:.2f} to {g.iloc[-1]:.2f}",
            verdict(rank > 0.9),
        )
    accuracy, g = (_peaks(main, "time", target) for target in _TARGETS)
    apart = g >= 8 * accuracy
    yield Claim(
        "Accuracy and g peak apart",
        "g's best t is 8 times accuracy's or more, on every data set",
        "Figs. 3, 18, 19",
        f"{apart.sum()} of {len(apart)}; median best t {accuracy.median():g} against "
        f"{g.median():g}",
        verdict(apart.all()),
    )
    gaps = [
        (main.marginal(name) - main.marginal(name, target="cv_score"))["mean"].abs().max()
        for name in main.hyperparameters
    ]
    yield Claim(
        "Cross-validation follows the test accuracy",
        f"marginals within {_SMALL}",
        "Section IV-B",
        f"within {max(gaps):.3f}",
        verdict(max(gaps) <= _SMALL),
    )
    for name, figure in ("subsystem_size", 7), ("trotter_steps", 8):
        means = main.marginal(name)["mean"]
        yield Claim(
            f"{_SYMBOLS[name]} hardly moves the accuracy",
            f"marginal within a range of {_SMALL}",
            f"Fig. {figure}",
            f"{means.iloc[0]:.3f} at the smallest, {means.iloc[-1]:.3f} at the largest",
            verdict(np.ptp(means) <= _SMALL),
        )
    means = main.marginal("C")["mean"]
    yield Claim(
        "Accuracy rises with C to a peak, then falls a little",
        "an inner peak, with the rise larger than the fall",
        "Fig. 9",
        f"{means.iloc[0]:.3f}, {means.max():.3f} at C = {means.idxmax():.3g}, {means.iloc[-1]:.3f}",
        verdict(means.iloc[0] < means.iloc[-1] < means.max()),
    )


def pipeline_claims(main: qk.Analysis, best: pd.DataFrame) -> Iterator[Claim]:
    lead = best["quantum"] - best["classical"]
    yield Claim(
        "The best quantum score barely passes the best classical one",
        f"mean lead of at most {_SMALL}",
        "Fig. 1",
        f"{lead.mean():+.3f}, from {lead.min():+.3f} to {lead.max():+.3f}",
        verdict(lead.mean() <= _SMALL),
    )
    classical = best[["rbf", "laplacian", "sigmoid", "linear", "polynomial"]].mean()
    yield Claim(
        "RBF is the best classical kernel on average",
        "highest mean of the best accuracies",
        "Fig. 13",
        _listed(classical.nlargest(3), 3),
        verdict(classical.idxmax() == "rbf"),
    )
    gammas = _peaks(main, "gamma").between(0.099, 10.01)
    yield Claim(
        "The best gamma lies in [0.1, 10]",
        "on most data sets",
        "Fig. 20",
        f"{gammas.sum()} of {len(gammas)}",
        verdict(gammas.mean() > 0.5),
    )
    scales = main.suggested_scale("test_score")[MAIN_BASES]
    for angle, factor in ANGLES.items():
        times = (scales["inner"] / factor).between(0.1, 1)
        yield Claim(
            f"At {angle}: the inner kernel's best t lies in [0.1, 1]",
            "on most data sets",
            "Section V",
            f"{times.sum()} of {len(times)}",
            verdict(times.mean() > 0.5),
        )
        ours = scales.mean() / factor
        yield Claim(
            f"At {angle}: the best scales of the data",
            "both within a factor of 2",
            _listed(pd.Series(_SCALES)),
            _listed(ours),
            verdict((np.abs(np.log2(ours / pd.Series(_SCALES))) <= 1).all()),
        )
        loss = best["quantum"] - best[f"reduced, {angle}"]
        yield Claim(
            f"At {angle}: the reduced grid loses little",
            f"best accuracy falls by at most {_SMALL} on average",
            "Fig. 12",
            f"by {loss.mean():.3f}, and {loss.max():.3f} at most",
            verdict(loss.mean() <= _SMALL),
        )


def relabelling_claims(results: Results, table: pd.DataFrame) -> Iterator[Claim]:
    for angle, factor in ANGLES.items():
        peaks = {
            time: qk.Analysis(results.shifted[angle, time]).marginal("time")["mean"].idxmax()
            / factor
            for time in (0.5, 32.0)
        }
        yield Claim(
            f"At {angle}: relabelling moves the optimum",
            "the best t is within a factor of 2 of the labels' own",
            "Fig. 10",
            "; ".join(f"labels of {time:g}: best t {peak:g}" for time, peak in peaks.items()),
            verdict(all(abs(np.log2(peak / time)) <= 1 for time, peak in peaks.items())),
        )
        paper, ours = (
            table[source]["separation"].groupby("t").mean() for source in ("paper", angle)
        )
        yield Claim(
            f"At {angle}: labels of larger g separate quantum from classical more",
            "mean separation is higher at t = 32 than at 0.5",
            f"{paper[32]:+z.2f} against {paper[0.5]:+z.2f}",
            f"{ours[32]:+z.2f} against {ours[0.5]:+z.2f}",
            verdict(ours[32] > ours[0.5]),
        )
        ratios = np.exp(np.abs(np.log(table[angle]["g"] / table["paper"]["g"])))
        yield Claim(
            f"At {angle}: the geometric differences of Tables III and V",
            "all within a factor of 2",
            "below",
            f"{(ratios <= 2).sum()} of {len(ratios)}; off by a factor of {ratios.max():.1f} at "
            "most",
            verdict((ratios <= 2).all()),
        )


def appendix_claims(orders: pd.DataFrame, variants: pd.DataFrame) -> Iterator[Claim]:
    for angle in ANGLES:
        paper, ours = orders["paper", "accuracy"], orders[angle, "accuracy"]
        error, correlation = (paper - ours).abs().mean(), paper.corr(ours)
        yield Claim(
            f"At {angle}: the mean accuracies of Table IV",
            "mean error at most 0.05, correlation at least 0.9",
            "below",
            f"error {error:.3f}, correlation {correlation:.2f}",
            verdict(error <= 0.05 and correlation >= 0.9),
        )
    spread = orders["t", "accuracy std"]
    yield Claim(
        "The order of the features hardly moves the accuracy",
        "no deviation above the paper's largest",
        "0.01 to 0.06",
        f"{spread.min():.2f} to {spread.max():.2f}",
        verdict(spread.max() < 0.065),
    )
    changed = [number for number, variant in variants.index if variant == "A"]
    yield Claim(
        "Dropping correlated features changes four data sets",
        "the same four",
        "1, 5, 8, 9",
        ", ".join(map(str, changed)),
        verdict(changed == [1, 5, 8, 9]),
    )
    gains = variants["median, variant"] - variants["median, usual"]
    yield Claim(
        "Preprocessing changes Fashion-MNIST most, and for the better",
        "the largest change of median accuracy is a gain there",
        "Fig. 27",
        ", ".join(f"{number}{variant} {gain:+.3f}" for (number, variant), gain in gains.items()),
        verdict(gains.abs().idxmax()[0] == FASHION and gains[gains.abs().idxmax()] > 0),
    )
    yield Claim(
        "The values drawn in Figs. 1 to 29",
        "none",
        "pictures",
        "the paper gives neither their numbers nor its rows, split and seeds",
        "not testable",
    )


def _peaks(analysis: qk.Analysis, name: str, target: str = "test_score") -> pd.Series:
    return analysis.marginal("study", name, target=target)["mean"].unstack().idxmax(axis=1)


def _listed(values: pd.Series, digits: int = 2) -> str:
    return ", ".join(f"{_SYMBOLS.get(k, k)} {value:.{digits}f}" for k, value in values.items())
