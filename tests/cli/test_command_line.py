"""What all commands share: help, flags, JSON, statistics and exit codes."""

import re
import shlex

import pytest
from support import ballast, contents, refused, summary

COMMANDS = re.findall(r"^  (\S+(?: \S+)?) +", ballast("--help").stdout.split("\n\n")[2], re.M)


def test_the_overview_lists_the_main_jobs():
    assert {"weigh covariate", "weigh label", "resample", "generate", "inspect"} <= set(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples_whose_flags_exist(command):
    text = ballast(*command.split(), "--help").stdout
    flags, examples = text.split("\nExamples:\n")
    assert f"ballast {command}" in examples
    for line in examples.splitlines():
        if f"ballast {command}" in line:
            for flag in (word for word in shlex.split(line) if re.fullmatch(r"--?[a-z-]+", word)):
                assert re.search(rf"^ +(-\w, )?{flag}\b", flags, re.M)
    assert max(map(len, text.splitlines())) <= 110


def test_help_is_printed_once():
    assert ballast("--help", ranks=3).stdout.count("Usage:") == 1


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("", "no command"),
        ("resmaple", "did you mean 'resample'"),
        ("weigh", "covariate"),
        ("generate mean --sead 1", "did you mean --seed"),
        ("generate mean --rows", "--rows"),
        ("generate mean --rows --cols 4", "--rows has no value"),
        ("generate mean --rows many -o d", "'many'"),
        ("generate mean", "-o"),
        ("weigh class -o out.h5", "-i"),
        ("weigh class stray", "'stray'"),
    ],
)
def test_a_bad_command_line_names_its_fault(tmp_path, args, words):
    assert words in refused(*args.split(), cwd=tmp_path)


def test_a_kernel_set_that_cannot_run_is_refused():
    assert "BALLAST_ISA" in refused("--version", isa="mmx", ranks=2)


def test_json_has_the_shared_keys_and_reporting_leaves_no_trace(tmp_path):
    job = ("generate", "isotropic", "--rows", 3000, "--cols", 4, "-o")
    printed = summary(*job, tmp_path / "a", "--stats", "--quiet", "--force", ranks=2)
    assert (printed["command"], printed["rows"], printed["warnings"]) == ("generate", 3000, [])
    assert 0 < sum(printed["stats"]["phases"].values()) < 2 * printed["seconds"]
    assert printed["stats"]["peak_rss_bytes"] > 1 << 20
    assert printed["stats"]["bytes_sent"] > 0
    ballast("generate", "--cols=4", "--rows", "3e3", "isotropic", "-o", tmp_path / "b")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_the_words_of_an_unquoted_glob_all_count(tmp_path):
    ballast("generate", "isotropic", "-o", tmp_path / "d", "--rows", 1000)
    parts = sorted((tmp_path / "d").glob("part-*"))
    assert summary("weigh", "class", "-i", *parts, "-o", tmp_path / "w.h5")["rows"] == 1000
