"""Builds the arm that a study's entry describes. A new kind of arm is added here."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from judge.readers.inputs import Inputs
from synthesis import programs
from synthesis.arms import Arm, FileArm, ModelArm, SystemArm, ask_program
from synthesis.prompts import Question
from synthesis.response import Response
from synthesis.retrieval import Context
from synthesis.secrets import redacted
from synthesis.services.service import Service
from synthesis.specs import ArmSpec


def build_arm(name: str, inputs: Inputs, context_for: Callable[[str], Context | None]) -> Arm:
    """Return one of the study's arms. `context_for` gives a context arm a question's context."""
    spec, folder = inputs.study.arms[name], inputs.folder.resolve()
    if spec.model:
        context = context_for if spec.context else None
        return ModelArm(name, spec.model, spec.template, spec.system, context, spec.tools)
    if spec.answers:
        file = inputs.answer_files[name]
        return FileArm(name, file.samples_of, file.unused)
    watched = inputs.watched[name]
    version = None if spec.may_change else _version(spec, folder, watched)
    if spec.command:
        command = partial(_ask_command, spec, spec.command, folder)
        return SystemArm(name, partial(ask_program, command), version)
    if spec.url:
        service = Service(spec.url, spec.method, spec.headers, spec.body, spec.reply)
        service.check_environment()
        return SystemArm(name, service.ask, version)
    given = inputs.code.get(target := spec.callable or "")
    files = [folder / path for path in watched]
    function = given.value if given else programs.load_function(target, folder, files)
    return SystemArm(name, partial(ask_program, partial(programs.ask_function, function)), version)


def _version(spec: ArmSpec, folder: Path, watched: dict[str, str]) -> list[object]:
    """Return all that is known to shape a system's answers, for their cache keys."""
    # Later settings count only where they are used, so that the first release's keys stay.
    later = spec.model_dump(
        include={"version", "output", "url", "method", "headers", "body", "reply"},
        exclude_defaults=True,
    )
    return [str(folder), spec.command, spec.input, spec.callable, watched, *later.items()]


async def _ask_command(
    spec: ArmSpec, command: Sequence[str], folder: Path, question: Question
) -> Response:
    printed = await programs.run_command(command, folder, question, spec.input == "json")
    if spec.output == "text":
        return Response(answer=printed)
    try:
        return Response.model_validate_json(printed)
    except ValueError as error:
        problem = " ".join(str(error).split("[type=")[0].splitlines()[1:]).strip()
        raise programs.ProgramError(
            f"its output is no response in JSON ({problem}); it began: {redacted(printed)[:200]}"
        ) from None
