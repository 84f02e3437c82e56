import pytest

import coterie
from tests.graphs import write_club


@pytest.fixture
def club(cli, tmp_path):
    """A store in the working folder, in which the network `club` has three versions."""
    for seed, count in enumerate((4, 5, 3)):
        cli("run", write_club(tmp_path / "club.csv", seed, count))
    return coterie.Store()
