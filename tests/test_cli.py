"""The installed command."""

import json
import os
import signal
import subprocess
import sys
from dataclasses import fields
from functools import partial

import pytest

from formsel.cli import main
from formsel.options.analysis import Options
from tests.benchmarks.workloads import Workload, generate
from tests.commands import command, python
from tests.samples import public

pytestmark = pytest.mark.usefixtures("few_reruns")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    public("MASS/cement").to_csv(tmp_path / "cement.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_run_prints_and_writes(folder):
    done = python(
        "-m",
        "formsel",
        "run",
        "cement.csv",
        "y ~ . | backward()",
        "-o",
        "a.html",
        "-o",
        "out/a.json",
    )
    assert done.returncode == 0
    assert "Kept 2 of 4: x1, x2" in done.stdout
    assert json.loads((folder / "out/a.json").read_text())["kept"] == ["x1", "x2"]
    assert (folder / "a.html").read_text(encoding="utf-8").lstrip().startswith("<!DOCTYPE html>")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["cement.csv", "y ~ x5"], "no column 'x5'"),
        (["cement.csv", "y ~ .", "-o", "a.odt"], "Cannot tell what to write"),
        (["cement.csv", "y ~ .", "-o", "cement.csv/a.html"], "Cannot write"),
        (["cement.csv", "y ~ .", "--missing", "dorp"], "Did you mean 'drop'"),
    ],
)
def test_a_mistake_gives_a_message_and_exit_code_1(folder, arguments, message):
    result = command("run", *arguments)
    assert result.exit_code == 1
    assert message in result.stderr


def test_wrong_usage_gives_exit_code_2():
    assert command("run", "--no-such-flag").exit_code == 2


def test_help_loads_no_numerical_library():
    done = python("-X", "importtime", "-m", "formsel", "run", "--help")
    assert "backward(stay=0.05)" in done.stdout
    assert "click" in done.stderr
    assert "numpy" not in done.stderr


def test_without_pango_html_works_and_pdf_gives_the_install_line(folder):
    (folder / "stand_in").mkdir()
    (folder / "stand_in/weasyprint.py").write_text("print('noise')\nraise OSError('no libpango')")
    arguments = [
        "-m",
        "formsel",
        "run",
        "cement.csv",
        "y ~ x1 | all_in()",
        "-o",
        "a.pdf",
        "-o",
        "a.html",
    ]
    done = python(*arguments, PYTHONPATH=str(folder / "stand_in"))
    assert done.returncode == 1
    assert "PDF needs the Pango library" in done.stderr
    assert "pango" in done.stderr.split("To get it:")[1]
    assert "noise" not in done.stdout
    assert "Traceback" not in done.stderr
    assert [(folder / name).exists() for name in ("a.html", "a.pdf")] == [True, False]


def test_quiet_and_json_keep_standard_output_clean(folder):
    quiet = command("run", "cement.csv", "y ~ .", "-q", "-o", "a.md")
    assert (quiet.exit_code, quiet.output) == (0, "")
    assert json.loads(command("run", "cement.csv", "y ~ .", "--json").stdout)["kept"] == [
        "x1",
        "x2",
    ]
    assert json.loads(command("compare", "cement.csv", "y ~ .", "--json").stdout)["agreed"] == [
        "x1"
    ]
    audit = json.loads(command("check", "cement.csv", "--target", "y", "--json").stdout)
    assert [each["status"] for each in audit["columns"]] == ["candidate"] * 4 + ["response"]


def test_the_verdict_shows_and_strict_acts_on_it(folder):
    public("Stat2Data/Clothing").to_csv("c.csv", index=False)
    plain, strict = (command("run", "c.csv", "Amount ~ .", *flags) for flags in ([], ["--strict"]))
    assert (plain.exit_code, strict.exit_code) == (0, 3)
    assert "STOP     Unseen accuracy" in plain.stdout


def test_no_color(folder):
    assert "\x1b[" in command("run", "cement.csv", "y ~ .", color=True, env={"NO_COLOR": ""}).stdout
    assert (
        "\x1b["
        not in command("run", "cement.csv", "y ~ .", color=True, env={"NO_COLOR": "1"}).stdout
    )


def test_shell_completion():
    words = {"COMP_WORDS": "formsel run t.csv f --family ne", "COMP_CWORD": "5"}
    assert command(env={"_FORMSEL_COMPLETE": "bash_complete", **words}).stdout.split() == [
        "plain,negative_binomial"
    ]


def test_script_flags_and_config_share_each_option():
    flags = {parameter.name for parameter in main.commands["run"].params}
    assert {each.name for each in fields(Options)} - flags == {"functions", "columns", "sentences"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_progress_bar_and_ctrl_c_works(folder):
    generate(Workload(200, 120, 60, 0.8, 1), 0).to_csv("hard.csv", index=False)
    screen, terminal = os.openpty()
    arguments = [sys.executable, "-m", "formsel", "run", "hard.csv", "y ~ . | all_possible()"]
    # A test runner may have been started with Ctrl-C ignored, which children inherit.
    restore = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        arguments, stdout=subprocess.PIPE, stderr=terminal, preexec_fn=restore
    ) as process:
        os.close(terminal)
        shown = b""
        while b"Searching all subsets [" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=30)[0], process.returncode) == (b"", 130)
    os.close(screen)


def test_check_shows_the_other_columns_beside_an_unreadable_one(folder):
    table = public("datasets/mtcars").astype({"hp": object})
    table.loc[3, "hp"] = "about 100"
    table.to_csv("t.csv", index=False)
    result = command("check", "t.csv", "-t", "mpg")
    assert (result.exit_code, result.stdout.count("candidate ")) == (1, 9)
    assert "'about 100'" in result.stderr
    assert "--categorical 'hp'" in command("run", "t.csv", "mpg ~ .").stderr


def test_predict_copies_an_id_as_text(folder):
    command("run", "cement.csv", "y ~ x1", "-o", "m.json")
    result = command("predict", "m.json", "-", "--include", "ID", input="id,x1\n=1+1,7\nb,2\n")
    assert [line.split(",")[0] for line in result.stdout.split()] == ["id", "'=1+1", "b"]
