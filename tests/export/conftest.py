import pytest
from made_up import made_up_result, with_awkward_text

from solvsite.structure import read_structure


@pytest.fixture(scope="session")
def predicted(example):
    return made_up_result(read_structure(example))


@pytest.fixture(scope="session")
def annotated(example):
    return made_up_result(read_structure(example), annotated=True)


@pytest.fixture(scope="session")
def awkward(example, tmp_path_factory):
    return made_up_result(read_structure(with_awkward_text(example, tmp_path_factory.mktemp("text"))), annotated=True)
