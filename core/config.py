"""Validated configuration, merged from YAML files and KEY=VALUE settings."""

import difflib
import reprlib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from foal.core.errors import FoalError

SHIPPED = Path(str(files("foal"))) / "config"
MAX_FILE_BYTES = 256 * 1024
MAX_VALUES = 20_000  # with every alias written out

ANY_CASE = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


ConfigT = TypeVar("ConfigT", bound=Config)


@dataclass(frozen=True)
class Layer:
    """Settings, and where they came from. Later layers override earlier ones."""

    source: str
    tree: dict[str, Any]


class _Loader(yaml.SafeLoader):
    """Leaves scalars as text for the schema to convert: YAML 1.1 misreads 1e-3, 010 and no."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [rule for rule in rules if rule[0].endswith((":null", ":merge"))]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, text: bytes | str) -> None:
        super().__init__(text)
        self._values, self._sizes = 0, dict[yaml.Node | None, int]()

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        """Aliases of aliases grow exponentially, so count what each stands for."""
        event, before = self.peek_event(), self._values  # type: ignore[no-untyped-call]
        node = super().compose_node(parent, index)
        if isinstance(event, yaml.AliasEvent):
            self._values += self._sizes.get(node, MAX_VALUES)  # unfinished: it contains itself
        else:
            self._values += 1
            self._sizes[node] = self._values - before
        if self._values > MAX_VALUES:
            problem = f"more than the limit of {MAX_VALUES} values, aliases included"
            raise yaml.MarkedYAMLError(None, None, problem, event.start_mark)
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Look for doubled keys here, before `<<` has merged any in."""
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if (name := str(key.value).lower()) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{name} is given twice", key.start_mark)
            seen.add(name)
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        return {str(k).lower(): v for k, v in super().construct_mapping(node, deep).items()}


def _parse(text: bytes | str, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise FoalError(f"{source}: line {line}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise FoalError(f"{source}: not UTF-8 text: {str(error).splitlines()[0]}") from None
    except (ValueError, KeyError, AttributeError):  # what PyYAML makes of `!!int ten`
        raise FoalError(f"{source}: a value does not fit its !!tag") from None
    except RecursionError:
        raise FoalError(f"{source}: nested too deeply") from None


def read_layer(path: Path) -> Layer:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise FoalError(f"{path}: {error.strerror}") from None
    if len(text) > MAX_FILE_BYTES:
        raise FoalError(f"{path}: larger than the limit of {MAX_FILE_BYTES // 1024} KiB")
    tree = _parse(text, str(path)) or {}
    if not isinstance(tree, dict):
        raise FoalError(f"{path}: expected lines of 'key: value', got {reprlib.repr(tree)}")
    return Layer(str(path), tree)


def setting_layer(setting: str) -> Layer:
    """The layer for one `--set a.b=value`."""
    source = f"--set {setting}"
    path, equals, text = setting.partition("=")
    if not equals:
        raise FoalError(f"{source}: expected KEY=VALUE, such as sim.friction=0.5")
    tree = _parse(text, source)
    for key in reversed(path.strip().lower().split(".")):
        tree = {key: tree}
    return Layer(source, tree)


def validate(model: type[ConfigT], layers: Sequence[Layer], section: str = "") -> ConfigT:
    """Merge the layers, or one section of each, and name the source and key of any mistake."""
    prefix = (section,) if section else ()
    tree: Any = {}
    for layer in layers:
        if (part := layer.tree.get(section) if section else layer.tree) is not None:
            tree = _merge(tree, part)
    try:
        return model.model_validate(tree)
    except ValidationError as errors:
        # A misspelt key also leaves the right one missing: the misspelling is the cause.
        error = min(errors.errors(), key=lambda e: e["type"] != "extra_forbidden")
        where = (*prefix, *error["loc"])
        source = max(reversed(layers), key=lambda layer: _depth(layer.tree, where)).source
        if error["type"] == "extra_forbidden":
            cause = unknown("key", str(where[-1]), _keys(model, error["loc"][:-1]))
        elif error["type"] in ("missing", "value_error"):
            cause = error["msg"].removeprefix("Value error, ")
        else:
            cause = f"{error['msg']}, got {reprlib.repr(error['input'])}"
        key = ".".join(map(str, where))
        raise FoalError(f"{source}: {key}: {cause}" if key else f"{source}: {cause}") from None


def unknown(kind: str, name: str, choices: Iterable[str]) -> str:
    choices = sorted(choices)
    if close := difflib.get_close_matches(name, choices, 1, 0.75):
        return f"unknown {kind} {name!r}. Did you mean {close[0]}?"
    return f"unknown {kind} {name!r}. Choose from: {', '.join(choices)}."


def _merge(old: Any, new: Any) -> Any:
    if new is None and isinstance(old, dict):
        return old  # a heading whose lines are all commented out
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: _merge(old.get(key), value) for key, value in new.items()}


def _depth(tree: Any, where: Sequence[str | int]) -> int:
    """How many of these keys the tree holds, going down."""
    if where and isinstance(tree, Mapping) and where[0] in tree:
        return 1 + _depth(tree[where[0]], where[1:])
    return 0


def _keys(model: type[Config], where: Sequence[str | int]) -> list[str]:
    """The keys that are allowed at a place in a model."""
    root = model.model_json_schema()

    def resolve(schema: dict[str, Any]) -> Any:
        schema = schema.get("anyOf", [schema])[0]
        return root["$defs"][schema["$ref"].rsplit("/")[-1]] if "$ref" in schema else schema

    schema = root
    for key in where:
        inner = schema.get("items") or schema.get("additionalProperties")
        schema = resolve(inner or schema["properties"][key])
    return list(schema["properties"])
