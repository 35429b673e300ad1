"""Counts add up: batches, weights and Dask partitions all give the one fit."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster

from leeway import LeewayClassifier, noise
from leeway.datasets import load_nursery

NOISE = {"health": 0.2, "form": noise.Random(0.3)}


@pytest.fixture(scope="module")
def data():
    """Sorted, so later batches bring new values and classes; with gaps and a measurement."""
    X, y = load_nursery()
    rng = np.random.default_rng(0)
    X = noise.corrupt(X, NOISE, 0).astype(object).mask(rng.random(X.shape) < 0.05)
    X["income"] = rng.normal(y.cat.codes, 2) ** 3
    y = noise.corrupt(y, 0.1, 0).astype(str)
    order = X.assign(y=y).sort_values(["y", "health"]).index
    return X.loc[order].reset_index(drop=True), y[order].reset_index(drop=True)


def assert_same(found, expected, X):
    assert found.categories_ == expected.categories_
    np.testing.assert_allclose(found.predict_proba(X), expected.predict_proba(X), atol=1e-10)


@pytest.mark.filterwarnings("ignore::leeway.errors.NoiseMismatchWarning")
@pytest.mark.parametrize("method", ["bayes", "paper"])
def test_batches_equal_one_fit(data, method):
    X, y = data
    model = LeewayClassifier(NOISE, 0.1, 0, method)
    for start, stop in [(0, 1), (1, 50), (50, 7000), (7000, None)]:
        model.partial_fit(X[start:stop], y[start:stop])
    assert_same(model, LeewayClassifier(NOISE, 0.1, 0, method).fit(X, y), X)


def test_a_batch_of_integers_joins_a_batch_of_fractions():
    model = LeewayClassifier().partial_fit([[1], [5]], [0, 1], classes=[0, 1, 2])
    model.partial_fit([[1.5], [4.5]], [0, 2])
    assert_same(model, LeewayClassifier().fit([[1], [5], [1.5], [4.5]], [0, 1, 0, 2]), [[1.2], [9]])


def test_a_refused_batch_leaves_the_model_as_it_was():
    model = LeewayClassifier(categories=[["a", "b"]]).partial_fit([["a"], ["b"]], [0, 1])
    with pytest.raises(ValueError, match="holds 'c'"):
        model.partial_fit([["a"], ["c"]], [1, 1])
    model.partial_fit([["a"]], [0])
    assert_same(model, LeewayClassifier().fit([["a"], ["b"], ["a"]], [0, 1, 0]), [["a"], ["b"]])


def test_grouped_rows_with_weights_equal_the_rows(data):
    X, y = data[0][["health", "form", "parents"]], data[1]
    grouped = X.assign(y=y).value_counts(dropna=False).reset_index()
    model = LeewayClassifier(NOISE, 0.1, 0, weights="counts").fit(
        grouped[X.columns], grouped["y"], grouped["count"]
    )
    assert_same(model, LeewayClassifier(NOISE, 0.1, 0).fit(X, y), X)


@pytest.mark.filterwarnings("ignore::leeway.errors.NoiseMismatchWarning")
def test_dask_partitions_on_two_workers_equal_one_fit(data):
    X, y = data
    table = X.assign(y=y, row=X.index, weight=np.arange(len(X)) % 3)
    frame = dd.from_pandas(table, npartitions=5)
    frame = frame[frame["row"] >= 3000]  # empties the first partition
    kept, columns = table[3000:], list(X.columns)
    # Over TCP the counts are serialized, as they would be between machines.
    settings = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **settings)
    with cluster, Client(cluster):
        model = LeewayClassifier(NOISE, test_noise=0).fit(
            frame[columns], frame["y"], frame["weight"]
        )
    expected = LeewayClassifier(NOISE, test_noise=0).fit(kept[columns], kept["y"], kept["weight"])
    assert_same(model, expected, X)
    with pytest.raises(ValueError, match="must be Dask Series"):
        model.fit(frame[columns], pd.Series(y))


@pytest.mark.parametrize("opened", ["once", "twice"])
def test_dask_reads_only_the_parquet_columns_that_it_needs(tmp_path, monkeypatch, opened):
    X, y = load_nursery()
    dd.from_pandas(X.assign(y=y).astype(str), npartitions=8).to_parquet(tmp_path)
    read, original = set(), pq.ParquetFile.read

    def spy(self, columns=None, **options):
        read.update(columns)
        return original(self, columns=columns, **options)

    monkeypatch.setattr(pq.ParquetFile, "read", spy)
    frame, columns = dd.read_parquet(tmp_path), ["parents", "has_nurs", "form", "social", "health"]
    labels = frame["y"] if opened == "once" else dd.read_parquet(tmp_path, columns=["y"])["y"]
    model = LeewayClassifier().fit(frame[columns], labels)
    assert read & {*X, "y"} == {*columns, "y"}
    assert_same(model, LeewayClassifier().fit(X[columns], y), X[columns])
