import re

import pytest
import spacy
from spacy.training import Example

import toys
from tinybert_mtl.release.export import to_int8


def test_the_head_in_the_manual_learns_exports_and_reloads(backbone, tmp_path):
    page = (toys.ROOT / "docs/heads.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {"__name__": __name__})
    nlp = toys.assemble(backbone, ("counter", "guests", {}))
    counts = {"Anna visited Paris": 1, "the film was great": 4}
    examples = [Example(nlp.make_doc(text), nlp.make_doc(text)) for text in counts]
    for example, count in zip(examples, counts.values(), strict=True):
        example.reference.user_data["tinybert_mtl/guests"] = count
    toys.fit(nlp, examples, 150)
    assert nlp.evaluate(examples)["guests_acc"] == 1
    to_int8(nlp, [example.reference for example in examples]).to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    assert {text: loaded(text)._.guests for text in counts} == pytest.approx(counts, abs=0.3)
    assert loaded(" ")._.guests is None
