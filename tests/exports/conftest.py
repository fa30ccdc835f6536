import numpy as np
import pytest
from click.testing import CliRunner

from clickwatch.cli.main import clickwatch
from clickwatch.store.writer import append_events
from made_store import add_bin, encounter


@pytest.fixture
def store(tmp_path):
    """Hour 0: B, E and noise, then B alone. Hour 1: quiet. Hour 2: no audio. Hour 3: masked. Stored out of order."""
    folder, clicks = tmp_path / "store", np.arange(50) * 0.1
    add_bin(folder, 3 * 3600, masked_s=295)
    add_bin(folder, 300, types={"B": 12 + clicks})
    add_bin(folder, 0, types={"B": 1 + clicks, "E": 2.03 + clicks[:40], "noise": 100 + clicks[:30]}, strays=[200, 201])
    add_bin(folder, 3600)
    append_events(folder, [encounter(1, None), encounter(1, 316.9)])
    return folder


@pytest.fixture
def export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(store, options, status=0):
        result = CliRunner().invoke(clickwatch, ["export", str(store), *options.split()], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
