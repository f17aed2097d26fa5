import os

import pytest
import spacy
import torch
from hypothesis import settings

import toys
from tinybert_mtl.release.export import export

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
# Each core has a worker already, and PyTorch's threads spin while they wait for each other.
torch.set_num_threads(1)
os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    return toys.save_backbone(tmp_path_factory.mktemp("backbone") / "toy-bert")


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return toys.save_corpus(tmp_path_factory.mktemp("corpus"))


@pytest.fixture(scope="session")
def trained(backbone, corpus, tmp_path_factory):
    return toys.run_training(backbone, corpus, tmp_path_factory.mktemp("training"), steps=400, every=400)


@pytest.fixture(scope="session")
def exported(trained, corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    export(trained, corpus, folder)
    return folder


@pytest.fixture(scope="session")
def nlp(exported):
    return spacy.load(exported)
