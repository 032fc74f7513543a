import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# Tests run side by side, where BLAS threads only wait for each other.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
threadpool_limits(1)
# Hundreds of commands would each compile the sources again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("RSAFLOW_TEST_DATA"):
        pytest.skip("RSAFLOW_TEST_DATA does not name the folder of public data")
    return Path(os.environ["RSAFLOW_TEST_DATA"]).resolve()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With the public data at hand, nothing has a reason to skip."""
    report = yield
    if report.skipped and os.environ.get("RSAFLOW_TEST_DATA"):
        report.outcome = "failed"
    return report
