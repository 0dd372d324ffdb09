"""The blocks of a study that say how answers are made."""

import shlex
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from synthesis.arms.services.settings import Body, Method, ReplyPaths, ServiceUrl
from synthesis.core.json_settings import Headers, Tools, texts_in
from synthesis.core.models import ModelSpec
from synthesis.core.prompts import CONTEXT_PROMPT, PLAIN_PROMPT, looks_like_a_file, variables
from synthesis.core.settings import Address, Day, Settings, VariableName


def _readable_template(source: str) -> str:
    variables(source)
    return source


def as_list(value: Any) -> Any:
    """Return a list as it is, and a single item as a list, so that it needs no brackets."""
    return value if isinstance(value, list | tuple) else [value]


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float | date) else value


Texts = Annotated[tuple[str, ...], BeforeValidator(as_list, str | list[str])]
Version = Annotated[str | None, BeforeValidator(_as_text)]
Target = Annotated[str, Field(pattern=r"^[\w.]+:\w+$")]
PromptTemplate = Annotated[str, AfterValidator(_readable_template)]

_KEYS_BY_SOURCE = {
    "model": {"prompt", "system", "context", "samples", "tools", "omits_question"},
    "answers": {"author", "system_name", "samples", "columns"},
    "command": {"author", "watch", "version", "samples", "input", "output"},
    "callable": {"author", "watch", "version", "samples"},
    "url": {"author", "watch", "version", "samples"}
    | {"method", "headers", "body", "reply", "omits_question"},
}


class ArmSpec(Settings):
    """One way to answer the tasks: exactly one of model, answers, command, callable and url."""

    model: ModelSpec | None = None
    system: PromptTemplate | None = None
    """The system prompt, as a file or as text. It is a template too."""
    prompt: PromptTemplate | None = None
    """The user's message, as a file or as text: a Jinja template over the task's columns."""
    omits_question: bool = False
    """Allows a `prompt` or `body` that leaves out the task's question, or its earlier turns."""
    context: Literal["retrieval", "synthesis"] | None = None
    """How the prompt's `{{ context }}` is made from the evidence."""
    tools: Tools = ()
    """Functions that the model may call, in OpenAI's or Anthropic's form. They are not run."""
    answers: str | None = None
    """A file with rows of id and answer, or another tool's log."""
    columns: dict[str, str] | None = None
    """Where that file holds each field, as a column or a JMESPath: `{answer: res.text}`."""
    system_name: str | None = None
    """Which system to take from a log that holds several. Unset: each becomes an arm."""
    command: Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    """Run once per answer, in the study's folder. Its standard output is the answer."""
    input: Literal["text", "json"] = "text"
    """What the command gets on standard input: the question, or the task as JSON."""
    output: Literal["text", "json"] = "text"
    """What the command prints: the answer, or a whole response as JSON."""
    callable: Target | None = None
    """`module:function`. It returns the answer's text, or a whole response."""
    url: ServiceUrl | None = None
    """The address of a service, which is sent a JSON body for each answer."""
    method: Method = "POST"
    """With GET, the body's fields are sent as the query."""
    headers: Headers | None = None
    """Write a secret as `{{ env.NAME }}`. It is read from the environment, and never stored."""
    body: Body | None = None
    """The JSON to send to a service. Its strings are templates over the task's columns. Unset:
    `{question: ...}`."""
    reply: ReplyPaths | None = None
    """Where the reply holds the answer. Unset: it is the answer's text, or a response as JSON."""
    watch: Texts = ()
    """Files and folders of your system. Its answers are reused until one of them changes."""
    version: Version = None
    """Any label for the state of your system. Its answers are reused until it changes."""
    author: Texts = ()
    """The models behind a file, command, callable or url, or `human`."""
    samples: int | None = Field(default=None, ge=1, le=1000)
    """Replaces the study's `samples` for this arm."""
    declines: Texts = ()
    """Answers that mean that the arm declines the task, such as `I don't know`."""
    ledger: str | None = None
    """A file of scores from elsewhere: id, and any of correct, facts_found, tokens and cost."""

    @field_validator("command", mode="before", json_schema_input_type=str | list[str] | None)
    @classmethod
    def _split(cls, command: Any) -> Any:
        return shlex.split(command) if isinstance(command, str) else command

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        sources = [key for key in _KEYS_BY_SOURCE if getattr(self, key) is not None]
        if len(sources) != 1:
            raise ValueError(f"an arm needs exactly one of: {', '.join(_KEYS_BY_SOURCE)}")
        given = self.model_dump(exclude_defaults=True).keys()
        if stray := given - _KEYS_BY_SOURCE[sources[0]] - {sources[0], "declines", "ledger"}:
            raise ValueError(f"'{min(stray)}' does not apply to an arm with '{sources[0]}'")
        if any(map(looks_like_a_file, filter(None, [self.prompt, self.system]))):
            return self  # the rest is checked once the file has been read
        used = self.variables
        if self.context and "context" not in used:
            raise ValueError("the prompt of a context arm must use {{ context }}")
        if self.body is not None and not used:
            raise ValueError(
                "the body never shows the task: add {{ question }} to one of its values"
            )
        if self.model and not used - ({"context"} if self.context else set()):
            raise ValueError(
                "the prompt never shows the task: add {{ question }}, or move it to 'system'"
            )
        return self

    @property
    def is_program(self) -> bool:
        """Whether the user's own system is asked for the answers."""
        return bool(self.command or self.callable or self.url)

    @property
    def may_change(self) -> bool:
        """Whether its answers could change with nothing in the study to show it."""
        return self.is_program and not self.watch and self.version is None

    @property
    def variables(self) -> set[str]:
        """The names that its templates use."""
        if self.body is not None:
            return {name for _, text in texts_in(self.body) for name in variables(text)}
        return variables(self.template) | variables(self.system or "") if self.model else set()

    @property
    def template(self) -> str:
        return self.prompt or (CONTEXT_PROMPT if self.context else PLAIN_PROMPT)


class UserSpec(Settings):
    """Who plays each task's `goal` and `persona`. A bare string is a model's name."""

    model: ModelSpec | None = None
    callable: Target | None = None
    """`module:function`. It gets `(messages, task)`, and returns the next message, or None to end
    the conversation."""
    max_turns: int = Field(default=10, ge=1, le=100)
    """The most replies that an arm gives in one conversation."""

    @classmethod
    def expand_shorthand(cls, text: str) -> Any:
        return {"model": text}

    @model_validator(mode="after")
    def _has_one_player(self) -> Self:
        if bool(self.model) == bool(self.callable):
            raise ValueError("a simulated user needs exactly one of: model, callable")
        return self


class GitHubSpec(Settings):
    """A bare string is the repository."""

    repo: Annotated[str, Field(pattern=r"^[\w-]+/[\w.-]+$")]
    """`owner/name`."""
    api_base: Address = "https://api.github.com"
    """The address of GitHub's API. Change it for GitHub Enterprise."""
    token_env: VariableName | None = None
    """The environment variable that holds the token. Unset: GITHUB_TOKEN, or else GH_TOKEN."""

    @classmethod
    def expand_shorthand(cls, text: str) -> Any:
        return {"repo": text}


class EvidenceSpec(Settings):
    """Where evidence comes from. A bare string is its path."""

    path: str
    """A git repository, or a frozen evidence file."""
    ref: str = "HEAD"
    """The commit that the evidence is pinned to."""
    since: Day | None = None
    """Older commits and issues are left out."""
    max_commits: int = Field(default=10_000, ge=0)
    """How many of the newest commits are read, not counting merges."""
    max_issues: int = Field(default=500, ge=0)
    """How many issues and pull requests are read, in all."""
    github: GitHubSpec | None = None
    """Read issues and pull requests through the REST API."""
    issues: Texts = ()
    """Files of issues and pull requests, as `gh issue list --json` and `gh pr list --json` write
    them."""
    exclude: Texts = ()
    """Files that are not read, as glob patterns or folders from the repository's root."""

    @classmethod
    def expand_shorthand(cls, text: str) -> Any:
        return {"path": text}


class ContextSpec(Settings):
    """How the evidence is searched, for the arms that have a `context`."""

    max_chars: int = Field(default=6000, ge=100)
    """The most characters of context that any arm gets for one question."""
    embedder: ModelSpec = ModelSpec(name="local/Xenova/all-MiniLM-L6-v2")
    """Any litellm embedding model, an ONNX model as `local/...`, or `none` for BM25 alone."""

    @property
    def embedding_model(self) -> ModelSpec | None:
        return None if self.embedder.name.casefold() == "none" else self.embedder


class VerifierSpec(Settings):
    """A bare string is its model's name."""

    model: ModelSpec
    max_evidence_chars: int = Field(default=12_000, ge=100)
    """How much evidence it reads for one answer."""

    @classmethod
    def expand_shorthand(cls, text: str) -> Any:
        return {"model": text}


class SynthesisSpec(Settings):
    """How a model's notes on the evidence are written, for `context: synthesis`."""

    model: ModelSpec | None = None
    """Unset: the arm's model, without its temperature, max_tokens and reasoning_effort."""
    about: Literal["software", "documents"] = Field(
        default="software", exclude_if=lambda about: about == "software"
    )
    """What the evidence is, which decides what the model is asked to put in its notes."""
    entities: Texts = ()
    """Files and folders to write notes on. Unset: any source file, document or folder."""
    max_entities: int = Field(default=3, ge=1)
    """How many entities' notes go into one question's context."""
    max_evidence_chars: int = Field(default=24_000, ge=100)
    """How much evidence the model reads to write one note."""

    def model_for(self, answering: ModelSpec) -> ModelSpec:
        # Its params stay, since they may be what reaches the model at all, such as a header.
        unset = dict.fromkeys(["temperature", "max_tokens", "reasoning_effort"])
        return self.model or answering.model_copy(update=unset)
