import pytest

import samples
from xnlp_tui import train


@pytest.fixture(scope="session")
def watched(tmp_path_factory):
    """A run whose test rows are drawn as `samples.traffic` is."""
    folder = tmp_path_factory.mktemp("watched")
    files = {"train.csv": samples.corpus(300, noise=0.3), "test.csv": samples.corpus(600, seed=1, noise=0.3)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XNLP_HOME", str(folder / "home"))
        paths = [samples.write_csv(folder / name, rows) for name, rows in files.items()]
        return train(*paths, output=folder / "run.h5").path
