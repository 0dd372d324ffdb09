"""The fields that each kind of table has, and the names that their columns may have."""

ID_COLUMNS = ("id", "task_id", "task", "question_id", "uid")
QUESTION_COLUMNS = ("question", "prompt", "instruction", "input", "query")
TRANSCRIPT_COLUMNS = ("messages", "conversations", "conversation", "transcript")
TOOL_CALL_COLUMNS = ("tool_calls", "function_call")
CONTEXT_COLUMNS = (
    "retrieved_contexts",
    "retrieved_context",
    "retrieval_context",
    "contexts",
    "context",
)
ANSWER_COLUMNS = (
    *("answer", "output", "response", "completion", "choices"),
    *TRANSCRIPT_COLUMNS,
    *TOOL_CALL_COLUMNS,
)

# The fields that --column may name, for each kind of table.
TASK_FIELDS = ("id", "question", "reference", "key_facts", "tags", "group", "relevant", "context")
ANSWER_FIELDS = (
    *("id", "question", "answer", "messages", "tool_calls", "context", "declined"),
    *("cost_usd", "latency_s", "latency_ms", "tokens", "generator"),
)
RANKED_FIELDS = ("id", "ranked", "tokens", "truncated", "latency_s", "latency_ms")
VERDICT_FIELDS = (
    *("task", "first", "second", "winner", "judge", "rubric", "repeat", "sample", "group", "tags"),
    *("question", "reference", "reasoning", "share_first", "weight", "order_known"),
    *("score_first", "score_second", "chars_first", "chars_second"),
    *("answer_first", "answer_second", "criteria_first", "criteria_second"),
)
GRADE_FIELDS = (
    *("task", "arm", "check", "sample", "passed", "score", "judge", "group", "tags"),
    *("question", "answer", "reference", "reasoning"),
)
LABEL_FIELDS: tuple[str, ...] = (
    *("task", "first", "second", "winner", "arm", "check", "passed", "sample"),
    *("labeller", "labelled_at", "note"),
)
LABELS_ONLY = "labels."
"""Before a field's name, it keeps a path from applying to the verdicts or grades as well."""
LABEL_FIELDS += tuple(LABELS_ONLY + name for name in LABEL_FIELDS)
FIELDS = frozenset(
    TASK_FIELDS + ANSWER_FIELDS + RANKED_FIELDS + VERDICT_FIELDS + GRADE_FIELDS + LABEL_FIELDS
)
