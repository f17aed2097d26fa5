"""Make .venv, install into it, train and package the pipeline, install that, and annotate an example.

    python scripts/install.py [--benchmarks] [--vars.NAME VALUE ...]

Needs nothing but Python 3.14 or later.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
EXTRAS = "train,summaries,topics,dask,dev"
EXAMPLE = """
import spacy
doc = spacy.load("en_tinybert_mtl")("Angela Merkel loved her stay in Paris.")
print(doc.text, doc._.sentiment, [(ent.text, ent.label_) for ent in doc.ents], sep="\\n")
print(" ".join(f"{token.text}/{token.pos_}" for token in doc))
print(doc._.compare("Merkel enjoyed her visit to Paris."))
"""


def run(*arguments: str | Path) -> None:
    if status := subprocess.run([PYTHON, *arguments], cwd=ROOT, check=False).returncode:
        sys.exit(status)


def install_library() -> None:
    """Into .venv, at the tested versions."""
    if sys.version_info < (3, 14):  # noqa: UP036 (this script runs before pip can check)
        sys.exit("tinybert-mtl needs Python 3.14 or later.")
    if not PYTHON.exists():
        venv.create(ROOT / ".venv", with_pip=True, symlinks=os.name != "nt")
    run("-m", "pip", "install", "--quiet", "--requirement", "requirements.txt", "--editable", f".[{EXTRAS}]")
    # Bytecode written later would count as a change to the sources that project steps depend on.
    run("-m", "compileall", "-q", "components")


def parse_arguments(arguments: list[str]) -> tuple[bool, dict[str, str]]:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--benchmarks", action="store_true", help="download the benchmarks and train on them")
    # `spacy project` ignores a mistyped variable, so only those that project.yml defines are let through.
    section = (ROOT / "project.yml").read_text("utf-8").partition("\nvars:\n")[2].partition("\n\n")[0]
    for name, default, description in re.findall(r"^  (\w+): (\S+) +# (.*)", section, re.MULTILINE):
        parser.add_argument(f"--vars.{name}", metavar="VALUE", help=f"{description} [{default}]")
    options = vars(parser.parse_args(arguments))
    benchmarks = options.pop("benchmarks")
    variables = {name: value for name, value in options.items() if value is not None}
    for name in ("vars.data", "vars.backbone", "vars.config"):  # the steps run in the project's folder
        if name in variables and Path(variables[name]).exists():
            variables[name] = Path(variables[name]).resolve().as_posix()
    if benchmarks:  # a failed download must not end in a starter model
        variables.setdefault("vars.datasets", "all")
    return benchmarks, variables


def main() -> None:
    benchmarks, variables = parse_arguments(sys.argv[1:])
    overrides = [part for name, value in variables.items() for part in (f"--{name}", value)]
    install_library()
    if benchmarks:
        run("-m", "spacy", "project", "assets", ".", *overrides)
    run("-m", "spacy", "project", "run", "all", ".", *overrides)
    version = json.loads((ROOT / "training/exported/meta.json").read_bytes())["version"]
    wheel = ROOT / "packages" / f"en_tinybert_mtl-{version}-py3-none-any.whl"
    run("-m", "pip", "install", "--quiet", "--force-reinstall", "--no-deps", wheel)
    run("-c", EXAMPLE)
    print(f"\nInstalled en_tinybert_mtl {version} in .venv.")
    if version.endswith("+starter"):
        print("This is the starter model. For the real one, run: python scripts/install.py --benchmarks")


if __name__ == "__main__":
    main()
