"""The base of every block that users write in a study or rubric file."""

from datetime import date, datetime
from difflib import get_close_matches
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


def _one_date(written: Any) -> Any:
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
Day = Annotated[date, BeforeValidator(_one_date)]


class UnknownKeyError(ValueError):
    """A block of settings has a key that it does not take."""

    def __init__(self, key: str, hint: str) -> None:
        super().__init__(f"unknown key '{key}'. {hint}")
        self.key = key


class Settings(BaseModel):
    """A frozen block of settings. It refuses unknown keys, so that a misspelling is noticed."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    @classmethod
    def expand_shorthand(cls, text: str) -> Any:
        """Return the mapping that a bare string stands for, in blocks that have a short form."""
        return text

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: Any) -> Any:
        """Allow the short form in the JSON schema too, so that editors accept it."""
        schema = handler(core)
        if "expand_shorthand" in vars(cls):
            handler.resolve_ref_schema(schema)["type"] = ["object", "string"]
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
