"""The base of every block that users write in a study or rubric file."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from datetime import date, datetime
from difflib import get_close_matches
from itertools import pairwise
from typing import Annotated, Any
from urllib.parse import SplitResult, urlsplit

from dateutil import parser
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator


def split_address(address: str) -> SplitResult:
    """Return the parts of a server's address. Raises ValueError if it is not one for HTTP."""
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("must start with http:// or https://")
    return parts


def _holds_no_key(address: str) -> str:
    parts = split_address(address)
    if parts.username or parts.password or parts.query:
        raise ValueError("is stored with the run, so it may hold no key: use api_key_env")
    return address


def _is_a_name(name: str) -> str:
    # Some providers' keys are valid identifiers too, but long and in mixed case.
    if not name.isidentifier() or (len(name) > 30 and not name.isupper()):
        raise ValueError("takes the name of an environment variable, not the key itself")
    return name


def one_date(written: Any) -> Any:
    """Return the date that a text names. Raises ValueError if it names none, or could be two."""
    if not isinstance(written, str):
        return written
    orders = [False] if written.strip()[:4].isdecimal() else [False, True]
    try:
        days = {parser.parse(written, default=datetime(1, 1, 1), dayfirst=o).date() for o in orders}
    except (ValueError, OverflowError):
        days = set()
    if len(days) != 1 or min(days).year < 1900:
        raise ValueError(f"'{written}' is no date, or could be two. Write it as 2024-12-31")
    return days.pop()


Address = Annotated[str, AfterValidator(_holds_no_key)]
VariableName = Annotated[str, AfterValidator(_is_a_name)]
Day = Annotated[date, BeforeValidator(one_date)]


class UnknownKeyError(ValueError):
    """A block of settings has a key that it does not take."""

    def __init__(self, key: str, hint: str) -> None:
        super().__init__(f"unknown key '{key}'. {hint}")
        self.key = key


class Settings(BaseModel):
    """A frozen block of settings. It refuses unknown keys, so that a misspelling is noticed."""

    # A command uses few of the blocks, so each is compiled when it is first needed.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def docstrings(cls) -> dict[str, str]:
        """Return the docstring of each field that has one."""
        bases = (base for base in reversed(cls.__mro__) if issubclass(base, Settings))
        return {name: text for base in bases for name, text in _docstrings_in(base)}

    @classmethod
    def expand_shorthand(cls, text: str) -> Any:
        """Return the mapping that a bare string stands for, in blocks that have a short form."""
        return text

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: Any) -> Any:
        """Describe each field in the JSON schema, and allow the short form, for editors."""
        block = handler.resolve_ref_schema(schema := handler(core))
        for name, text in cls.docstrings().items():
            if field := block["properties"].get(name):
                field.setdefault("description", text)
        if "expand_shorthand" in vars(cls):
            block["type"] = ["object", "string"]
        return schema

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if isinstance(data, str):
            return cls.expand_shorthand(data)
        if not isinstance(data, dict):
            return data
        for key in data:
            if key not in cls.model_fields:
                near = get_close_matches(str(key).lower(), cls.model_fields, n=1)
                valid = f"Valid keys: {', '.join(cls.model_fields)}."
                raise UnknownKeyError(str(key), f"Did you mean '{near[0]}'?" if near else valid)
        # A key with nothing after it, such as a block that is all commented out, counts as unset.
        return {key: value for key, value in data.items() if value is not None}


def _docstrings_in(cls: type) -> Iterator[tuple[str, str]]:
    """Yield the name and the docstring of each field in a class's own source.

    pydantic's `use_attribute_docstrings` would read them at each start, which slows every command.
    """
    try:
        definition: Any = ast.parse(textwrap.dedent(inspect.getsource(cls))).body[0]
    except OSError:  # the class was made by `create_model`
        return
    for pair in pairwise(definition.body):
        match pair:
            case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                yield name, inspect.cleandoc(text)
