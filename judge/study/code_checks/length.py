"""The check `length`."""

from typing import Self

from pydantic import Field, model_validator

from judge.study.code_checks.base import CodeCheck
from synthesis.core.response import Response
from synthesis.core.settings import Settings


class Length(Settings):
    """The limits on an answer's length. Words are separated by white space."""

    min_words: int | None = Field(default=None, ge=0)
    """The fewest words that pass."""
    max_words: int | None = Field(default=None, ge=0)
    """The most words that pass."""
    min_chars: int | None = Field(default=None, ge=0)
    """The fewest characters that pass."""
    max_chars: int | None = Field(default=None, ge=0)
    """The most characters that pass."""

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if not self.model_dump(exclude_none=True):
            raise ValueError("it sets no limit. Add, for example, 'max_words: 100'")
        for least, most in ((self.min_words, self.max_words), (self.min_chars, self.max_chars)):
            if least is not None and most is not None and least > most:
                raise ValueError("its minimum is above its maximum")
        return self


class WithinLength(CodeCheck):
    """Passes an answer that is neither too short nor too long."""

    length: Length

    def fault(self, response: Response, expected: None) -> str | None:
        for name, limit in vars(self.length).items():
            if limit is not None:
                size = len(response.answer.split() if name.endswith("words") else response.answer)
                if size < limit if name.startswith("min") else size > limit:
                    return f"Its length is {size:,}, and {name} is {limit:,}."
        return None
