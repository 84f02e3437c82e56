import pytest

from tests.operations.tools import Api, Probe, Source
from tests.services import prefect_server


@pytest.fixture(scope="session")
def api():
    """A `prefect server start` that the tests share."""
    with prefect_server() as url:
        yield Api(url)


@pytest.fixture(scope="session")
def home(tmp_path_factory):
    """A PREFECT_HOME for embedded servers, shared since a new database takes seconds to set up."""
    return tmp_path_factory.mktemp("prefect-home")


@pytest.fixture
def probe(tmp_path):
    return Probe(tmp_path / "probe")


@pytest.fixture
def source():
    with Source() as server:
        yield server
