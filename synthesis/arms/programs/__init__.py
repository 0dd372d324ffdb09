"""Asks the user's own system: a command, or a Python function."""

from synthesis.arms.programs.calls import ProgramError, task_as_dict
from synthesis.arms.programs.commands import run_command
from synthesis.arms.programs.files import file_hashes, files_under, module_file, script_of
from synthesis.arms.programs.functions import ask_function, call_user_code
from synthesis.arms.programs.loading import load_function

__all__ = [
    "ProgramError",
    "ask_function",
    "call_user_code",
    "file_hashes",
    "files_under",
    "load_function",
    "module_file",
    "run_command",
    "script_of",
    "task_as_dict",
]
