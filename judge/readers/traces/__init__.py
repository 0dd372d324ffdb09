"""Reads traces as requests. Each format has a file of its own, which gives spans and feedback."""

import gc
import pickle
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryFile

from judge.readers.tables.reading import Reading, at_row
from judge.readers.traces import (  # noqa: F401  (importing a format's module registers it)
    console,
    langfuse,
    langsmith,
    mlflow,
    otlp,
    phoenix,
)
from judge.readers.traces.feedback import add_feedback
from judge.readers.traces.files import Broken, files_of, holds_traces, is_traces, rows_of
from judge.readers.traces.requests import NO_CONTENT, UNCLEAR, Request, Trace, UnknownError
from judge.readers.traces.spans import TRACES, Feedback, Span
from synthesis.core.errors import InputError

__all__ = ["Request", "Traces", "is_traces", "read_traces"]

_NO_ROOT = "its first span is missing"
_ADVICE = {
    NO_CONTENT: "Content capture seems to be off. For OpenTelemetry GenAI, set "
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY and "
    "OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental. For OpenInference, unset "
    "OPENINFERENCE_HIDE_INPUTS, OPENINFERENCE_HIDE_OUTPUTS and the like. For LangSmith, unset "
    "LANGSMITH_HIDE_INPUTS and LANGSMITH_HIDE_OUTPUTS. An export must include both",
    UNCLEAR: "The first could be a rewritten query, or the last a check on the answer. Say which "
    "it is with --answer-call first or --answer-call last",
}
# What a row of the wrong shape raises in a format's reader, which checks no types, for speed.
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


class Traces(Reading):
    """The requests in some files of traces, with notes on what was left out."""

    def __init__(self, source: object, skip_broken: bool) -> None:
        super().__init__(source)
        self.requests: list[Request] = []
        """The oldest first."""
        self.lost: dict[str, str] = {}
        """By trace id, why a request's question or answer is not known."""
        self._skips_broken = skip_broken
        self._feedback: dict[str, dict[object, Feedback]] = defaultdict(dict)

    def spans_in(self, file: Path) -> Iterator[Span]:
        """Yield a file's spans, and keep its feedback for later."""
        if not holds_traces(file):
            is_filled = bool(file.stat().st_size)
            self.name("These files hold no traces, and are left out", [file.name] * is_filled)
            return
        for line, row in rows_of(file):
            if isinstance(row, Broken):
                self._skip(file, line, row)
                continue
            form = TRACES.of(row)
            try:
                found = list(form.read(row)) if form else None
                problem = "it is in none of the formats of traces"
            except _MALFORMED as error:
                cause = f"{error} is missing" if isinstance(error, KeyError) else error
                found, problem = None, f"not readable as {form and form.name} ({cause})"
            if found is None:
                self._skip(file, line, Broken(at_row(file, line, problem), line))
            for each in found or ():
                if isinstance(each, Span):
                    yield each
                else:
                    self._feedback[each.target][(each.name, each.id) if each.id else repr(each)] = (
                        each
                    )

    def _skip(self, file: Path, line: int, broken: Broken) -> None:
        if not self._skips_broken:
            raise InputError(f"{broken.error} To leave out such lines, add --skip-broken.")
        more = max(0, broken.last_line - line)
        self.count("Broken lines that are left out", 1 + more)
        place = f"lines {line} to {line + more}" if more else f"line {line}"
        self.name("These lines are broken", [f"{place} of {file.name}"])

    def add(self, traces: Iterator[list[Span]], answer_call: str | None) -> None:
        """Add the request of each trace."""
        rootless, rated = set(), []
        for spans in traces:
            key, trace = spans[0].trace, Trace(spans, self)
            targets = self._feedback.keys() & [key, *map(attrgetter("id"), spans)]
            ratings = [r for each in sorted(targets) for r in self._feedback.pop(each).values()]
            try:
                request = trace.request(answer_call)
            except UnknownError as error:
                self.lost[key] = str(error)
                continue
            except _MALFORMED as error:
                self.lost[key] = f"its content cannot be read ({error})"
                continue
            if request is None:
                self.count("Traces that hold no question and no model call are left out")
                continue
            self.requests.append(request)
            if ratings:
                rated.append((request, ratings))
            if not trace.has_root:
                rootless.add(request.id)
        self._leave_out(rootless)
        self.requests.sort(key=lambda request: (request.time, request.id))
        self._link_turns()
        add_feedback(rated, self)
        self.count("Ratings of traces that are not here", sum(map(len, self._feedback.values())))
        for reason, count in Counter(self.lost.values()).items():
            advice = f". {_ADVICE[reason]}" if reason in _ADVICE else ""
            self.name(
                f"{count:,} of the requests cannot be used, each because {reason}{advice}. Traces",
                [key for key, its in self.lost.items() if its == reason][:3],
            )

    def _leave_out(self, rootless: set[str]) -> None:
        """Drop the requests that were cut short, whose last span may be an inner call.

        Where nearly all lack their first span, the export has filtered such spans out.
        """
        if len(rootless) > max(1, 0.9 * len(self.requests)):
            self.count("Traces that lack their first span, and are read without it", len(rootless))
            return
        self.lost |= dict.fromkeys(sorted(rootless), _NO_ROOT)
        self.requests = [request for request in self.requests if request.id not in rootless]

    def _link_turns(self) -> None:
        last: dict[str, str] = {}
        for request in self.requests:
            if request.session and isinstance(request.question, str):
                request.previous_question = last.get(request.session)
                last[request.session] = request.question


def read_traces(
    sources: Sequence[Path], skip_broken: bool = False, answer_call: str | None = None
) -> Traces:
    """Read files, folders or patterns of traces as one source. Raises InputError.

    Args:
        sources: Their spans may come in any order, twice, or in different files.
        skip_broken: Whether to count and name a broken line, and not to refuse it.
        answer_call: `first` or `last`: which of several model calls gave the answer, in a trace
            that does not say.
    """
    name = sources[0] if len(sources) == 1 else ", ".join(map(str, sources))
    traces = Traces(name, skip_broken)
    files = dict.fromkeys(file for source in sources for file in files_of(source))
    with _collector_paused():
        traces.add(_by_trace(span for file in files for span in traces.spans_in(file)), answer_call)
    if not traces.requests:
        raise InputError(" ".join([f"{name}: no request can be read.", *traces.notes()]))
    return traces


def _by_trace(spans: Iterable[Span]) -> Iterator[list[Span]]:
    """Yield the spans of each trace.

    A trace is whole only when every file has been read, and the prompts may be far larger than
    memory. So they wait in a temporary file that has no name, which nothing else can write to.
    """
    places: dict[str, list[tuple[int, int]]] = defaultdict(list)
    with TemporaryFile() as store:
        end = 0
        for trace, some in groupby(spans, attrgetter("trace")):
            size = store.write(pickle.dumps([span[:] for span in some]))
            places[trace].append((end, size))
            end += size
        store.flush()
        for trace in list(places):
            found: list[Span] = []
            for start, size in places.pop(trace):
                store.raw.seek(start)  # a buffer would be filled anew for each trace
                found += map(Span._make, pickle.loads(store.raw.read(size)))
            yield found


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Keep Python from searching millions of new objects for cycles, of which they have none."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
