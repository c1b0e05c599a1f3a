"""Gini importance of hyperparameters, from gradient-boosted trees."""

import pandas as pd

_MOST_ROWS = 12_000  # more than the paper's full grid has


def importances(settings: pd.DataFrame, target: str) -> pd.Series:
    """Shares that add up to 1, for the columns that vary; all 0 if the target does not."""
    from sklearn.ensemble import GradientBoostingRegressor

    if list(settings) == [target]:
        return pd.Series(dtype=float)
    table = _factorial(settings, target)
    table = table.sample(min(len(table), _MOST_ROWS), random_state=0)
    X = table.drop(columns=target).apply(lambda column: column.factorize(sort=True)[0])
    X = X.loc[:, X.nunique() > 1]
    if X.empty or table[target].std() < 1e-12:
        return pd.Series(0.0, X.columns)
    # Standardised, since trees stop at an absolute impurity, and g spans many orders of magnitude.
    y = (table[target] - table[target].mean()) / table[target].std()
    trees = GradientBoostingRegressor(random_state=0).fit(X.to_numpy("float32"), y)
    return pd.Series(trees.feature_importances_, X.columns)


def _factorial(settings: pd.DataFrame, target: str) -> pd.DataFrame:
    """One row for each Gram matrix, and for those with no gamma one at each of the others' gammas.

    A stand-in value for their gamma would let the trees credit it with the effect of the basis.
    As in the paper, the normalised inner basis is left out beside its near twin.
    """
    if "basis" in settings and (settings["basis"] == "inner").any():
        settings = settings[settings["basis"] != "inner_normalized"]
    names = list(settings.columns.drop(target))
    table = settings.groupby(names, dropna=False, as_index=False)[target].mean()
    if "gamma" not in table or not (has_gamma := table["gamma"].notna()).any():
        return table
    gammas = table.loc[has_gamma, ["gamma"]].drop_duplicates()
    repeated = table[~has_gamma].drop(columns="gamma").merge(gammas, how="cross")
    return pd.concat([table[has_gamma], repeated])
