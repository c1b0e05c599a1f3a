"""The eleven data sets of Table II, numbered as there."""

from pathlib import Path

import pandas as pd

import qkern as qk

#: Each one's file in a folder, and where it comes from otherwise.
SOURCES = {
    1: ("breast_w.csv", "openml:15"),
    2: ("diabetes.csv", "openml:37"),
    3: ("banknote_authentication.csv", "openml:1462"),
    4: ("blood_transfusion.csv", "openml:1464"),
    5: ("ilpd.csv", "openml:1480"),
    6: ("phoneme.csv", "openml:1489"),
    7: ("wilt.csv", "openml:40983"),
    8: ("fashion_mnist_tshirt_dress.csv.gz", "openml:40996"),
    9: ("wdbc.csv", "openml:1510"),
    10: ("bone_marrow.csv", "https://archive.ics.uci.edu/static/public/565/data.csv"),
    11: ("heart_failure.csv", "https://archive.ics.uci.edu/static/public/519/data.csv"),
}
PHONEME, FASHION = 6, 8
_T_SHIRT_AND_DRESS = ["0", "3"]

Data = tuple[pd.DataFrame, pd.Series]


def load(number: int, folder: Path | None) -> Data:
    file, source = SOURCES[number]
    if folder is not None:
        table = qk.read_table(folder / file)
    else:
        table = qk.read_table(source) if source.startswith("openml:") else pd.read_csv(source)
    if number == FASHION:
        table = table[table.iloc[:, -1].astype(str).isin(_T_SHIRT_AND_DRESS)]
    return table.iloc[:, :-1], table.iloc[:, -1]
