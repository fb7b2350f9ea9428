from itertools import count
from pathlib import Path

import pytest

from app.formats import ReadOptions, Upload, read_genotypes, read_phenotypes


@pytest.fixture(scope="session")
def upload(tmp_path_factory):
    folder, numbers = tmp_path_factory.mktemp("uploads"), count()

    def write(name, content):
        path = folder / str(next(numbers))
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Upload(name, path)

    return write


@pytest.fixture(scope="session")
def genotypes(upload):
    return lambda content, **options: read_genotypes([upload("calls.csv", content)], ReadOptions(**options))


@pytest.fixture(scope="session")
def phenotypes(upload):
    return lambda content, **options: read_phenotypes([upload("scores.csv", content)], ReadOptions(**options))[0]


@pytest.fixture
def shared():
    folder = Path(__file__).parents[3] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"needs the real data sets in {folder}, which are not part of the project")
    return lambda *names: [Upload(Path(name).name, folder / name) for name in names]
