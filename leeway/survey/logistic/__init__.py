"""Logistic regression whose outcome and covariates may have been recorded with errors.

`formula` makes the columns, `model` lists the true values that a row may have, `likelihood` sums
over them, and `fitting` finds the maximum and its intervals.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit

from leeway.data.codes import as_numbers, factorize
from leeway.data.counts import Column
from leeway.data.domain import check_names
from leeway.data.rows import read_rows
from leeway.data.types import Cells, Table, TableLike, Value
from leeway.errors import LeewayWarning, listing, warn
from leeway.solvers.intervals import z_score
from leeway.survey.logistic.fitting import covariance_of
from leeway.survey.logistic.formula import Terms, split
from leeway.survey.logistic.model import Model, Recorded
from leeway.survey.sampling import NO_ROWS, Sampling
from leeway.survey.tables import prevalence
from leeway.survey.variables import StudyNoise, Variable

BOUNDLESS = 1e5
"""A variance, in log odds, that only a likelihood without a maximum gives."""

_NO_MAXIMUM = """\
The likelihood has no maximum for {}, so the estimate is NaN: some kind of row has no more yeses, \
or no more noes, than the noise alone would give. Drop terms or merge rare values."""


@dataclass(frozen=True, eq=False)
class Regression:
    """What `regression` found.

    Attributes
    ----------
    coefficients : DataFrame
        A row for each term, in log odds: ``estimate``, ``lower``, ``upper``, ``standard_error``.
    covariance : DataFrame
        Of the estimates, by term.
    n_used, n_missing : int
        The rows that were fitted, and those left out for a missing cell. A row of ``counts`` is so
        many.

    Examples
    --------
    >>> import pandas as pd
    >>> from leeway import survey
    >>> rows = pd.DataFrame({"said": ["no", "yes"], "people": [620, 380]})
    >>> fit = survey.regression("said ~ 1", rows, {"said": 0.3}, counts="people")
    >>> fit.n_used, fit.coefficients["estimate"].round(2).to_dict()
    (1000, {'Intercept': -1.39})
    """

    coefficients: pd.DataFrame
    covariance: pd.DataFrame = field(repr=False)
    n_used: int
    n_missing: int
    _terms: Terms = field(repr=False)
    _columns: list[str] = field(repr=False)
    _quantile: float = field(repr=False)
    _noisy_outcome: bool = field(repr=False)

    def predict(self, rows: TableLike) -> pd.DataFrame:
        """Return the chance of the true outcome, given true covariates, with its limits.

        It is NaN between 0 and 1 for a row that lacks a cell, or needs a coefficient that is NaN.

        Parameters
        ----------
        rows : table
            With every covariate of the formula.

        Returns
        -------
        DataFrame
            ``estimate``, ``lower`` and ``upper`` for each row.

        Examples
        --------
        >>> import pandas as pd
        >>> from leeway import survey
        >>> rows = pd.DataFrame({"job": [0, 0, 1, 1], "said": [0, 1, 0, 1], "n": [62, 38, 50, 50]})
        >>> fit = survey.regression("said ~ job", rows, {"said": 0.3}, counts="n")
        >>> fit.predict(pd.DataFrame({"job": [0, 1]}))["estimate"].round(2).tolist()
        [0.2, 0.5]
        """
        header, arrays, size = read_rows(rows)
        check_names(self._columns, header.names, "The formula")
        cells = {name: arrays[header.names.index(name)] for name in self._columns}
        columns, slopes = self._terms(cells, size).T, self.coefficients["estimate"].to_numpy()
        known = _complete(cells, size) & ~columns[:, np.isnan(slopes)].any(axis=1)
        odds = np.where(known, columns @ np.nan_to_num(slopes), np.nan)
        variances = (columns @ np.nan_to_num(self.covariance) * columns).sum(axis=1)
        chance, reach = expit(odds), self._quantile * np.sqrt(variances)
        lower, upper = expit(odds - reach), expit(odds + reach)
        if self._noisy_outcome:  # its likelihood is nearer to normal in the chance than in the odds
            reach *= chance * (1 - chance)
            lower, upper = np.minimum(lower, chance - reach), np.maximum(upper, chance + reach)
        found = {"estimate": chance, "lower": np.fmax(lower, 0), "upper": np.fmin(upper, 1)}
        return pd.DataFrame(found, rows.index if isinstance(rows, pd.DataFrame) else None)


def regression(
    formula: str,
    data: TableLike,
    noise: Mapping[str, StudyNoise] | None = None,
    true: Mapping[str, str] | None = None,
    *,
    by: str | None = None,
    counts: str | None = None,
    weights: str | None = None,
    strata: str | None = None,
    clusters: str | None = None,
    level: float = 0.95,
    event: Value = None,
) -> Regression:
    """Fit a logistic regression of the true outcome on the true covariates, by maximum likelihood.

    Errors in different columns are taken to be independent, and a noisy covariate's true value to
    follow a logit on the other terms. If rows were sampled by a noisy outcome, pass ``weights``.
    Limits come from the profile likelihood wherever noise makes it far from normal. Where it has no
    maximum, a coefficient is NaN between infinite limits, with a warning.

    Parameters
    ----------
    formula : str
        Such as ``"ill ~ smokes + age + I(age**2)"``, as formulaic reads it. Put a name with spaces
        in backticks. Rows that lack one of its cells are left out.
    data : table
        From pandas, polars, Arrow or Dask.
    noise : mapping, optional
        For the outcome or a categorical covariate, what `prevalence` takes. If that is a mapping,
        its keys are the values of ``by``; or without ``by``, the outcome's true values.
    true : mapping, optional
        For such a column, the column that holds its checked values, and is missing elsewhere.
        Unless its noise is given or is ``"shared"``, error rates may differ between the groups of
        ``by``. Without those, a covariate's may differ with the outcome, and the outcome's with
        the terms.
    by, counts, weights, strata, clusters : str, optional
        The names of columns, which are read as in `prevalence`.
    level : float
        The confidence level of the intervals.
    event : optional
        The outcome's value to model, as in `association`.

    Examples
    --------
    >>> import pandas as pd
    >>> from leeway import noise, survey
    >>> rows = pd.DataFrame({"job": ["no", "no", "yes", "yes"], "said": ["no", "yes"] * 2})
    >>> rows["people"] = [620, 380, 500, 500]
    >>> fit = survey.regression("said ~ job", rows, {"said": noise.Warner(0.7)}, counts="people")
    >>> fit.predict(rows[::2])["estimate"].round(2).tolist()
    [0.2, 0.5]
    """
    z_score(level)
    header, arrays, size = read_rows(data)
    outcome, right, used = split(formula, header.names)
    noise, true = noise or {}, true or {}
    if not (isinstance(noise, Mapping) and isinstance(true, Mapping)):
        raise TypeError(f"noise and true map columns, as in noise={{{outcome!r}: design}}.")
    check_names([*noise, *true], [outcome, *used], "Beside the formula, noise or true")
    design = {"counts": counts, "weights": weights, "strata": strata, "clusters": clusters}
    roles = {role: name for role, name in design.items() if name is not None}
    needed = [outcome, *used, *([] if by is None else [by])]
    named = [*needed, *true.values(), *roles.values()]
    check_names(named, header.names, "regression")

    table = dict(zip(header.names, arrays))
    complete = _complete({name: table[name] for name in needed}, size)
    if not (kept := int(complete.sum())):
        raise ValueError(NO_ROWS)
    cells = {name: table[name][complete] for name in named}
    sampling = Sampling.read({role: cells[name] for role, name in roles.items()}, kept)
    people = np.ones(size) if counts is None else as_numbers(table[counts], counts)

    def variable(name: str) -> Variable:
        names = name, f"true[{name!r}]", f"noise[{name!r}]"
        columns = {name: Column.of(name, cells[name])}
        if name in true:
            columns[names[1]] = Column.of(true[name], cells[true[name]])
        source = data[name] if isinstance(data, pd.DataFrame) else table[name]
        return Variable(names, columns, noise.get(name), source, np.maximum(sampling.counts, 1))

    y, xs = variable(outcome), [variable(name) for name in used if name in {*noise, *true}]
    events = y.no_and_yes(event, "event")
    grouping = None if by is None else Column.of(by, cells[by])
    for own in (y, *xs):
        if own.checked and own.noise and (model := own.models.get(None)):
            # This refuses noise that the checked rows contradict.
            prevalence(cells[own.name], model, true=cells[true[own.name]], counts=sampling.counts)
    noisy = [Recorded.of(y, events, grouping, [None])]
    noisy += [Recorded.of(x, x.domain.values, grouping, events) for x in xs]

    covariates = {name: cells[name] for name in used}
    terms = Terms(right, covariates, {x.name: x.domain.values for x in xs}, kept)
    quantile = float(sampling.quantiles(level, np.zeros(kept, int))[0])
    exact, sandwich = not (y.noisy or xs), bool(roles.keys() - {"counts"})
    designs = terms.for_each_truth(covariates, kept)
    found, covariance = _fit(noisy, designs, sampling, quantile, exact, sandwich)
    index = pd.Index(terms.names, name="term")
    coefficients = pd.DataFrame(found, index, ["estimate", "lower", "upper", "standard_error"])
    if (unknown := coefficients["estimate"].isna()).any():
        warn(_NO_MAXIMUM.format(listing(index[unknown])), LeewayWarning)
        covariance[unknown] = covariance[:, unknown] = np.nan
    n_used, n_missing = int(sampling.counts.sum()), int(np.nansum(people[~complete]))
    labelled = pd.DataFrame(covariance, index, index)
    return Regression(coefficients, labelled, n_used, n_missing, terms, used, quantile, y.noisy)


def _fit(
    noisy: list[Recorded],
    designs: list[Table],
    sampling: Sampling,
    quantile: float,
    exact: bool,
    sandwich: bool,
) -> tuple[Table, Table]:
    """Return a row of results for each term, and the estimates' covariance.

    ``noisy`` starts with the outcome. If all is ``exact``, the limits are Wald's. A ``sandwich``
    variance allows for weights, strata and clusters.
    """
    whiten = _whitening(designs)
    whitened = [whiten.T @ columns for columns in designs]
    objective = Model(noisy[0], noisy[1:], whitened, sampling.counts * sampling.weights).objective
    best = objective.maximize(objective.start(np.any([own.true >= 0 for own in noisy], axis=0)))
    # A term's contrast gives its coefficient, and all parameters move along its path with it.
    contrasts = np.pad(whiten, [(0, 0), (0, len(best.parameters) - len(whiten))])
    paths = contrasts @ covariance_of(best.information)
    covariance = paths @ contrasts.T
    variances = covariance.diagonal()  # as if the rows were a simple random sample
    if sandwich:
        people = sampling.counts.sum()
        scores = sampling.covariance(np.hstack([block.scores for block in best.study]).T)
        scores *= (people - 1) / max(people - len(whiten), 1)
        audited = best.information - sum(block.information for block in best.study)
        covariance = paths @ (scores + audited) @ paths.T
    found = np.tile([np.nan, -np.inf, np.inf, np.nan], (len(whiten), 1))
    for j in np.flatnonzero(variances < BOUNDLESS * (whiten**2).sum(axis=1)):
        estimate, error = contrasts[j] @ best.parameters, np.sqrt(covariance[j, j])
        reach = quantile * error
        limits = [estimate - reach, estimate + reach]
        if not exact:  # the fall that marks a limit grows with the design effect (Rao and Scott)
            path, fall = paths[j] * reach / variances[j], reach**2 / variances[j] / 2
            limits = [objective.limit(best, contrasts[j], way, fall) for way in (-path, path)]
        if np.isfinite(limits).any():
            found[j] = estimate, *limits, error
    return found, covariance


def _whitening(designs: list[Table]) -> Table:
    """Return the coefficients of uncorrelated columns of size one. Fits on those are steadiest."""
    squares = np.mean([columns @ columns.T for columns in designs], axis=0) / designs[0].shape[1]
    sizes = np.sqrt(squares.diagonal()) + 1e-150
    variances, directions = np.linalg.eigh(squares / np.outer(sizes, sizes))
    if variances.min() < 1e-13:
        raise ValueError("Some term is constant, or a sum of others, in the rows used. Drop it.")
    return directions / np.sqrt(variances) / sizes[:, None]


def _complete(cells: Mapping[str, Cells], size: int) -> np.ndarray:
    """Mark the rows that have all these cells."""
    present = [
        ~np.isnan(own) if own.dtype.kind == "f" else factorize(own, name).present()
        for name, own in cells.items()
    ]
    return np.all([np.ones(size, bool), *present], axis=0)
