"""Fixtures for other people's files, which are never committed, and the no-skip rule of CI."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["SCIPY_ARRAY_API"] = "1"  # or one of scikit-learn's estimator checks skips itself
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def folder_from(variable):
    if not os.environ.get(variable) or not Path(os.environ[variable]).is_dir():
        pytest.skip(f"{variable} names no folder")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def mirror():
    """The real cohorts. A test that fetches one asks for this, so that it never goes online."""
    return folder_from("CONNSEL_MIRROR")


@pytest.fixture(scope="session")
def formats():
    """Sample files written by FreeSurfer, MRtrix, MATLAB and others."""
    return folder_from("CONNSEL_FORMATS")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CONNSEL_NO_SKIP"):
        report.outcome = "failed"
    return report
