"""The measure, the editor and the selector in CONTRIBUTING.md work as they are written."""

import re
from pathlib import Path

import numpy as np
import pytest

import lords

N_SAMPLES = 200
rng = np.random.default_rng(0)
X = rng.normal(size=(N_SAMPLES, 2))
y = X[:, 0] + 0.3 * rng.normal(size=N_SAMPLES) > 0.8


@pytest.fixture(scope="module")
def namespace():
    guide = (Path(__file__).parents[1] / "CONTRIBUTING.md").read_text("utf-8")
    names = {}
    for block in re.findall(r"```python\n(.+?)```", guide, re.DOTALL):
        exec(block, names)
    return names


def test_measure_gives_the_hardness(namespace):
    model = namespace["model"].set_params(space=None).fit(X, y)
    np.testing.assert_allclose(model.hardness_, lords.kneighbors(X, 5)[0].mean(axis=1))


def test_editor_keeps_large_local_sets(namespace):
    editor = namespace["BigLocalSets"]()
    editor.fit_resample(X, y)
    local_set_sizes = (N_SAMPLES * (1 - lords.lsc(X, y))).round()
    np.testing.assert_array_equal(editor.sample_indices_, np.flatnonzero(local_set_sizes > 2))


def test_selector_weighs_members_locally(namespace):
    selector = namespace["LocalAccuracy"](random_state=0).fit(X, y)
    assert np.mean(selector.predict(X) == y) > 0.85
    assert np.ptp(selector.weights(X)) > 0
