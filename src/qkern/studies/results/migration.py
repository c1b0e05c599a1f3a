"""Bring a study folder of an earlier format up to date.

Those did not store every fact, so this is the one place that works facts out from names.
"""

import re
from dataclasses import asdict
from typing import Any

import pandas as pd

from qkern.studies.families.baselines import BASELINES
from qkern.studies.field.entries import Role
from qkern.studies.field.maps import MAPS, map_title
from qkern.studies.results.findings import SCORES
from qkern.studies.results.summary import Standing
from qkern.studies.results.trials import axes_of
from qkern.studies.results.verdict import NAMING_AXES, half_width, ranked, wilson_interval

Fields = dict[str, Any]

_TRAINED = {
    "trained bandwidths": "aligned",
    "trained ansatz": "aligned",
    "trained re-uploading": "aligned",
    "trained mixture": "mixture",
    "circuit search": "search",
    BASELINES["lengths"]: "lengths",
}


def upgraded(
    fields: Fields, trials: pd.DataFrame, classical: pd.DataFrame
) -> tuple[Fields, pd.DataFrame, pd.DataFrame]:
    if fields["format_version"] < 3:
        fields, trials, classical = _with_leaderboard(fields, trials, classical)
    if fields["format_version"] < 4:
        if "candidate" not in trials:  # The paper's protocol left out a name that was plain.
            trials = trials.assign(candidate=fields["candidate"])
        if "candidate" not in classical:
            names = {row["name"].partition(", ")[0]: row["name"] for row in fields["leaderboard"]}
            classical = classical.assign(candidate=classical["model"].map(BASELINES).map(names))
        fields = _with_field(fields, trials, classical)
    return fields, trials, classical


def _with_leaderboard(
    fields: Fields, trials: pd.DataFrame, classical: pd.DataFrame
) -> tuple[Fields, pd.DataFrame, pd.DataFrame]:
    """Formats 1 and 2 had one quantum candidate, and their leaderboard follows from the trials."""
    data, is_paper = fields["data"], fields["protocol"] == "paper"
    same, every = f"{len(data['features'])} features", f"all {data['features_available']} features"
    quantum = f"{map_title(fields['recommended']['map'])}, {same}"
    widths = same if is_paper else classical["features"].map({"same": same, "all": every})
    trials = trials.assign(candidate=quantum)
    classical = classical.assign(candidate=classical["model"].map(BASELINES) + ", " + widths)

    def standing(name: str, table: pd.DataFrame) -> Standing:
        side = "quantum" if name == quantum else "classical"
        if is_paper:
            score = float(table["test_score"].max())
            if "accuracy" not in fields["metric"]:
                return Standing(name, side, score, None, None)
            return Standing(name, side, score, *wilson_interval(score, data["rows_searched"] // 3))
        scores = _winners(table)["test_score"]
        score, reach = float(scores.mean()), half_width(scores.to_numpy(), test_share=1 / 4)
        low = score - reach if fields["metric"] == "r2" else max(score - reach, 0)
        return Standing(name, side, score, low, min(score + reach, 1), not name.endswith(every))

    tables = [(quantum, trials), *classical.groupby("candidate")]
    fields = fields | {
        "candidate": quantum,
        "grid": {quantum: axes_of(trials[list(fields["plateau"]["values"])])},
        "leaderboard": list(map(asdict, ranked([standing(*named) for named in tables]))),
        "splits": "paper" if is_paper else "folds",
    }
    return fields, trials, classical


def _with_field(fields: Fields, quantum: pd.DataFrame, classical: pd.DataFrame) -> Fields:
    """Formats up to 3 hold no digests, and no record of what was left out."""
    effort = "thorough" if "lengths" in fields["baseline_scores"] else "quick"
    board, data = fields["leaderboard"], fields["data"]
    tables = {
        name: table.dropna(axis=1, how="all")
        for trials in (quantum, classical)
        for name, table in trials.groupby("candidate")
    }
    fields = fields | {
        "effort": effort,
        "field": [_entry(row, tables[row["name"]], fields, effort) for row in board],
        "data": data | {"cautions": [note for note in data["notes"] if note.startswith("Check ")]},
    }
    if fields["protocol"] == "paper":
        return fields
    compared = [row["name"] for row in board if row["compared"]]
    sides = (_winners(side[side["candidate"].isin(compared)]) for side in (quantum, classical))
    folds = [
        {
            "repeat": first.repeat,
            "number": first.fold,
            "quantum_choice": first.candidate,
            "quantum": first.test_score,
            "classical_choice": second.candidate,
            "classical": second.test_score,
        }
        for first, second in zip(*(side.itertuples() for side in sides), strict=True)
    ]
    board = [row | {"usual_setting": _usual_setting(tables[row["name"]])} for row in board]
    return fields | {"folds": folds, "leaderboard": board}


def _entry(row: Fields, trials: pd.DataFrame, fields: Fields, effort: str) -> Fields:
    first, kind = trials.iloc[0], row["name"].partition(", ")[0]
    role, method = Role.OWN, None
    if effort == "thorough" and kind in _TRAINED:
        role, method = Role.TRAINED, _TRAINED[kind]
    elif row["side"] == "quantum" and "map" in first:
        role = Role.PLAN if fields.get("plan") and row["compared"] else Role.MAP
        method = first["map"] if first["map"] in MAPS else None
    elif first.get("model") == "twin":
        role, method = Role.TWIN, "twin"
    elif first.get("model") in BASELINES.keys() - {kind}:  # The user's own go by their name there.
        role, method = Role.BASELINE, first["model"]
    found = re.search(r", (?:all )?([\d,]+) features?", row["name"])
    width = found and int(found[1].replace(",", ""))
    return {
        "name": row["name"],
        "side": row["side"],
        "role": role,
        "width": width,
        "method": method,
    }


def _usual_setting(trials: pd.DataFrame) -> Fields:
    others = ["repeat", "fold", "stage", "candidate", "gd_nearest", *NAMING_AXES, *SCORES]
    settings = _winners(trials).drop(columns=others, errors="ignore")
    if settings.empty:
        return {}
    usual = settings.groupby(list(settings), dropna=False, sort=False).ngroup()
    return settings[usual == usual.mode()[0]].iloc[0].dropna().to_dict()


def _winners(trials: pd.DataFrame) -> pd.DataFrame:
    """In each fold, the first of the final's trials that did best in tuning."""
    if "stage" in trials:
        trials = trials[trials["stage"] == "final"]
    ranked = trials.sort_values("cv_score", ascending=False, kind="stable")
    return ranked.drop_duplicates(["repeat", "fold"]).sort_values(["repeat", "fold"])
