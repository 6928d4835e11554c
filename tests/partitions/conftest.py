import pytest

from tests.partitions.support import cluster_of


@pytest.fixture(scope="package")
def client():
    """Two worker processes on loopback, which all these tests share."""
    with cluster_of(2) as client:
        yield client
