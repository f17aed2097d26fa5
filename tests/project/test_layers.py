import re

import toys

LAYERS = [
    "data",
    "encoders",
    "heads",
    "addons",
    "training",
    "distillation",
    "evaluation",
    "reports",
    "release",
    "studies",
    "outputs",
    "jobs",
    "cli",
]


def test_imports_run_one_way():
    imports = {
        (path.parent.name, imported)
        for path in toys.ROOT.glob("components/tinybert_mtl/*/*.py")
        for imported in re.findall(r"from \.\.(\w+)\.", path.read_text("utf-8"))
    }
    assert ("heads", "encoders") in imports
    assert [pair for pair in imports if LAYERS.index(pair[1]) > LAYERS.index(pair[0])] == []
