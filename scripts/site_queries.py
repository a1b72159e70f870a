"""Searches that a reader makes, and the result that each must find first."""

import lords

# For each anchor of the how-to page, the queries that ask for that task.
TASK_QUERIES = {
    "install-the-package": ["install", "pip install", "installation"],
    "train-a-classifier-on-a-table": ["train a model", "polars"],
    "handle-missing-values-categorical-columns-and-dates": ["missing values", "categorical columns"],
    "classify-free-text": ["free text", "text classification"],
    "predict-one-record": ["predict one record", "json"],
    "save-and-load-a-model": ["save model", "load model", "saving a model", "pickle", "joblib"],
    "set-a-decision-threshold": ["threshold", "alert budget", "decision threshold"],
    "make-cost-sensitive-decisions": ["cost-sensitive", "misclassification costs"],
    "get-feature-importance-and-explain-a-prediction": ["feature importance", "explain a prediction", "shap"],
    "check-calibration-and-evaluate-a-model": ["calibration", "evaluate a model"],
    "run-cross-validation-and-compare-models": ["cross-validation", "cross validation", "compare models"],
    "tune-hyperparameters-by-grid-search": ["grid search", "hyperparameter tuning", "GridSearchCV"],
    "validate-over-time-or-by-group": ["time series", "validate by group", "leakage"],
    "monitor-drift-in-production": ["drift", "monitoring", "production"],
    "classify-multiclass-data": ["multiclass", "multi-class", "more than two classes"],
    "limit-the-training-time": ["time limit", "training is slow", "progress bar"],
    "find-mislabelled-rows-and-clean-a-training-set": ["mislabelled", "mislabeled", "clean"],
    "learn-from-a-data-stream": ["stream", "online learning", "partial fit on a stream"],
    "export-a-latex-table-and-test-significance": ["latex", "significance test", "export table"],
    "reproduce-the-papers": ["reproduce", "reproduce the figures"],
}
API_METHODS = ["AutoLORDS.aim", "AutoLORDS.detect_drift", "Results.to_latex", "Results.compare_bayesian"]
TERM_QUERIES = {
    "class imbalance": r"(glossary|tour)\.html#class-imbalance.*",
    "target precision": r"guides/01_own_data\.html#.*",
    "confidence intervals": r"glossary\.html#confidence-interval",
    "label noise": r"evaluation/07_suspects\.html#.*",
    "DSEL": r"glossary\.html#dsel",
    "local set": r"glossary\.html#local-set",
    "log-odds": r"glossary\.html#log-odds",
    "DESlib": r"(guides/02_deslib\.html#.*|glossary\.html#deslib)",
    "KNORA-E": r"api\.html#knorae",
}


def get_expected_results() -> dict[str, str]:
    """Return each query, with a regular expression for the address of its first result."""
    tasks = {
        query: rf"how_to\.html#{anchor}" for anchor, queries in TASK_QUERIES.items() for query in queries
    }
    names = {name: rf"api\.html#{name.lower()}" for name in [*lords.__all__, *API_METHODS]}
    methods = {name.partition(".")[2]: rf"api\.html#{name.lower()}" for name in API_METHODS}
    return tasks | names | methods | TERM_QUERIES
