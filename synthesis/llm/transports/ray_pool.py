"""Makes calls from the workers of a Ray cluster. Retries, caps and records stay in this process."""

import asyncio
import os
import time
from pathlib import Path
from typing import Any
from unittest import mock

from synthesis.core.errors import Halt
from synthesis.core.json_settings import variables_in
from synthesis.core.models import Capacity, Completion, ModelSpec, PromptMessage
from synthesis.core.secrets import Redactor
from synthesis.llm.transport import AttemptError, Transport, without_secrets
from synthesis.llm.transports.routing import transport_for

_AVOID_A_LOST_WORKER_S = 5
_START_WITHIN_S = 900  # a worker may have to download and load a model


class _Worker:
    """The Ray actor that makes attempts, with the keys of the node that it runs on."""

    def __init__(self, base: Path) -> None:
        self._base = base
        self._transports: dict[ModelSpec, Transport] = {}
        self._redactors: dict[ModelSpec, Redactor] = {}
        self._preparing = asyncio.Lock()

    async def call(self, model: ModelSpec, *request: Any) -> Completion | Capacity | AttemptError:
        """Make one attempt, or without a request return the model's limits."""
        # A key may be known to this node alone, so nobody else could remove it.
        if model not in self._redactors:
            self._redactors[model] = Redactor(model.secret_variables)
        params = request[1].get("params", {}) if request else {}
        keys = self._redactors[model].including(variables_in(params.get("extra_headers")))
        try:
            async with self._preparing:  # here, since a restarted worker has nothing loaded
                if model not in self._transports:
                    await (transport := transport_for(model, self._base)).prepare()
                    self._transports[model] = transport
            transport = self._transports[model]
            if not request:
                return transport.capacity()
            return without_secrets(await transport.send(*request), keys)
        except AttemptError as error:
            used = error.used and without_secrets(error.used, keys)
            return AttemptError(error.kind, keys.error(str(error)), error.retry_after_s, used)


class RayPool:
    """A pool of Ray workers, on the cluster at `address` or on a new one on loopback."""

    def __init__(self, address: str | None, workers: int | None, base: Path) -> None:
        try:
            import ray
        except ImportError:
            raise Halt("The Ray executor needs the extra `ray`.", "Run: pip install ray") from None
        self._ray, self._is_ours = ray, not ray.is_initialized()
        if self._is_ours:
            _start(ray, address)
        count = workers or max(2, sum(node["Alive"] for node in ray.nodes()))
        options = {"max_restarts": -1, "max_concurrency": 2048, "scheduling_strategy": "SPREAD"}
        worker = ray.remote(num_cpus=0, **options)(_Worker)
        self._workers = [worker.remote(base.resolve()) for _ in range(count)]
        self._busy, self._lost_until = [0] * count, [0.0] * count

    async def call(self, model: ModelSpec, *request: Any) -> Any:
        """Pass a request to the least busy worker. Raises AttemptError."""
        now = time.monotonic()
        place = min(
            range(len(self._busy)), key=lambda n: (self._lost_until[n] > now, self._busy[n])
        )
        self._busy[place] += 1
        try:
            result = await self._workers[place].call.remote(model, *request)
        except self._ray.exceptions.RayError as error:
            self._lost_until[place] = time.monotonic() + _AVOID_A_LOST_WORKER_S
            reason = str(error).strip().rpartition("\n")[2]
            raise AttemptError("server", f"a Ray worker was lost ({reason})") from None
        finally:
            self._busy[place] -= 1
        if isinstance(result, AttemptError):
            raise result
        return result

    def close(self) -> None:
        for worker in self._workers:
            self._ray.kill(worker)
        if self._is_ours:
            self._ray.shutdown()


class RayTransport(Transport):
    """Makes a model's attempts on Ray workers."""

    def __init__(self, pool: RayPool, spec: ModelSpec) -> None:
        self._pool, self._spec, self._capacity = pool, spec, Capacity()

    async def prepare(self) -> None:
        try:
            self._capacity = await asyncio.wait_for(self._pool.call(self._spec), _START_WITHIN_S)
        except TimeoutError:
            raise AttemptError("server", "no Ray worker started") from None

    def capacity(self) -> Capacity:
        return self._capacity

    async def send(
        self, messages: list[PromptMessage], settings: dict[str, Any], timeout_s: float
    ) -> Completion:
        completion: Completion = await self._pool.call(self._spec, messages, settings, timeout_s)
        return completion


def _start(ray: Any, address: str | None) -> None:
    quiet = {"logging_level": "ERROR", "log_to_driver": False}
    if address:
        try:
            ray.init(address=address, **quiet)
        except (ConnectionError, ValueError) as error:
            raise Halt(f"Ray cannot be reached: {error}", "Check executor.address.") from None
        return
    # A cluster of our own stays on loopback, where Ray would listen on the network. Ray reads the
    # variable for that on import, so its constant is set too.
    private = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    os.environ.update(private)
    ray._private.ray_constants.ENABLE_RAY_CLUSTER = False
    # No setting keeps Ray (2.61) from starting its dashboard process. With include_dashboard=False
    # that still loads UsageStatsHead, whose run() queries the metadata servers of Azure, Google and
    # AWS before it checks whether usage statistics are turned off.
    with mock.patch("ray._private.node.Node.start_api_server"):
        ray.init(address="local", include_dashboard=False, object_store_memory=100 * 2**20, **quiet)
