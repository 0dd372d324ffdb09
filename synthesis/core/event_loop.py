"""Runs a coroutine to its end from ordinary code, also in a notebook."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Value = TypeVar("Value")


def wait_for(work: Coroutine[Any, Any, Value]) -> Value:
    """Run a coroutine as asyncio.run does, but also inside a running loop such as a notebook's."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _wait_in_a_thread(work)
    return asyncio.run(work)


def _wait_in_a_thread(work: Coroutine[Any, Any, Value]) -> Value:
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    def drive() -> Value:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(asyncio.wait_for(task, None))

    with ThreadPoolExecutor(max_workers=1) as pool:
        try:
            return pool.submit(drive).result()
        except KeyboardInterrupt:  # or the thread would go on spending
            loop.call_soon_threadsafe(task.cancel)
            raise
