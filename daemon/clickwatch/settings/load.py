"""Settings come from a preset or a YAML file (`--config`), and from overrides (`--set KEY=VALUE`).

```yaml
station: Tern
calibration:
  full_scale_db: 173
```

An unknown key, a key given twice or a value out of range is an error. Paths in a file are relative to that file. Files
are UTF-8, or UTF-16 with a byte-order mark, and hold up to 256 KiB, 1,000 keys and 40,000 values. YAML aliases are not
accepted. Numbers take a decimal point and no thousands separator, and `null` turns an optional setting off.
"""

import difflib
from collections import Counter
from collections.abc import Iterator, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import pydantic
import yaml
from pydantic.fields import FieldInfo

from clickwatch.settings import Settings
from clickwatch.settings.section import Section
from clickwatch.values.errors import InputError

MAX_BYTES = 256 * 1024
MAX_DEPTH, MAX_KEYS, MAX_VALUES = 8, 1_000, 40_000  # a file full of calibration points stays within these
PRESETS = Path(str(resources.files("clickwatch_presets")))


def preset_names() -> list[str]:
    return sorted(file.stem for file in PRESETS.glob("*.yaml"))


def load_settings(config: str | Path | None = None, overrides: Sequence[str] = ()) -> Settings:
    """`config` is a preset's name or a file; each override is `section.key=value`."""
    tree: dict[str, Any] = {}
    folder = Path.cwd()
    if config is not None:
        file = _find(str(config))
        folder = file.parent
        for key, value in _read(file):
            _put(tree, key, value)
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise InputError(f"--set {override}: write it as KEY=VALUE")
        is_list = text.lstrip().startswith("[")
        _put(tree, key.strip(), _parse(text, f"--set {key}") if is_list else _null_or(text.strip()))
    try:
        return Settings.model_validate(tree, context={"folder": folder})
    except pydantic.ValidationError as error:
        raise InputError(_explain(error.errors()[0])) from None


def setting_fields(section: type[Section] = Settings, prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every setting by its dotted key."""
    for name, field in section.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            yield from setting_fields(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name, field


def _find(config: str) -> Path:
    if (file := Path(config).expanduser()).is_file():
        return file
    if (name := config.removesuffix(".yaml")) in preset_names():
        return PRESETS / f"{name}.yaml"
    raise InputError(f"{config} is neither a file nor a preset ({', '.join(preset_names())})")


def _read(file: Path) -> list[tuple[str, Any]]:
    if file.stat().st_size > MAX_BYTES:
        raise InputError(f"{file} is over {MAX_BYTES // 1024} KiB, too large for settings")
    tree = _parse(file.read_bytes(), str(file)) or {}
    if not isinstance(tree, dict):
        raise InputError(f"{file} should hold settings as `key: value` lines")
    pairs = list(_flatten(tree))
    if twice := next((key for key, count in Counter(key for key, _ in pairs).items() if count > 1), None):
        raise InputError(f"{file}: {twice} is given twice")
    return pairs


def _flatten(tree: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _null_or(text: str) -> str | None:
    return None if text.lower() in ("", "~", "null") else text


class _Loader(yaml.BaseLoader):
    """Leaves values as typed, for each setting to read by its own type: YAML makes 8 of `010` and False of `NO`."""

    depth = keys = values = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.depth > MAX_DEPTH or self.check_event(yaml.AliasEvent):
            problem = f"aliases and nesting past {MAX_DEPTH} levels are not accepted"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.peek_event().start_mark)
        self.keys += isinstance(parent, yaml.MappingNode) and index is None
        self.values += 1
        if self.keys > MAX_KEYS or self.values > MAX_VALUES:
            problem = f"settings may have at most {MAX_KEYS:,} keys and {MAX_VALUES:,} values"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.peek_event().start_mark)
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_scalar(self, node: Any) -> Any:
        return node.value if node.style else _null_or(node.value)

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode) or not _null_or(key.value):
                raise yaml.MarkedYAMLError(problem="a setting's name is missing", problem_mark=key.start_mark)
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return super().construct_mapping(node, deep)


def _parse(text: str | bytes, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        lines = (mark.buffer or "").rstrip("\0").splitlines()[mark.line :] if mark else []
        place = f", line {mark.line + 1}" if mark else ""
        shown = f", in {lines[0]!r:.60}" if lines else ""  # which brings out tabs and no-break spaces
        raise InputError(f"{source}{place}: {error.problem}{shown}") from None
    except yaml.YAMLError:
        raise InputError(f"{source} is not text; save it as UTF-8") from None


def _put(tree: dict[str, Any], key: str, value: Any) -> None:
    known = [name for name, _ in setting_fields()]
    if key not in known:
        inside = [name for name in known if name.startswith(f"{key}.")]
        if inside and value is None:  # a heading with every line under it commented out
            return
        same_ending = [name for name in known if name.rpartition(".")[2] == key.rpartition(".")[2]]
        near = inside or same_ending or difflib.get_close_matches(key[:100].lower(), known, 1)
        raise InputError(f"unknown setting {key:.100}" + (f"; did you mean {near[0]}?" if near else ""))
    *sections, name = key.split(".")
    for section in sections:
        tree = tree.setdefault(section, {})
    tree[name] = value


def _explain(error: Any) -> str:
    key = ".".join(map(str, error["loc"]))
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    given = "" if isinstance(error["input"], dict) else f" is {error['input']!r:.60}"
    return f"setting {key}{given}: {message}" if key else f"settings: {message}"
