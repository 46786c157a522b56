"""Attune calculates on one thread a process, whatever its environment says."""

from tests.sites import Site

THREADS = """
import scipy.linalg, sklearn.linear_model, threadpoolctl
print(sorted({(one["user_api"], one["num_threads"]) for one in threadpoolctl.threadpool_info()}))
"""


def test_blas_and_openmp_have_one_thread(tmp_path):
    site = Site(tmp_path / "home", env={"OPENBLAS_NUM_THREADS": "4", "OMP_NUM_THREADS": "4"})
    said = site.run("shell", "--no-imports", "-c", THREADS).stdout
    assert said.strip() == "[('blas', 1), ('openmp', 1)]"
