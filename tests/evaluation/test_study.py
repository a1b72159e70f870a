"""Every argument of `run_study` against scikit-learn's loop, and every invalid one by its message."""

import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from evaluation_helpers import drop_times, make_table, make_tree_pool, run_serial_study, spy_on, spy_on_fits
from imblearn.metrics import geometric_mean_score
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import EditedNearestNeighbours
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import cohen_kappa_score, f1_score, fbeta_score, jaccard_score, make_scorer, recall_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    PredefinedSplit,
    RepeatedStratifiedKFold,
    TimeSeriesSplit,
    cross_val_predict,
    cross_validate,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import Bunch
from sklearn.utils.validation import validate_data

from lords import (
    KNORAE,
    KNORAU,
    LORDS,
    OLA,
    Oracle,
    Runner,
    WilsonEditing,
    complexity,
    load_keel,
    run_study,
    sample_types,
    study_set,
)
from lords.evaluation.prequential import Prequential
from lords.preprocessing.table_parser import ColumnWarning

pytestmark = pytest.mark.filterwarnings("error")
X, y = make_table()
X3, y3 = make_table(3)
BAYES = {"Bayes": GaussianNB()}
CV = RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=3)
# Our name for each metric, and the scorer that it must equal.
COMMON_SCORERS = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced_accuracy",
    "mcc": "matthews_corrcoef",
    "kappa": make_scorer(cohen_kappa_score),
    "gmean": make_scorer(geometric_mean_score, pos_label=None),
}
BINARY_SCORERS = {name: name for name in ["f1", "roc_auc", "average_precision", "precision", "recall"]}
BINARY_SCORERS["specificity"] = make_scorer(recall_score, pos_label=False)
MULTICLASS_SCORERS = {
    "f1": "f1_macro",
    "precision": "precision_macro",
    "recall": "recall_macro",
    "roc_auc": "roc_auc_ovr",
}


@pytest.fixture(scope="module")
def binary():
    return study_set("binary", X * [1, 10, 100, 1, 1], y)


@pytest.fixture(scope="module")
def multiclass():
    return study_set("multiclass", X3, y3)


def assert_equals_cross_validate(dataset, labels, model, scorers, metrics):
    scores = run_serial_study(dataset, {"m": model}, metrics=metrics, cv=CV)
    expected = cross_validate(
        make_pipeline(StandardScaler(), model), dataset.data, labels, cv=CV, scoring=scorers
    )
    for name in scorers:
        np.testing.assert_allclose(scores[name], expected[f"test_{name}"], err_msg=name)


@pytest.mark.parametrize("model", [LogisticRegression(), RidgeClassifier()], ids=repr)
def test_binary_metrics_equal_cross_validate(binary, model):
    scorers = COMMON_SCORERS | BINARY_SCORERS
    f2 = {"F2": make_scorer(fbeta_score, beta=2)}
    assert_equals_cross_validate(binary, y == "a", model, scorers | f2, {name: name for name in scorers} | f2)


@pytest.mark.parametrize("model", [GaussianNB(), LORDS(make_tree_pool(), space=None)], ids=["Bayes", "LORDS"])
def test_multiclass_metrics_equal_cross_validate(multiclass, model):
    scorers = COMMON_SCORERS | MULTICLASS_SCORERS | {"neg_log_loss": "neg_log_loss"}
    assert_equals_cross_validate(multiclass, y3, model, scorers, list(scorers))


@pytest.mark.parametrize("fixture_name, labels, classes", [("binary", y, "a"), ("multiclass", y3, "abc")])
def test_recall_by_type_uses_the_types_of_the_whole_set(request, fixture_name, labels, classes):
    dataset = request.getfixturevalue(fixture_name)
    type_names = ["safe", "borderline", "rare", "outlier"]
    scores = run_serial_study(dataset, BAYES, metrics=[f"recall_{name}" for name in type_names])
    types = sample_types(StandardScaler().fit_transform(dataset.data), labels)
    y_pred = cross_val_predict(GaussianNB(), dataset.data, labels, cv=PredefinedSplit(dataset.folds))
    rows = pd.DataFrame({"fold": dataset.folds, "type": types, "label": labels, "correct": y_pred == labels})
    by_class = rows[rows.label.isin(list(classes))].groupby(["fold", "type", "label"]).correct.mean()
    expected = by_class.groupby(["fold", "type"]).mean().unstack().reindex(columns=type_names)
    np.testing.assert_allclose(scores.filter(like="recall_"), expected)
    assert scores.error.isna().all()


@pytest.mark.parametrize("has_groups, cv", [(False, None), (True, None), (True, GroupKFold(3))])
def test_groups_stay_in_one_fold(has_groups, cv):
    groups = np.tile(np.arange(len(X)), 2)
    random_labels = np.random.default_rng(0).integers(0, 2, len(X))
    dataset = study_set("repeated", X[groups], random_labels[groups], groups=groups if has_groups else None)
    gmean = run_serial_study(dataset, {"1NN": KNeighborsClassifier(1)}, cv=cv).gmean.mean()
    assert (gmean < 0.7) == has_groups


def test_pool_is_fitted_once_per_fold_and_seed(multiclass):
    methods = {"a": LORDS(), "b": KNORAE(k=3, random_state=5), "c": OLA(space=StandardScaler())}
    options = {
        "pool": BaggingClassifier(DecisionTreeClassifier(max_depth=2), 6),
        "enn": [False, True],
        "cv": 2,
    }
    with spy_on(BaggingClassifier, "fit") as fits:
        scores = run_serial_study(multiclass, methods, seed=[0, 1], **options)
    assert fits.call_count == 2 * 2 and len(scores) == 2 * 2 * 2 * 3
    second_seed = drop_times(scores[scores.seed == 1].drop(columns="seed"))
    pd.testing.assert_frame_equal(
        second_seed, drop_times(run_serial_study(multiclass, methods, seed=1, **options))
    )
    assert not np.allclose(second_seed.f1, scores[scores.seed == 0].f1)


def test_study_pool_equals_own_pool(multiclass):
    expected = run_serial_study(multiclass, [LORDS(make_tree_pool())], pool=RandomForestClassifier(), cv=2)
    assert run_serial_study(multiclass, [LORDS()], pool=make_tree_pool(), cv=2).f1.equals(expected.f1)


@pytest.mark.parametrize(
    "pool, n_fits",
    [
        (BaggingClassifier(DecisionTreeClassifier(max_depth=2), max_features=0.6), 2),
        (RandomForestClassifier(max_depth=2), 2),
        (ExtraTreesClassifier(max_depth=2), 2),
        (AdaBoostClassifier(), 4),
    ],
    ids=lambda value: type(value).__name__,
)
def test_grid_equals_a_loop_and_shares_the_pool(binary, pool, n_fits):
    options = {"cv": 2, "metrics": ["gmean", "log_loss"]}
    grid = {"k": [3, 9], "pool__n_estimators": [3, 7]}
    with spy_on(type(pool), "fit") as fits:
        scores = run_serial_study(binary, [LORDS(), OLA(), GaussianNB()], pool=pool, grid=grid, **options)
    assert fits.call_count == n_fits
    assert scores[scores.k.isna()].method.tolist() == ["GaussianNB"] * 2
    assert len(scores) == 2 * (2 * 4 + 1)
    for (k, size), rows in scores.groupby(list(grid)):
        sized_pool = clone(pool).set_params(n_estimators=int(size))
        expected = run_serial_study(binary, [LORDS(k=int(k)), OLA(k=int(k))], pool=sized_pool, **options)
        np.testing.assert_array_equal(rows[options["metrics"]], expected[options["metrics"]])


def test_grid_reaches_the_last_step_of_a_pipeline(binary):
    pipeline = make_pipeline(WilsonEditing(), KNeighborsClassifier())
    scores = run_serial_study(binary, pipeline, grid={"n_neighbors": [1, 15]}, cv=2)
    expected = run_serial_study(binary, pipeline.set_params(kneighborsclassifier__n_neighbors=15), cv=2)
    assert scores.query("n_neighbors == 15").f1.tolist() == expected.f1.tolist() != scores.f1[::2].tolist()


@pytest.mark.parametrize("enn", [False, True])
def test_editors_equal_a_pipeline(multiclass, enn):
    """ENN spares the smallest class, which is the second."""
    nearest = KNeighborsClassifier(1)
    editor = EditedNearestNeighbours(sampling_strategy=[0, 2], kind_sel="mode") if enn else WilsonEditing()
    pipeline = make_pipeline(StandardScaler(), editor, nearest)
    y_encoded = pd.factorize(y3, sort=True)[0]
    expected = cross_validate(
        pipeline, X3, y_encoded, cv=PredefinedSplit(multiclass.folds), scoring="f1_macro"
    )
    scores = run_serial_study(multiclass, {"m": nearest if enn else pipeline[1:]}, enn=enn)
    np.testing.assert_allclose(scores.f1, expected["test_score"])


def test_new_metric_is_scored_from_cached_predictions(multiclass, tmp_path):
    runner = Runner(1, cache=tmp_path)
    run_serial_study(multiclass, BAYES, runner=runner)
    with spy_on_fits() as fits:
        scores = run_serial_study(multiclass, BAYES, metrics="log_loss", predictions=True, runner=runner)
    assert fits.call_count == 0
    predictions = pd.concat(list(scores.predictions)).sort_index()
    pipeline = make_pipeline(StandardScaler(), GaussianNB())
    expected = cross_val_predict(
        pipeline, X3, y3, cv=PredefinedSplit(multiclass.folds), method="predict_proba"
    )
    np.testing.assert_allclose(predictions[["a", "b", "c"]], expected)
    assert predictions.truth.tolist() == y3.tolist()
    assert predictions.predicted.equals(predictions[["a", "b", "c"]].idxmax(axis=1))


def test_undersized_class_changes_no_score():
    with pytest.warns(UserWarning, match="typo"):
        dataset = study_set("table", np.vstack([X, X[:2]]), [*y, "typo", "typo"])
    expected = run_serial_study(study_set("table", X, y), BAYES)
    pd.testing.assert_frame_equal(drop_times(run_serial_study(dataset, BAYES)), drop_times(expected))


def test_identifier_is_dropped_with_one_warning():
    table = pd.DataFrame(X).add_prefix("x").assign(id=np.argsort(np.argsort(y, kind="stable")))
    dataset = study_set("table", pl.from_pandas(table), y)
    with pytest.warns(ColumnWarning, match="'id'") as caught:
        scores = run_serial_study(dataset, BAYES)
    assert len(caught) == 1 and scores.f1.equals(run_serial_study(study_set("table", X, y), BAYES).f1)


def test_oracle_and_perfect_pool_are_flagged(binary):
    separable = study_set("separable", X + 1000 * (y == "a")[:, None], y)
    scores = run_serial_study([binary, separable], {"LORDS": LORDS(), "top": Oracle()}, pool=make_tree_pool())
    assert scores.groupby("method").needs_labels.mean().to_dict() == {"LORDS": 0, "top": 1}
    assert scores.query("method == 'LORDS'").groupby("dataset").nothing_to_select.mean().tolist() == [0, 1]


def test_reordered_is_the_fraction_of_unsorted_regions(binary):
    model = LORDS(make_tree_pool(), hardness="kdn", space=None)
    actual = run_serial_study(binary, model).reordered[0]
    test_mask = binary.folds == 1
    scaler = StandardScaler().fit(binary.data[~test_mask])
    X_train = scaler.transform(binary.data[~test_mask])
    neighbours = (
        KNeighborsClassifier(7)
        .fit(X_train, y[~test_mask])
        .kneighbors(scaler.transform(binary.data[test_mask]))[1]
    )
    regions = np.asarray(model.fit(X_train, y[~test_mask]).hardness_)[neighbours].tolist()
    assert 0 < actual == np.mean([region != sorted(region) for region in regions]) < 1


@pytest.mark.parametrize(
    "arguments, error_type, message",
    [
        ({"metrics": ["f1", "auc_roc"]}, ValueError, "Unknown metric 'auc_roc'"),
        ({"metrics": {"mine": f1_score}}, TypeError, r"make_scorer\(f1_score\)"),
        ({"metrics": [make_scorer(f1_score)]}, TypeError, "needs a name"),
        ({"metrics": {"fold": "f1"}}, ValueError, "cannot be called 'fold'"),
        ({"metrics": {"enn": "f1"}}, ValueError, "cannot be called 'enn'"),
        ({"metrics": []}, ValueError, "metrics is empty"),
        ({"enn": "0"}, ValueError, "enn must be False, True or a list of both, got '0'"),
        ({"enn": []}, ValueError, "enn must be"),
        ({"k": 3}, ValueError, "No method takes the parameter 'k'"),
        ({"k": 3, "grid": {"k": [5]}}, ValueError, "k=3 conflicts"),
        ({"cv": Prequential(50), "enn": True}, ValueError, "GaussianNB learns by partial_fit"),
        ({"cv": 1}, ValueError, "at least 2 folds"),
        ({"cv": "five"}, ValueError, "five"),
        ({"cv": GroupKFold(2)}, ValueError, "groups"),
        ({"seed": "one"}, ValueError, "seed must be"),
        ({"pool": BaggingClassifier}, TypeError, "pool="),
        ({"methods": {"WE": WilsonEditing()}}, TypeError, "'WE' is an editor"),
        ({"methods": {"E": KNORAE}}, TypeError, "Pass an instance"),
        ({"grid": {"k": [3]}}, ValueError, "No method takes the parameter 'k'"),
        ({"grid": {"pool__depth": [3]}, "methods": [LORDS()]}, ValueError, "parameter 'pool__depth'"),
        ({"grid": {"priors": []}}, ValueError, "non-empty list"),
        ({"grid": {"var_smoothing": 0.1}}, ValueError, "non-empty list"),
        ({"grid": {"var_smoothing": [1, 1]}}, ValueError, "distinct"),
        ({"grid": ["k"]}, TypeError, "grid must be a dict"),
        ({"datasets": ["glas1"]}, ValueError, "Did you mean glass1"),
        ({"datasets": [(X, y)]}, TypeError, r"study_set\(name, X, y\)"),
        ({"datasets": ["pima", "pima"]}, ValueError, "Two data sets"),
        (
            {"datasets": Bunch(name="sorted", data=X3, target=np.sort(y3)), "cv": KFold(3)},
            ValueError,
            "must hold class 'b', but KFold leaves",
        ),
    ],
)
def test_invalid_argument_is_named_before_any_fit(binary, arguments, error_type, message):
    with spy_on_fits() as fits, pytest.raises(error_type, match=message):
        run_serial_study(**{"datasets": binary, "methods": BAYES} | arguments)
    assert fits.call_count == 0


def test_only_the_failed_fold_is_run_again(multiclass, tmp_path):
    class FailingClassifier(GaussianNB):
        def fit(self, X_train, y_train):
            if np.array_equal(y_train, y3[multiclass.folds != 2]):
                raise ArithmeticError("this fold")
            return super().fit(X_train, y_train)

    methods = BAYES | {"failing": FailingClassifier(), "ridge": RidgeClassifier()}
    runner = Runner(1, cache=tmp_path, version=1)
    with pytest.warns(
        UserWarning, match="failing on multiclass, fold 2: ArithmeticError: this fold"
    ) as caught:
        scores = run_serial_study(multiclass, methods, metrics=["f1", "neg_log_loss"], runner=runner)
    assert "ridge on multiclass, fold 1: Metric 'neg_log_loss'" in str(caught[0].message)
    assert scores.groupby("method").f1.count().to_dict() == {"Bayes": 5, "failing": 4, "ridge": 5}
    with spy_on_fits() as fits, pytest.warns(UserWarning, match="1 of 15 fits failed"):
        run_serial_study(multiclass, methods, runner=runner)
    assert fits.call_count == 1


@pytest.mark.parametrize(
    "positive, negative", [(0, 1), (2, 1), (-1, 1), (False, True), ("a", "b"), ("z", "b")]
)
def test_estimators_and_scorers_see_the_callers_labels(positive, negative):
    labels = np.where(y == "a", positive, negative)
    dataset = study_set("table", X, labels)
    model = LogisticRegression(class_weight={positive: 9, negative: 1})
    majority = {"majority": make_scorer(recall_score, pos_label=negative)}
    scorers = majority | {
        "recall": make_scorer(recall_score, pos_label=positive),
        "F2": make_scorer(fbeta_score, beta=2, pos_label=positive),
        "jaccard": make_scorer(jaccard_score, pos_label=positive),
    }
    metrics = majority | {"recall": "recall", "F2": make_scorer(fbeta_score, beta=2), "jaccard": "jaccard"}
    assert_equals_cross_validate(dataset, labels, model, scorers, metrics)


def test_merged_classes_keep_the_positive_label():
    dataset = study_set("table", X3, pd.factorize(y3, sort=True)[0], positive=0)
    scores = run_serial_study(
        dataset, DummyClassifier(strategy="constant", constant=0), metrics=["recall", "specificity"]
    )
    assert scores.recall.eq(1).all() and scores.specificity.eq(0).all()


def test_keel_set_scores_alike_by_name_and_as_a_bunch():
    options = {"metrics": {"f1": "f1", "F2": make_scorer(fbeta_score, beta=2)}, "enn": True}
    by_name, as_bunch = (
        run_serial_study(dataset, LORDS(), **options) for dataset in ("glass1", load_keel("glass1"))
    )
    pd.testing.assert_frame_equal(drop_times(by_name), drop_times(as_bunch))


def test_enn_spares_the_smallest_class_whatever_its_label():
    first, second = (
        run_serial_study(study_set("table", X, (y == label).astype(int)), KNeighborsClassifier(1), enn=True)
        for label in "ab"
    )
    assert first.f1.equals(second.f1)


def test_directions_and_grid_survive_a_csv_file(binary):
    metrics = {"brier": "neg_brier_score", "loss": "log_loss", "error_free": "accuracy"}
    scores = run_serial_study(binary, BAYES, metrics=metrics, grid={"priors": [None, (0.5, 0.5)]}, cv=2)
    loaded = pd.read_csv(io.StringIO(scores.to_csv(index=False)))
    assert json.loads(loaded.directions[0]) == {"brier": "higher", "loss": "lower", "error_free": "higher"}
    assert json.loads(loaded.parameters[0]) == ["priors"]
    assert loaded.priors.tolist() == ["none", "(0.5, 0.5)"] * 2


def test_scores_hold_times_the_cached_flag_and_complexity(binary, tmp_path):
    runner = Runner(1, cache=tmp_path)
    first = run_serial_study(binary, BAYES, runner=runner)
    with pytest.raises(ValueError, match="Unknown metric"):
        run_serial_study(binary, BAYES, metrics="typo", runner=runner)
    second = run_serial_study(binary, BAYES | {"new": RidgeClassifier()}, runner=runner)
    assert not first.cached.any() and second.cached.tolist() == [True, False] * 5
    assert (
        first.fit_seconds.tolist() == second.fit_seconds[::2].tolist() and first.predict_seconds.notna().all()
    )
    expected = complexity(StandardScaler().fit_transform(binary.data), y).add_prefix("complexity_")
    np.testing.assert_allclose(second[expected.index].iloc[-1], expected)


def test_enn_is_off_by_default_when_methods_are_given(binary):
    assert run_study(binary, BAYES, runner=Runner(1, cache=False)).enn.tolist() == [False] * 5


def test_k_is_set_on_every_method_that_has_one(binary):
    actual = run_serial_study(binary, [LORDS(), OLA(k=9), GaussianNB()], k=3, cv=2)
    expected = run_serial_study(binary, [LORDS(k=3), OLA(k=3), GaussianNB()], cv=2)
    pd.testing.assert_frame_equal(drop_times(actual), drop_times(expected))


def test_seeds_redraw_the_folds_unless_the_caller_set_them():
    dataset = study_set("table", X, y)
    scores = run_serial_study(dataset, BAYES, seed=[0, 4])
    expected = run_serial_study(study_set("table", X, y, seed=4), BAYES).f1.tolist()
    assert scores.f1[:5].tolist() != scores.f1[5:].tolist() == expected
    dataset.folds = np.arange(len(y)) % 5
    scores = run_serial_study(dataset, BAYES, seed=[0, 4])
    assert scores.f1[:5].tolist() == scores.f1[5:].tolist()


@pytest.mark.parametrize("negative_rows, unscored_fold", [(slice(0, 30), 1), (slice(60, 90), 2)])
def test_fold_without_a_positive_row_scores_nan(negative_rows, unscored_fold):
    labels = y.copy()
    labels[negative_rows] = "b"
    with pytest.warns(UserWarning, match=rf"1 of 4 folds lack a class.*\[{unscored_fold}\]"):
        scores = run_serial_study(
            study_set("table", X, labels), [GaussianNB(), RidgeClassifier()], cv=TimeSeriesSplit(4)
        )
    assert scores.f1.isna().equals(scores.fold == unscored_fold) and scores.error.isna().all()


def test_groups_reach_each_fit_that_takes_them():
    received = []

    class GroupedClassifier(GaussianNB):
        def fit(self, X, y, groups=None):
            received.append(len(groups) == len(y))
            return super().fit(X, y)

    search = GridSearchCV(GaussianNB(), {"var_smoothing": [1e-9]}, cv=GroupKFold(2))
    methods = [
        GroupedClassifier(),
        make_pipeline(StandardScaler(), GroupedClassifier()),
        search,
        GaussianNB(),
    ]
    dataset = study_set("table", X, y, groups=np.arange(len(y)) // 3)
    scores = run_serial_study(dataset, methods, cv=2, enn=[False, True])
    assert received == [True] * 8 and scores.error.isna().all()


def test_misaligned_labels_are_refused():
    with pytest.raises(ValueError, match="different orders"):
        study_set("table", pd.DataFrame(X), pd.Series(y)[::-1])


@pytest.mark.parametrize(
    "pool", [None, make_tree_pool(), [GaussianNB(), LogisticRegression()]], ids=["default", "bagging", "list"]
)
def test_deslib_selector_gets_the_shared_pool(binary, pool):
    deslib_des = pytest.importorskip("deslib.des")

    class DeslibKNORAU(deslib_des.KNORAU):
        def _validate_data(self, *arguments, **options):
            return validate_data(self, *arguments, **options)

    scores = run_serial_study(binary, {"ours": KNORAU(), "DESlib": DeslibKNORAU()}, pool=pool, cv=2)
    assert scores.error.isna().all()
    np.testing.assert_allclose(scores.f1[::2], scores.f1[1::2])


def test_prequential_updates_one_model_and_refits_the_others():
    labels = y.copy()
    labels[60:90] = "b"
    methods = {"stream": GaussianNB(), "refitted": RidgeClassifier()}
    with (
        spy_on(GaussianNB, "partial_fit") as updates,
        spy_on(GaussianNB, "fit") as fits,
        pytest.warns(UserWarning, match="1 of 4 folds lack a class"),
    ):
        scores = run_serial_study(
            study_set("table", X, labels), methods, cv=Prequential(30), metrics="accuracy"
        )
    assert fits.call_count == 0 and [len(call.args[1]) for call in updates.call_args_list] == [30] * 4
    assert len({id(call.args[0]) for call in updates.call_args_list}) == 1
    for name, model in methods.items():
        expected = cross_validate(make_pipeline(StandardScaler(), model), X, labels, cv=Prequential(30))[
            "test_score"
        ]
        expected[1] = np.nan
        np.testing.assert_allclose(scores[scores.method == name].accuracy, expected)
