"""Settings and fixtures that all tests share."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ["LORDS_PROGRESS"] = "0"
os.environ["MPLBACKEND"] = "agg"
os.environ.pop("LORDS_DATA", None)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data_directory():
    """The directory of third-party data that `LORDS_SHARED_DATA` names. Without it, the test is skipped."""
    directory = os.environ.get("LORDS_SHARED_DATA")
    if not directory:
        pytest.skip("LORDS_SHARED_DATA is not set")
    return Path(directory)
