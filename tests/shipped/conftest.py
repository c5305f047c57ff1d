import tarfile
from functools import cache

import pytest

from tests.harness.shipped import NATIVE, artefact, own_network


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    """unpacked(cpu) gives the one folder in that CPU's tarball."""

    @cache
    def unpack(cpu):
        folder = tmp_path_factory.mktemp(cpu)
        with tarfile.open(artefact(f"-linux-{cpu}.tar.gz")) as archive:
            archive.extractall(folder)
        [inner] = folder.iterdir()
        return inner

    return unpack


@pytest.fixture(scope="session")
def binary(unpacked):
    return unpacked(NATIVE) / "stationdb"


@pytest.fixture
def network():
    """Any port is free, and nothing beyond the test can be reached."""
    with own_network():
        yield
