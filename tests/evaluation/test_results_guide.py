"""The guide "Your own method" runs unchanged on other data, and leaves the files that it names."""

import ast
import json
from collections import Counter
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification

import lords

NOTEBOOK = json.loads(
    (Path(__file__).parents[2] / "nbs/guides/06_own_method.ipynb").read_text(encoding="utf-8")
)
IMPORTS, PARAMETERS, *BODY = [
    "".join(cell["source"]) for cell in NOTEBOOK["cells"] if cell["cell_type"] == "code"
]


def make_mixed_table(seed, labels):
    X, y = make_classification(
        120,
        4,
        n_informative=3,
        n_redundant=0,
        n_classes=len(labels),
        weights=[0.6] + [0.2] * (len(labels) - 2),
        flip_y=0.2,
        random_state=seed,
    )
    table = pd.DataFrame(X, columns=list("abcd")).assign(town=np.where(X[:, 0] > 0, "Ayr", "Rye"))
    table.loc[::9, "a"] = np.nan
    return lords.study_set(f"table_{seed} & co", table, np.array(labels)[y])


def test_no_cell_overwrites_the_names_of_another():
    assignments = Counter()
    for source in [PARAMETERS, *BODY]:
        names = set()
        for statement in ast.parse(source).body:
            if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                names.add(statement.name)
            elif isinstance(statement, ast.Assign | ast.AugAssign | ast.For):
                nodes = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
                names |= {node.id for node in nodes if isinstance(node.ctx, ast.Store)}
        assignments.update(names)
    assert assignments["results"] == max(assignments.values()) == 1


@pytest.mark.slow
@pytest.mark.filterwarnings("error:.*fits failed")
@pytest.mark.parametrize(
    "label_sets, metric", [([[0, 1]], "f1"), ([["ham", "spam"], [3, 11, 7], [True, False]], "log_loss")]
)
def test_guide_runs_on_other_data(label_sets, metric, tmp_path):
    namespace = {"__name__": __name__}
    exec(IMPORTS + "\n" + PARAMETERS, namespace)
    namespace |= {
        "datasets": [make_mixed_table(seed, labels) for seed, labels in enumerate(label_sets)],
        "method_name": "my_method",
        "baselines": {"OLA": lords.OLA()},
        "pool": None,
        "metric": metric,
        "grid": {"k": [3, 5]},
        "runner": lords.Runner(1, cache=False),
        "output_directory": tmp_path / "new" / "paper",
    }
    for source in BODY:
        exec(source, namespace)
    plt.close("all")
    directory = namespace["output_directory"]
    assert {path.name for path in directory.iterdir()} == {"table.tex", "ranks.pdf", "grid.pdf", "scores.csv"}
    assert r"table\_0 \& co" in (directory / "table.tex").read_text(encoding="utf-8")
    reopened = lords.Results(pd.read_csv(directory / "scores.csv"))
    pd.testing.assert_frame_equal(reopened.table(), namespace["results"].table())
    assert reopened.table()[metric].notna().all()
