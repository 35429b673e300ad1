"""Bundled public data. The LICENSE file gives each source and its terms.

The classification loaders return ``(X, y)``: a DataFrame of categoricals and a categorical
Series, with each column's values in sorted order.
"""

from pathlib import Path

import numpy as np
import pandas as pd

NAMES = ("nursery", "car", "chess", "mushroom", "votes")

_FOLDER = Path(__file__).parent


def load(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """Load a classification data set by name.

    Parameters
    ----------
    name : {"nursery", "car", "chess", "mushroom", "votes"}

    Examples
    --------
    >>> from leeway import datasets
    >>> X, y = datasets.load("car")
    >>> X.shape, y.nunique()
    ((1728, 6), 4)
    """
    if name not in NAMES:
        raise ValueError(f"No data set is called {name!r}. Choose from {', '.join(NAMES)}.")
    frame = pd.read_csv(_FOLDER / f"{name}.csv.gz", dtype="category", keep_default_na=False)
    return frame.drop(columns="class"), frame["class"]


def load_nursery() -> tuple[pd.DataFrame, pd.Series]:
    """Nursery, the paper's data: 12,960 applications, 8 columns, 5 classes.

    The rows are ordered, so shuffle before splitting. The class ``recommend`` has two rows.

    Examples
    --------
    >>> from leeway import datasets
    >>> X, y = datasets.load_nursery()
    >>> X.shape, y.nunique()
    ((12960, 8), 5)
    """
    return load("nursery")


def load_car() -> tuple[pd.DataFrame, pd.Series]:
    """Car Evaluation: 1,728 cars, 6 columns, 4 classes.

    Examples
    --------
    >>> from leeway import datasets
    >>> X, y = datasets.load_car()
    >>> X.shape, y.nunique()
    ((1728, 6), 4)
    """
    return load("car")


def load_chess() -> tuple[pd.DataFrame, pd.Series]:
    """King and rook against king and pawn: 3,196 positions, 36 columns, 2 classes.

    Examples
    --------
    >>> from leeway import datasets
    >>> X, y = datasets.load_chess()
    >>> X.shape, y.nunique()
    ((3196, 36), 2)
    """
    return load("chess")


def load_mushroom() -> tuple[pd.DataFrame, pd.Series]:
    """Mushroom: only the 5,644 complete rows, 22 columns, 2 classes.

    Examples
    --------
    >>> from leeway import datasets
    >>> X, y = datasets.load_mushroom()
    >>> X.shape, y.nunique()
    ((5644, 22), 2)
    """
    return load("mushroom")


def load_votes() -> tuple[pd.DataFrame, pd.Series]:
    """House votes of 1984: only the 232 complete rows, 16 columns, 2 classes.

    Examples
    --------
    >>> from leeway import datasets
    >>> X, y = datasets.load_votes()
    >>> X.shape, y.nunique()
    ((232, 16), 2)
    """
    return load("votes")


def load_nhanes() -> pd.DataFrame:
    """NHANES 2017-2018: 4,960 adults whose height and weight were both reported and measured.

    ``measured_bmi`` and ``reported_bmi`` are body mass index classes, cut at 18.5, 25 and 30.
    The survey's sampling weights are not included, so shares describe this sample only.

    Examples
    --------
    >>> from leeway import datasets
    >>> datasets.load_nhanes()["measured_bmi"].cat.categories.tolist()
    ['underweight', 'normal', 'overweight', 'obese']
    """
    types = {"sex": "category", "diabetes": "category"}
    people = pd.read_csv(_FOLDER / "nhanes.csv.gz", dtype=types)
    kilograms = people["reported_weight_lb"] * 0.45359237
    metres = people["reported_height_in"] * 0.0254
    people["measured_bmi"] = _bmi_class(people["weight_kg"], people["height_cm"] / 100)
    people["reported_bmi"] = _bmi_class(kilograms, metres)
    return people


def _bmi_class(kilograms: pd.Series, metres: pd.Series) -> pd.Series:
    names = ["underweight", "normal", "overweight", "obese"]
    return pd.cut(kilograms / metres**2, [0, 18.5, 25, 30, np.inf], right=False, labels=names)
