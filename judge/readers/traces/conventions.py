"""Reads a span's attributes under the OpenTelemetry GenAI and the OpenInference conventions."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from judge.readers.tables import cells
from judge.readers.tables.cells import Cells
from judge.readers.traces.spans import Feedback, Span, kind_of, tokens_in
from synthesis.core.finish_reasons import is_unfinished

Event = tuple[str, Cells]
"""The name and attributes of something that happened during a span."""

EVALUATION = "gen_ai.evaluation.result"
_DETAILS = "gen_ai.client.inference.operation.details"
_HIDDEN = "__REDACTED__"  # what OpenInference writes in place of content that it is told to hide
# For each side of a span, the attributes that may hold its content, the most telling first.
_INPUTS = (
    *("gen_ai.input.messages", "gen_ai.tool.call.arguments", "gen_ai.retrieval.query.text"),
    "langfuse.observation.input",
)
_OUTPUTS = (
    *("gen_ai.output.messages", "gen_ai.tool.call.result", "gen_ai.retrieval.documents"),
    "langfuse.observation.output",
)
_INPUT_LISTS = {"model": ("llm.input_messages", "gen_ai.prompt")}
_OUTPUT_LISTS = {
    "model": ("llm.output_messages", "gen_ai.completion"),
    "retrieval": ("reranker.output_documents", "retrieval.documents"),
}


def described(
    place: tuple[str, str, str],
    name: str,
    times: tuple[float, float | None],
    error: str | None,
    attributes: Cells,
    events: Iterable[Event] = (),
    is_entry: bool = False,
) -> Iterator[Span | Feedback]:
    """Yield a span and its feedback. `place` holds the ids of its trace, itself and its parent.

    `error` is the message of an error status, which may be empty, or None for any other status.
    """
    for event, details in events:
        if event == EVALUATION:
            yield evaluation(place[0], details)
        elif event == _DETAILS:
            attributes = details | attributes
        elif event == "exception" and error == "":
            error = cells.text(details.get("exception.message"))
    get = attributes.get
    if error is not None or "error.type" in attributes:
        error = error or cells.text(get("error.type")) or "The span ended with an error."
    if "annotations.0.annotation.name" in attributes:
        for each in unflattened(_under(attributes, "annotations")):
            yield annotation(place[0], each["annotation"])
    model = get("gen_ai.response.model") or get("llm.model_name") or get("gen_ai.request.model")
    named = get("openinference.span.kind") or get("gen_ai.operation.name")
    if not named and (named := get("langfuse.observation.type")):  # Langfuse's SDK sends OTLP too
        model = get("langfuse.observation.model.name")
        attributes = attributes | cells.object_in(attributes, "langfuse.observation.usage_details")
    if named or model:
        kind = kind_of(named or get("llm.request.type") or "llm")
    else:
        kind = "other" if attributes.keys().isdisjoint(("input.value", _INPUTS[0])) else "chain"
    reasons = get("gen_ai.response.finish_reasons") or get("llm.finish_reason")
    yield Span(
        *place,
        str(get("gen_ai.tool.name") or get("tool.name") or name),
        kind,
        *times,
        error or "",
        _content(attributes, _INPUTS, _INPUT_LISTS.get(kind, ()), "input.value"),
        _content(attributes, _OUTPUTS, _OUTPUT_LISTS.get(kind, ()), "output.value"),
        str(get("session.id") or get("gen_ai.conversation.id") or ""),
        str(model or ""),
        tokens_in(attributes) if kind != "other" else None,
        cells.amount(cost) if (cost := get("llm.cost.total")) is not None else None,
        bool(reasons) and is_unfinished(reasons[0] if isinstance(reasons, list) else reasons),
        is_entry,
    )


def evaluation(target: str, fields: Cells) -> Feedback:
    """Return a GenAI evaluation event."""
    score, label, name, comment = (
        fields.get(f"gen_ai.evaluation.{key}")
        for key in ("score.value", "score.label", "name", "explanation")
    )
    value = label if score is None else score
    return Feedback(target, cells.text(name), value, None, cells.text(comment))


def annotation(target: str, fields: Cells) -> Feedback:
    """Return an OpenInference annotation."""
    score = cells.number(fields.get("score"), "score")
    return Feedback(
        target,
        cells.text(fields["name"]),
        fields.get("label") if score is None else score,
        by == "HUMAN" if (by := fields.get("annotator_kind")) else None,
        cells.text(fields.get("explanation")),
        cells.text(fields.get("id") or fields.get("identifier")),
    )


def _content(attributes: Cells, names: Iterable[str], lists: Iterable[str], last: str) -> Any:
    for name in names:
        if name in attributes:
            return attributes[name]
    for name in lists:
        if found := attributes.get(name) or _under(attributes, name):
            return None if isinstance(found, dict) and _HIDDEN in found.values() else found
    return None if (value := attributes.get(last)) == _HIDDEN else value


def _under(attributes: Cells, name: str) -> Cells:
    return {inner: attributes[key] for key, inner in _keys_under(tuple(attributes), name)}


@lru_cache(maxsize=1024)  # a million spans have only a few sets of keys
def _keys_under(keys: tuple[str, ...], name: str) -> list[tuple[str, str]]:
    return [(key, key[len(name) + 1 :]) for key in keys if key.startswith(name + ".")]


def unflattened(flat: Cells) -> Any:
    """Return the objects and lists that keys such as `0.message.role` stand for."""
    tree: Cells = {}
    for key, value in flat.items():
        *path, last = key.split(".")
        node = tree
        for step in path:
            node = node.setdefault(step, {})
        node[last] = value
    return _with_lists(tree)


def _with_lists(node: Cells) -> Any:
    for key, each in node.items():
        if type(each) is dict:
            node[key] = _with_lists(each)
    is_list = "0" in node and all(map(str.isdecimal, node))
    return [node[key] for key in sorted(node, key=int)] if is_list else node
