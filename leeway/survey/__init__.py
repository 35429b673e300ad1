"""How many, how much more in this group, and which covariates matter, from noisy answers."""

from leeway.survey.logistic import Regression, regression
from leeway.survey.tables import association, prevalence

__all__ = ["Regression", "association", "prevalence", "regression"]
