"""Tables as CSV that is safe to open in a spreadsheet."""

import pandas as pd

_FORMULA = r"^(?=[=+\-@\t\r])(?![+-]?[\d.,]*$)"  # a sign, alone or before a number, is harmless


def as_csv(table: pd.DataFrame, header: bool = True) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    table = table.replace(_FORMULA, "'", regex=True)
    table.columns = table.columns.to_series().replace(_FORMULA, "'", regex=True)
    return table.to_csv(index=False, header=header, lineterminator="\n")
