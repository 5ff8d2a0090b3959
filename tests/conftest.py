import os
import shutil
from unittest import mock

import pytest
import torch
from hypothesis import HealthCheck, settings
from support import Project, write_corpus, write_encoder

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")
torch.set_num_threads(1)
for name in ("DVC_ROOT", "DVC_STAGE", "PYTHONPATH"):
    os.environ.pop(name, None)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def _prepared(tmp_path_factory, encoder):
    project = Project(tmp_path_factory.mktemp("prepared")).copy_settings().use_tiny(encoder)
    write_corpus(project.root / "data/own")
    project.stage("preprocess")
    return project


@pytest.fixture(scope="session")
def finished(tmp_path_factory, _prepared):
    """A project after all five stages. Tests must not change it."""
    project = _prepared.clone_to(tmp_path_factory.mktemp("finished") / "project")
    for name in ("train", "validate", "test", "summarize"):
        project.stage(name)
    return project


@pytest.fixture
def prepared(tmp_path, _prepared):
    return _prepared.clone_to(tmp_path / "prepared")


@pytest.fixture
def done(tmp_path, finished):
    """A copy of `finished` that a test may change."""
    return finished.clone_to(tmp_path / "done")


@pytest.fixture(scope="session")
def summarizer(finished):
    from extsum import Summarizer

    return Summarizer.load(finished.root / "models/best", device="cpu", precision="fp32")


@pytest.fixture(scope="session")
def chromium():
    return shutil.which("chromium") or pytest.skip("needs chromium on PATH")


@pytest.fixture(autouse=True)
def _own_environment():
    """A stage that runs in this process sets limits on threads, which later children would get."""
    with mock.patch.dict(os.environ):
        yield
