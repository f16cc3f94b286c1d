"""TOML files read into checked models, with errors that name the place and never quote a value."""

import difflib
import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo

from radiopose.core.errors import RadioposeError
from radiopose.core.files import read_text

MOST_BYTES = 4_000_000


class Table(BaseModel):
    """A table that refuses unknown keys, since a misspelt setting would otherwise do nothing."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    return (info.context or Path()) / (path.expanduser() if path.parts[:1] == ("~",) else path)


FilePath = Annotated[Path, AfterValidator(_beside_file)]  # relative to the file that names it
T = TypeVar("T", bound=Table)


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, MOST_BYTES)
    try:
        values = tomllib.loads(text)
        garbled = "\ufffd" in repr(values)
    except ValueError as error:
        hint = " Write a Windows path in 'single quotes'." if re.search(r"hex value|'\\'", str(error)) else ""
        raise RadioposeError(f"{path} is not valid TOML: {error}.{hint}") from None
    except RecursionError:
        raise RadioposeError(f"{path} nests its values too deeply.") from None
    if garbled:  # A garbled name or password would otherwise be flashed to the nodes.
        raise RadioposeError(f"{path} has characters in an unknown encoding. Save it as UTF-8.")
    return values


def quoted(text: str) -> str:
    """As a TOML string."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def checked(model: type[T], values: dict[str, Any], path: Path) -> T:
    try:
        return model.model_validate(values, context=path.absolute().parent)
    except ValidationError as error:
        problems = [_explain(model, problem) for problem in error.errors()[:5]]
        raise RadioposeError(f"{path}: " + "\n  ".join(problems)) from None


def _explain(model: type[Table], problem: Any) -> str:
    parts = [str(part)[:80] for part in problem["loc"] if part != "[key]"]
    place = ".".join(part if part.isprintable() else ascii(part) for part in parts)
    message = problem["msg"].removeprefix("Value error, ").rstrip(".") + "."
    if problem["type"] == "extra_forbidden":
        typed = str(problem["loc"][-1])
        near = difflib.get_close_matches(typed.lower(), set(_keys(model)), 1)
        message = "no such setting."
        if near:
            message += " It belongs in another table." if near == [typed] else f" Did you mean {near[0]}?"
    return f"{place}: {message}" if place else message


def _keys(annotation: Any) -> Iterator[str]:
    if isinstance(annotation, type) and issubclass(annotation, Table):
        for name, field in annotation.model_fields.items():
            yield field.alias or name
            yield from _keys(field.annotation)
    for argument in get_args(annotation):
        yield from _keys(argument)
