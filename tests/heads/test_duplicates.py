import pytest

from tinybert_mtl import find_duplicates
from tinybert_mtl.heads import duplicates
from toys import command, json_lines, written

TEXTS = ["the film", "the book is here", "", "the film is here", "THE  film", "the book", " "]


@pytest.fixture(autouse=True)
def any_cosine(monkeypatch):
    monkeypatch.setattr(duplicates, "_MIN_COSINE", -1)  # the toy's vectors are untrained


@pytest.fixture
def scored(monkeypatch):
    pairs, compare_many = [], duplicates.compare_many
    monkeypatch.setattr(
        duplicates, "compare_many", lambda nlp, new: compare_many(nlp, (pairs.append(p) or p for p in new))
    )
    return pairs


def test_groups(nlp):
    assert find_duplicates(nlp, TEXTS, threshold=0.9) == [[0, 3, 4], [1, 5]]
    assert find_duplicates(nlp, []) == []


def test_copies_cost_nothing(nlp, scored):
    assert find_duplicates(nlp, ["the film"] * 5000) == [list(range(5000))]
    assert not scored


def test_only_candidates_are_scored(nlp, scored):
    find_duplicates(nlp, [f"the film {i}" for i in range(300)], n_candidates=2)
    assert 300 <= len(scored) <= 600


def test_one_wrong_pair_does_not_chain_two_groups():
    scores = {(0, 1): 0.99, (2, 3): 0.98, (1, 2): 0.6, (0, 2): 0.1, (3, 4): 0.7}
    assert sorted(map(sorted, duplicates._cluster(6, list(scores), list(scores.values()), 0.5))) == [
        [0, 1],
        [2, 3, 4],
        [5],
    ]


def test_the_command(exported, tmp_path):
    path = written(tmp_path / "a.csv", "group,text\n" + "".join(f"g{i},{text}\n" for i, text in enumerate(TEXTS)))
    status, output = command("duplicates", path, "-m", exported, "--threshold", 0.9)
    rows = [(row["group"], row["predicted_group"], row["row"]) for row in json_lines(output)]
    assert (status, rows) == (0, [("g0", 1, 1), ("g3", 1, 4), ("g4", 1, 5), ("g1", 2, 2), ("g5", 2, 6)])
