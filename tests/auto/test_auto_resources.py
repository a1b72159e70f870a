"""Time limits, monotone constraints, threads, and the global state that `fit` must leave alone."""

import itertools
import os
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import lightgbm
import numpy as np
import pandas as pd
import pytest
from auto_helpers import fit_model, make_shifted_table, score_out_of_fold

from lords import AutoLORDS
from lords.auto import base_learners, default_learners, feature_search


@pytest.fixture
def simulated_clock(monkeypatch):
    """Replace the learners' clock by one on which a boosting step or an extra tree takes one second."""
    clock = SimpleNamespace(seconds=0.0)
    clock.monotonic = lambda: clock.seconds

    def charge_one_second(function):
        def call(*args):
            clock.seconds += 1
            return function(*args)

        return call

    for module in (base_learners, default_learners, feature_search):
        monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr(
        base_learners._FoldBooster, "run_step", charge_one_second(base_learners._FoldBooster.run_step)
    )
    monkeypatch.setattr(base_learners, "N_EXTRA_TREES", 4)
    monkeypatch.setattr(base_learners, "fit_extra_tree", charge_one_second(base_learners.fit_extra_tree))
    return clock


@pytest.mark.parametrize("time_limit", [8, 15, 30, 100, 200])
def test_time_limit_is_held_on_a_simulated_clock(simulated_clock, time_limit):
    X, y = make_shifted_table()
    model = fit_model(X, y, time_limit=time_limit)
    assert simulated_clock.seconds <= 1.2 * time_limit
    assert score_out_of_fold(model, y) > 0.7


def test_short_time_limit_drops_the_last_learners(simulated_clock):
    X, y = make_shifted_table()
    names = list(fit_model(X, y, time_limit=15).member_weights_)
    assert "additive" in names and "kernel" not in names


def test_long_time_limit_buys_a_bounded_number_of_repeats():
    X, y = make_shifted_table()
    model = fit_model(X, y, time_limit=3600)
    n_repeats = {len(models[0].models) for models in model.ensemble_.learners.models.values()}
    assert n_repeats == {default_learners.MAX_REPEATS}
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.02)


def test_time_limit_too_short_for_any_learner_raises():
    with pytest.raises(ValueError, match="time_limit is too short for any learner"):
        fit_model(*make_shifted_table(), time_limit=1e-6)


@pytest.mark.parametrize(
    ("n_samples", "minority_label", "direction"), [(300, 1, 1), (300, 0, -1), (2500, 1, -1), (2500, 0, 1)]
)
def test_probability_obeys_the_constraint_even_against_the_data(n_samples, minority_label, direction):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": pd.Categorical(rng.integers(0, 20, n_samples))})
    X[["a", "b", "c"]] = rng.lognormal(size=(n_samples, 3))
    is_minority = X.eval("1 < a / b < 1.6 or 1 < b * c < 1.2").to_numpy()
    y = np.where(is_minority, minority_label, 1 - minority_label)
    X.loc[::17, "a"] = np.nan
    model = fit_model(X, y, monotone_constraints={"a": direction})
    grid = X.loc[np.repeat(np.arange(30), 50)].assign(a=np.tile(np.geomspace(1e-3, 1e3, 50), 30))
    steps = direction * np.diff(model.predict_proba(grid)[:, 1].reshape(30, 50), axis=1)
    assert steps.min() >= 0 and steps.max() > 0


def test_result_does_not_depend_on_n_jobs():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.lognormal(size=(2100, 3)), columns=list("abc"))
    X["note"] = [" ".join(row) for row in rng.choice(["alpha", "beta", "gamma", "delta"], (2100, 7))]
    y = X.eval("1 < a / b < 1.6").to_numpy(int)
    serial, threaded = (fit_model(X, y, n_jobs=n_jobs).predict_proba(X) for n_jobs in (1, 3))
    np.testing.assert_array_equal(serial, threaded)


def test_landmarks_are_not_training_rows():
    X, y = make_shifted_table(positive_rate=0.05)
    model = fit_model(X, y)
    learners = model.ensemble_.learners
    features = learners.encoder(model.reader_.transform(X))
    for kernel_model in learners.models["kernel"]:
        assert np.abs(kernel_model.landmarks[:, None] - features).max(axis=2).min() > 1e-4


def test_fit_leaves_lightgbm_warnings_on(capfd):
    X, y = make_shifted_table()

    def fit_both():  # in a new thread, whose verbosity no other test has set
        fit_model(X, y)
        assert not capfd.readouterr().out
        lightgbm.LGBMClassifier(n_estimators=1, n_jobs=1, misspelt_parameter=1).fit(X, y)

    with ThreadPoolExecutor(1) as executor:
        executor.submit(fit_both).result()
    assert "Unknown parameter" in capfd.readouterr().out


def test_concurrent_fits_leave_the_warning_filters():
    X, y = make_shifted_table()
    fit_model(X, y)  # imports may add filters
    expected = list(warnings.filters)
    with ThreadPoolExecutor(3) as executor:
        list(
            executor.map(
                lambda n_rows: AutoLORDS(cv=2, n_jobs=1).fit(X[:n_rows], y[:n_rows]), [100, 200, 300]
            )
        )
    assert warnings.filters == expected


def test_interrupt_stops_the_other_threads_within_a_step(monkeypatch):
    calls = itertools.count()
    update = lightgbm.Booster.update

    def interrupt_fifth_round(booster):
        if next(calls) == 5:
            raise KeyboardInterrupt
        return update(booster)

    monkeypatch.setattr(lightgbm.Booster, "update", interrupt_fifth_round)
    with pytest.raises(KeyboardInterrupt):
        fit_model(*make_shifted_table(2500), n_jobs=2)
    assert next(calls) <= 2 * base_learners.ROUNDS_PER_STEP


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs os.fork")
def test_fit_finishes_in_a_forked_child():
    script = """
import os, signal, sys
import lightgbm, numpy as np
from lords import AutoLORDS
X = np.random.default_rng(0).normal(size=(2500, 4))
y = X[:, 0] > 1
lightgbm.LGBMClassifier(n_estimators=3, n_jobs=2, verbose=-1).fit(X, y)
AutoLORDS(cv=2, n_jobs=2).fit(X, y)
child = os.fork()
if child == 0:
    signal.alarm(120)
    AutoLORDS(cv=2, n_jobs=2).fit(X, y)
    os._exit(0)
sys.exit(os.waitpid(child, 0)[1] != 0)
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=300, check=False).returncode == 0
