"""Breaks the guard and mode code in one small way at a time, and expects a test to fail."""

import argparse
import ast
import gc
import importlib
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import harness
import pytest
import yaml

HERE = Path(__file__).parent
AT_THE_DRIVER = ("test_driver.py", "test_interlocks.py", "test_cooling.py")
AT_THE_EXECUTOR = ("test_executor.py", "test_unattended.py")
TESTS = {
    "core.guard": ("test_guard.py",),
    "core.modes": ("test_executor.py",),
    "nodes.driver": AT_THE_DRIVER,
    "nodes.interlocks": AT_THE_DRIVER,
    "nodes.buttons": AT_THE_DRIVER,
    "nodes.watchdog": ("test_watchdog.py",),
    "nodes.executor": AT_THE_EXECUTOR,
    "nodes.admission": AT_THE_EXECUTOR,
    "nodes.controllers": AT_THE_EXECUTOR,
    "nodes.reports": AT_THE_EXECUTOR,
    "nodes.consent": AT_THE_EXECUTOR,
    "nodes.unattended": ("test_unattended.py",),
    "nodes.pen": ("test_pen.py",),
    "nodes.locator": ("test_pen.py",),
}
PAIRS = [
    *((ast.Lt, ast.GtE), (ast.Gt, ast.LtE), (ast.Eq, ast.NotEq), (ast.Is, ast.IsNot)),
    *((ast.In, ast.NotIn), (ast.Add, ast.Sub), (ast.Mult, ast.Div)),
]
OPPOSITE = {a: b for pair in PAIRS for a, b in (pair, pair[::-1])}
PATIENCE_S = 60  # of CPU time: a mutant may loop for ever


def changes(node: ast.AST) -> Iterator[ast.AST]:
    """What could stand in this node's place."""
    match node:
        case ast.Compare(left, ops, others):
            for i, op in enumerate(ops):
                yield ast.Compare(left, [*ops[:i], OPPOSITE[type(op)](), *ops[i + 1 :]], others)
        case ast.BoolOp(op, values):
            for i in range(len(values)):
                rest = values[:i] + values[i + 1 :]
                yield ast.BoolOp(op, rest) if rest[1:] else rest[0]
        case ast.BinOp(left, op, right) if type(op) in OPPOSITE:
            yield ast.BinOp(left, OPPOSITE[type(op)](), right)
        case ast.UnaryOp(ast.Not() | ast.USub(), operand):
            yield operand
        case ast.IfExp(_, body, orelse):
            yield from (body, orelse)
        case ast.Name("min" | "max" as name):
            yield ast.Name("max" if name == "min" else "min", ast.Load())
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(float(value)):
            yield ast.Constant(2 * value or 1.0)
        case ast.Dict(keys, values) if len(keys) > 1:
            for i in range(len(keys)):
                yield ast.Dict(keys[:i] + keys[i + 1 :], values[:i] + values[i + 1 :])
        case ast.Expr(ast.Call()) | ast.AugAssign() | ast.Raise() | ast.Return(None):
            yield ast.Pass()
        case ast.Assign([ast.Attribute() | ast.Subscript() | ast.Tuple(), *_]):
            yield ast.Pass()


@contextmanager
def swapped(parent: ast.AST, old: ast.AST, new: ast.AST) -> Iterator[None]:
    before = dict(ast.iter_fields(parent))
    for name, value in before.items():
        if isinstance(value, list):
            setattr(parent, name, [new if each is old else each for each in value])
        elif value is old:
            setattr(parent, name, new)
    yield
    vars(parent).update(before)


def mutants(module: ModuleType) -> Iterator[tuple[str, str | None, str]]:
    """Each is its name, the class that it is in, and the source of one function or constant."""
    for top in ast.parse(Path(module.__file__).read_text()).body:
        owner = top.name if isinstance(top, ast.ClassDef) else None
        for unit in top.body if owner else [top]:
            if isinstance(unit, ast.FunctionDef):
                where, parents = unit.name, [unit, *(n for s in unit.body for n in ast.walk(s))]
                unit.decorator_list = [d for d in unit.decorator_list if ast.unparse(d) != "jit"]
            elif isinstance(unit, ast.Assign) and not owner:
                where, parents = ast.unparse(unit.targets[0]), list(ast.walk(unit))
            else:
                continue
            for parent in parents:
                for old in list(ast.iter_child_nodes(parent)):
                    for new in changes(old):
                        leaf = isinstance(old, ast.Constant | ast.Name)
                        before = ast.unparse(parent if leaf else old)
                        with swapped(parent, old, new):
                            source = ast.unparse(ast.fix_missing_locations(unit))
                            after = ast.unparse(parent if leaf else new)
                        yield f"{where}: {before} => {after}", owner, source


def apply(module: ModuleType, owner: str | None, source: str) -> None:
    made: dict[str, Any] = {}
    exec(source, vars(module), made)
    for name, value in made.items():
        if owner:
            setattr(getattr(module, owner), name, value)
            continue
        old = getattr(module, name)
        if not callable(value):  # compiled code holds a copy of each constant
            vars(module).update({k: getattr(x, "py_func", x) for k, x in vars(module).items()})
        for other in [m for key, m in sys.modules.items() if key.startswith("foal.")]:
            if vars(other).get(name) is old:
                setattr(other, name, value)


class Trial:
    """A pytest plugin that runs the collected tests in a fork for each mutant."""

    def __init__(self, module: ModuleType) -> None:
        self.module, self.mutated, self.count, self.survivors = module, False, 0, []

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        self.tests = list(session.items)
        self.run_tests()  # this compiles, too
        assert not session.testsfailed, "the tests fail as it is"
        gc.freeze()
        for name, owner, source in mutants(self.module):
            if not (child := os.fork()):
                signal.setitimer(signal.ITIMER_PROF, PATIENCE_S)
                try:
                    apply(self.module, owner, source)
                except Exception:  # the module could not be imported
                    os._exit(1)
                self.mutated = True
                self.run_tests()
                os._exit(0)
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            self.count += 1
            if code == 0:
                self.survivors.append(name)
            elif code > 0:  # the same test is likely to catch the next one
                self.tests.insert(0, self.tests.pop(code - 1))
        return True

    def run_tests(self) -> None:
        for test in self.tests:
            test.ihook.pytest_runtest_protocol(item=test, nextitem=None)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo) -> None:
        if call.excinfo and self.mutated:  # before pytest spends its time on a traceback
            os._exit(min(self.tests.index(item) + 1, 255))


def case(name: str, seed: int, options: argparse.Namespace) -> harness.Figures:
    trial = Trial(importlib.import_module(f"foal.{name}"))
    files = [str(HERE.parent / "test" / file) for file in TESTS[name]]
    if pytest.main(
        [*files, "-p", "no:terminal", "-p", "no:cacheprovider", "--assert=plain"], [trial]
    ):
        raise SystemExit(f"the tests of {name} could not be run")
    explained = yaml.safe_load((HERE / "mutation.yaml").read_text()).get(name, {})
    harmless = {mutant for mutants in explained.values() for mutant in mutants}
    unexplained = [mutant for mutant in trial.survivors if mutant not in harmless]
    for mutant in unexplained:
        print(f"survived in {name}, {mutant}")
    counts = trial.count, len(trial.survivors), len(unexplained)
    keys = (f"{key}_{name.partition('.')[2]}" for key in ("mutants", "survivors", "unexplained"))
    return dict(zip(keys, counts, strict=True))


if __name__ == "__main__":
    harness.main({name: partial(case, name) for name in TESTS})
