# ruff: noqa: F821
import os
import shutil

import lit.formats

config.name = "shaders"
config.test_format = lit.formats.ShTest()
config.suffixes = [".ll", ".mir"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = lit_config.params.get("output", os.path.abspath("build"))
# lit drops HOME, and mirtool starts faster with its cache of grammars there.
config.environment["HOME"] = os.path.expanduser("~")
filecheck = os.environ.get("FILECHECK") or shutil.which("FileCheck") or "filecheck"
config.substitutions.append((r"\bFileCheck\b", filecheck))
