import asyncio
import importlib
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from synthesis.arms.programs import (
    ProgramError,
    ask_function,
    call_user_code,
    load_function,
    run_command,
)
from synthesis.arms.programs.commands import MAX_OUTPUT_BYTES
from synthesis.arms.programs.functions import MAX_ABANDONED_CALLS
from synthesis.core.errors import Halt
from synthesis.core.prompts import Question
from synthesis.core.response import Response

QUESTION = Question("t0", [{"role": "user", "content": "Q"}], {})
linux = pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")


def within(seconds, work):
    return asyncio.run(asyncio.wait_for(work, seconds))


def shell(script, seconds=30, question=QUESTION):
    return within(seconds, run_command(["sh", "-c", script], Path(), question, False))


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def child_has_ended():
    try:
        return ") Z" in Path("/proc", Path("child").read_text().strip(), "stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_output_is_whole_up_to_the_limit_and_a_failure_past_it():
    assert len(shell(f"head -c {MAX_OUTPUT_BYTES} /dev/zero")) == MAX_OUTPUT_BYTES
    for script in (f"head -c {MAX_OUTPUT_BYTES + 1} /dev/zero", "yes"):
        with pytest.raises(ProgramError, match="limit of 10 MB"):
            shell(script)


def test_a_long_log_is_no_failure_and_its_last_line_explains_one():
    log = "yes log | head -c 20000000 >&2; "
    assert shell(log + "echo fine") == "fine\n"
    with pytest.raises(ProgramError, match=r"exit code 3: no index$"):
        shell(log + "echo no index >&2; exit 3")


def test_what_a_child_prints_after_its_parent_has_exited_is_kept():
    assert shell("echo one; (sleep 0.2; echo two) &") == "one\ntwo\n"


def test_a_command_need_not_read_a_long_question():
    long = Question("t0", [{"role": "user", "content": "x" * 2_000_000}], {})
    assert shell("echo fine", question=long) == "fine\n"
    assert len(shell("cat", question=long)) == 2_000_000


@linux
@pytest.mark.parametrize(
    "script",
    [
        "sleep 60 & echo $! > child; wait",
        "sleep 60 & echo $! > child",
        "setsid sleep 60 & echo $! > child; wait",
        "timeout 60 sleep 60 & echo $! > child",
    ],
)
def test_a_timeout_ends_a_commands_children(script):
    with pytest.raises(TimeoutError):
        shell(script, seconds=0.7)
    assert eventually(child_has_ended)


@linux
def test_a_daemon_that_holds_the_pipe_does_not_defeat_the_timeout():
    with pytest.raises(TimeoutError):
        shell("setsid sleep 60 & echo $! > child", seconds=0.7)
    assert not child_has_ended()
    os.kill(int(Path("child").read_text()), signal.SIGKILL)


@pytest.mark.slow_after(1)
@linux
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT", "SIGKILL"])
def test_children_do_not_outlive_us(name):
    program = f"""
import asyncio, pathlib, signal
from synthesis.arms.programs import run_command
from synthesis.core.prompts import Question
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
script = "cat; sleep 60 & echo $! > new; mv new child; wait"
asyncio.run(run_command(["sh", "-c", script], pathlib.Path(), {QUESTION!r}, False))
"""
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.DEVNULL) as process:
        assert eventually(Path("child").exists)
        assert not child_has_ended()
        process.send_signal(getattr(signal, name))
    assert eventually(child_has_ended)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    "error", [asyncio.CancelledError, SystemExit, TimeoutError, BaseException, StopAsyncIteration]
)
def test_whatever_a_function_raises_is_its_own_failure(error, is_async):
    def fails():
        raise error("why")

    async def fails_later():
        fails()

    with pytest.raises(ProgramError, match=f"{error.__name__}: why"):
        within(30, call_user_code(fails_later if is_async else fails))


def test_an_exhausted_iterator_and_a_cancelled_task_are_failures():
    async def cancels_itself():
        asyncio.current_task().cancel()

    with pytest.raises(ProgramError, match="StopIteration"):
        within(30, call_user_code(lambda: next(iter([]))))
    with pytest.raises(ProgramError, match="CancelledError"):
        within(30, call_user_code(cancels_itself))


def test_a_function_that_swallows_its_cancellation_still_times_out():
    async def stubborn():
        try:
            await asyncio.sleep(60)
        except asyncio.CancelledError:
            return "late"

    with pytest.raises(TimeoutError):
        within(0.3, call_user_code(stubborn))


def test_calls_that_hang_stop_the_run_and_a_later_run_can_start():
    release, started = threading.Event(), []

    async def run():
        for _ in range(100):
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(call_user_code(release.wait), 0.01)
            started.append(1)

    with pytest.raises(Halt, match="still running"):
        asyncio.run(run())
    assert len(started) == MAX_ABANDONED_CALLS
    assert within(30, call_user_code(lambda: 1)) == 1
    release.set()


def test_the_working_folder_comes_back_and_commands_never_see_the_change():
    home, moved, release = Path.cwd(), threading.Event(), threading.Event()
    (home / "sub").mkdir()

    def wander():
        os.chdir("sub")
        moved.set()
        release.wait()
        return Path.cwd()

    async def run():
        call = asyncio.create_task(call_user_code(wander))
        await call_user_code(moved.wait)
        printed = await run_command(["pwd", "-P"], Path(), QUESTION, False)
        release.set()
        return Path(printed.strip()), await call

    assert within(30, run()) == (home, home / "sub")
    assert Path.cwd() == home


@pytest.mark.parametrize(
    ("given", "context"),
    [("A", []), ({"answer": "A", "context": ["c"]}, ["c"]), (Response(answer="A"), [])],
)
def test_a_function_gives_text_a_dict_or_a_response(given, context):
    response = within(30, ask_function(lambda question: given, QUESTION))
    assert response == Response(answer="A", context=context)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (None, "returned NoneType"),
        ({"text": "A"}, "no Response.*answer"),
        ({"answer": 1}, "str"),
    ],
)
def test_any_other_result_is_a_failure(given, cause):
    with pytest.raises(ProgramError, match=cause):
        within(30, ask_function(lambda question: given, QUESTION))


def write(folder, **modules):
    for name, source in modules.items():
        file = Path(folder, name.replace("__", "/") + ".py")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(source)
    return Path(folder)


APPS = [
    "from helper import WORD\ndef answer(): return WORD",
    "def answer():\n    import helper\n    return helper.WORD",
    "def answer():\n    from parts import helper\n    return helper.WORD",
]


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("app", APPS)
def test_two_studies_keep_their_own_helpers(app):
    folders = [
        write(w, app=app, helper=f"WORD = {w!r}", parts__helper=f"WORD = {w!r}") for w in "ab"
    ]
    first, second = (load_function("app:answer", folder, []) for folder in folders)
    assert [first(), second(), first(), second()] == ["a", "b", "a", "b"]


@pytest.mark.slow_after(1)
@pytest.mark.parametrize("app", APPS)
def test_an_edit_of_equal_size_and_time_is_seen(app, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    for word in "ab":
        folder = write("s", app=app, helper=f"WORD = {word!r}", parts__helper=f"WORD = {word!r}")
        for file in folder.rglob("*.py"):
            os.utime(file, (1e9, 1e9))
        assert load_function("app:answer", folder, [])() == word


@pytest.mark.slow
def test_the_functions_of_one_run_share_a_helper_and_the_next_run_does_not():
    app = "import helper\ndef answer(): return helper"
    folder = write("s", one=app, two=app, three=app, helper="")
    one, two = (load_function(f"{name}:answer", folder, []) for name in ("one", "two"))
    assert within(30, call_user_code(one)) is two()
    assert load_function("three:answer", folder, [])() is not two()


@pytest.mark.slow
def test_installed_packages_under_the_folder_are_not_reloaded(monkeypatch):
    packages = write("s/.venv/lib/site-packages", installed_one="")
    monkeypatch.syspath_prepend(packages.absolute())
    folder = write("s", app="import installed_one\ndef answer(): return installed_one")
    watched = [packages / "installed_one.py"]
    first, second = (load_function("app:answer", folder, watched)() for _ in range(2))
    assert first is second


@pytest.mark.slow
def test_a_module_that_the_caller_set_up_is_kept_until_it_is_edited(monkeypatch):
    folder = write("s", app="import own_setup\ndef answer(): return own_setup.N", own_setup="N = 1")
    os.utime(folder / "own_setup.py", (1e9, 1e9))
    monkeypatch.syspath_prepend(folder.absolute())
    importlib.import_module("own_setup").N = 2
    assert load_function("app:answer", folder, [])() == 2
    write("s", own_setup="N = 3")
    assert load_function("app:answer", folder, [])() == 3


@pytest.mark.slow
def test_a_function_redefined_in_main_is_the_new_one(monkeypatch):
    for word in "ab":
        monkeypatch.setattr(sys.modules["__main__"], "answer", lambda w=word: w, raising=False)
        assert load_function("__main__:answer", Path(), [])() == word


def test_ordinary_python_works_in_a_studys_module():
    app = """
import os, pickle
from concurrent.futures import ThreadPoolExecutor
from pydantic import BaseModel
os.chdir("s")
class Row(BaseModel):
    n: "int"
def lazy():
    import helper
    return helper.N
N = ThreadPoolExecutor().submit(lazy).result()
def answer(): return pickle.loads(pickle.dumps([Row(n=N), iter([1])]))[0].n
"""
    home = Path.cwd()
    assert load_function("app:answer", write("s", app=app, helper="N = 4"), [])() == 4
    assert Path.cwd() == home
