"""The text of src/splitlock/signatures.pyi, which gives editors and type checkers the keywords of public functions."""

import ast
import inspect
import re
from textwrap import indent

import splitlock
from splitlock.dataset.options import LockOptions, ReadOptions
from splitlock.keywords import parameters_of
from splitlock.options import DrawOptions
from splitlock.strategies.registry import STRATEGIES

HEAD = """# Generated from the functions and their option models by `python docs/generate.py`.
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import Any, Literal, SupportsIndex, TypeAlias, overload

from splitlock.auditing.report import AuditReport
from splitlock.diffing.report import Diff
from splitlock.interop.options import ExportFormat
from splitlock.loader.manifest import Manifest
from splitlock.manifest.stored import ManifestOrPath, StrPath
from splitlock.manifest.view import Summary
from splitlock.report import Report

Whole: TypeAlias = SupportsIndex
Text: TypeAlias = str | int
Amount: TypeAlias = str | float | timedelta
Several: TypeAlias = str | float | date | Iterable[Any]
"""
# Only the file system knows whether a path is a folder. With Any, the usual case needs no cast.
FOLDERS = {"Report | Reports": "Report | Any", "Diff | Diffs": "Diff | Any"}
WIDER = {"from_": "str | tuple[ManifestOrPath, str] | None", "parent": "ManifestOrPath | None"}
WIDER["root"] = "StrPath | None"


def stub(function, keywords, **annotations):
    """The function's own parameters as its source spells them, and then the keywords."""
    node = ast.parse(inspect.getsource(function)).body[0]
    node.args.kwarg = None
    own = {argument.arg: argument for argument in (*node.args.args, *node.args.kwonlyargs)}
    for name, annotation in annotations.items():
        own[name].annotation = ast.Name(annotation)
    for keyword in (keyword for keyword in keywords if keyword.name not in own):
        node.args.kwonlyargs.append(ast.arg(keyword.name, ast.Name(WIDER.get(keyword.name, keyword.annotation))))
        node.args.kw_defaults.append(None if keyword.default is keyword.empty else ast.Constant(None))
    returns = ast.unparse(node.returns)
    doc = indent(f'"""{inspect.getdoc(function)}\n"""', "    ")
    listed = re.sub(r", (?=\*|\w+: )", ",\n    ", ast.unparse(node.args))
    return f"def {node.name}(\n    {listed},\n) -> {FOLDERS.get(returns, returns)}:\n{doc}\n"


def stubs():
    for name in splitlock.__all__:
        if name == "create":
            for strategy in STRATEGIES.values():
                own = [found.params for found in (strategy, *strategy.variants)]
                keywords = parameters_of([*own, DrawOptions, LockOptions, ReadOptions])
                yield "@overload\n" + stub(splitlock.create, keywords, strategy=f"Literal[{strategy.name!r}]")
        elif inspect.isfunction(function := getattr(splitlock, name)):
            yield stub(function, inspect.signature(function).parameters.values())


def signatures():
    return "\n".join([HEAD, *stubs()])
