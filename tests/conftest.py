import os
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

import atlasite
from runs import keep_in_process

# Not an address, so that no test, or command that it starts, reaches the real server.
os.environ["ATLASITE_ABIDE_URL"] = "nowhere"


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Tests run side by side, and their matrices are too small to gain from threads."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def in_process(tmp_path, monkeypatch):
    """For `main(["run", ...])`, in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    keep_in_process(monkeypatch)


@pytest.fixture(scope="session")
def real_data():
    """A folder with ABIDE_pcp/, neurocon/ and atlases/; ABIDE may be a subset."""
    if not os.environ.get("ATLASITE_TEST_DATA"):
        pytest.skip("needs real data: set ATLASITE_TEST_DATA to a folder with ABIDE_pcp/, neurocon/ and atlases/")
    return Path(os.environ["ATLASITE_TEST_DATA"])


@pytest.fixture(scope="session")
def cohort():
    """Small and synthetic: three sites, two classes, three atlases and a strong planted effect."""
    return atlasite.synthetic_cohort(120, atlases=["aal116to24", "schaefer100to20", "ho110to16"], effect=0.6)
