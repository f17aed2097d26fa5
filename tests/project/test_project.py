import runpy
import shlex
import shutil
import subprocess
import sys

import pytest
import srsly
from weasel.util import load_project_config

import toys
from install import parse_arguments


@pytest.fixture
def project(tmp_path):
    """A clone, with the starter corpus cut down."""
    root = tmp_path / "my project"
    toys.copy(root, "assets/starter", "assets/behaviours", "components", "configs", "scripts")
    for name in ("LICENSE", "README.md", "project.yml", "pyproject.toml"):
        shutil.copy(toys.ROOT / name, root)
    for pattern in ("pairs/*", "sentiment/*", "tagged/*", "chat/messages.txt", "roles.tsv"):
        for path in root.glob(f"assets/starter/{pattern}"):
            path.write_text("\n".join(path.read_text("utf-8").splitlines()[:50]), "utf-8")
    return root


def test_all_builds_a_starter_wheel_and_skips_what_is_current(project, backbone):
    (project / "no data").mkdir()
    shutil.copytree(backbone, project / "my model")
    variables = ["--vars.data", "no data", "--vars.backbone", "my model", "--vars.steps", "4"]

    def run_all():
        command = [sys.executable, "-m", "spacy", "project", "run", "all", ".", *variables]
        return subprocess.check_output(command, cwd=project, encoding="utf-8")

    output = run_all()
    for expected in ("starter corpus alone", "entity F1", "Backbone: my model", "--benchmarks"):
        assert expected in output
    assert sorted(path.name for path in project.glob("packages/*")) == [
        "en_tinybert_mtl-0.1.0+starter-py3-none-any.whl",
        "tinybert_mtl-0.1.0-py3-none-any.whl",
    ]
    assert run_all().count("nothing changed") == 5


def test_the_other_workflows_build_their_wheels(project, backbone, monkeypatch):
    """In this process, because each step would spend most of its time on imports."""
    monkeypatch.chdir(project)
    for path in project.glob("assets/behaviours/*"):
        path.write_text("\n".join(path.read_text("utf-8").splitlines()[:5]), "utf-8")
    variables = {"backbone": backbone.as_posix(), "teacher_backbone": backbone.as_posix(), "steps": 1}
    variables |= {"shape": "1x16x32", "litemul_teacher": "training/best/exported"}
    config = load_project_config(project, overrides={f"vars.{name}": value for name, value in variables.items()})
    scripts = {command["name"]: command["script"] for command in config["commands"]}
    for name in dict.fromkeys(name for flow in ("best", "shrink", "litemul") for name in config["workflows"][flow]):
        for script in scripts[name]:
            monkeypatch.setattr("sys.argv", shlex.split(script)[1:])
            runpy.run_path(sys.argv[0], run_name="__main__")
    assert sorted(path.relative_to(project).as_posix().split("-")[0] for path in project.glob("packages/*/en_*")) == [
        "packages/best/en_tinybert_mtl",
        "packages/litemul/en_litemul",
        "packages/shrink/en_tinybert_mtl",
    ]
    meta = srsly.read_json(project / "training/shrink/exported/meta.json")
    assert (meta["backbone"], meta["teachers"]["ner"]["teacher"]) == (
        "toy-bert, cut to 1x16x32",
        "a pipeline on toy-bert",
    )


def test_every_step_depends_on_its_sources():
    for command in srsly.read_yaml(toys.ROOT / "project.yml")["commands"]:
        assert command["help"]
        assert command.get("outputs") or command["no_skip"]
        assert {command["script"][0].split()[1], "components/tinybert_mtl"} <= set(command["deps"])


def test_the_install_script_passes_on_every_variable_and_refuses_others(capsys):
    names = [f"vars.{name}" for name in srsly.read_yaml(toys.ROOT / "project.yml")["vars"]]
    assert parse_arguments([f"--{name}=x y" for name in names]) == (False, dict.fromkeys(names, "x y"))
    with pytest.raises(SystemExit):
        parse_arguments(["--vars.backbon", "x"])
    assert "--vars.backbon" in capsys.readouterr().err


def test_asking_for_benchmarks_rules_out_the_starter_model():
    assert parse_arguments(["--benchmarks"]) == (True, {"vars.datasets": "all"})
