"""FILECHECK names the FileCheck to use. The default is the `filecheck` package."""
# ruff: noqa: F821

import os

import lit.formats

config.name = "mirtool"
config.test_format = lit.formats.ShTest()
config.suffixes = [".ll", ".mir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = os.path.dirname(__file__)
root = os.path.join(config.test_source_root, "..", "..")
config.test_exec_root = os.path.join(root, "build", "lit")
config.environment["HOME"] = os.path.expanduser("~")
config.substitutions.append((r"\bFileCheck\b", os.environ.get("FILECHECK", "filecheck")))
config.substitutions.append(("%examples", os.path.join(root, "examples")))
# `%exits 2 COMMAND` passes if the command exits with exactly that status.
config.substitutions.append(("%exits", f"python {os.path.join(config.test_source_root, 'exits.py')}"))
