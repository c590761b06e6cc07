"""One scikit-learn contract for every estimator."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from solvsite import evolve

SMALL = {"population_size": 12, "generations": 4}
SELECTORS = [
    evolve.EvolvedKNN(**SMALL),
    evolve.EvolvedKNN(optimiser="ep", genes="integer", tuning_fraction=0.5, **SMALL),
    evolve.EvolvedBayes("nonlinear", **SMALL),
    evolve.EvolvedBayes("sum", **SMALL),
    evolve.GeneticSelector(**SMALL),
    evolve.GeneticSelector(DecisionTreeClassifier(), cv=2, population_size=6, generations=1),
    evolve.SFFS(max_features=3),
    evolve.SFFS(DecisionTreeClassifier(), cv=2, max_features=2),
    evolve.MeanSubstitution(evolve.HistogramBayes()),
    evolve.IntervalSVM(multiple=1, cv=2),
]
ESTIMATORS = [
    *SELECTORS,
    evolve.PlainKNN(),
    evolve.HistogramBayes(),
    evolve.NEATClassifier(population_size=30, generations=12),
]


def name(estimator):
    return type(estimator).__name__


def seeded(estimator, seed=0):
    copy = clone(estimator)
    return copy.set_params(random_state=seed) if "random_state" in copy.get_params() else copy


@pytest.fixture(scope="module")
def frame():
    rows, labels = evolve.make_synthetic("G6", 40)
    rows[::7, 2] = np.nan
    return pd.DataFrame(rows, columns=list("abcdef")), np.array(["no", "yes"])[labels]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name)
def test_check_estimator(estimator):
    check_estimator(seeded(estimator))


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=name)
def test_the_global_generator_is_left_alone(estimator, frame):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    assert clone(estimator).fit(*frame).score(*frame) > 0.7
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@pytest.mark.parametrize("selector", SELECTORS, ids=name)
def test_column_names_survive_a_pipeline(selector, frame):
    table, labels = frame[0].fillna(5), frame[1]
    pipeline = make_pipeline(seeded(selector), LogisticRegression()).set_output(transform="pandas").fit(table, labels)
    kept = table.columns[pipeline[0].weights_ > 0].tolist()
    assert kept
    assert pipeline[-1].feature_names_in_.tolist() == kept
    with pytest.raises(ValueError, match="feature names"):
        pipeline[0].predict(table[list("fedcba")])


@pytest.mark.parametrize("selector", [one for one in SELECTORS if "n_jobs" in one.get_params()], ids=name)
def test_threads_change_nothing(selector, frame):
    one, three = (seeded(selector).set_params(n_jobs=n_jobs).fit(*frame) for n_jobs in (1, 3))
    assert (one.weights_.tolist(), one.cost_, one.n_evaluations_) == (
        three.weights_.tolist(),
        three.cost_,
        three.n_evaluations_,
    )


def test_grid_search_reaches_the_settings(frame):
    search = GridSearchCV(seeded(SELECTORS[0]), {"max_k": [5]}, cv=2).fit(*frame)
    assert search.best_estimator_.k_ in (3, 5)
