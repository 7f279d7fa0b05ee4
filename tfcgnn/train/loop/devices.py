"""The devices and the workers of a run."""

import collections
import contextlib
import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tfcgnn.errors import InputError, LostWorkerError, warn
from tfcgnn.keras2 import tf
from tfcgnn.readers import files
from tfcgnn.settings.fields import RuntimeSettings

_CPU_REPLICAS = 2  # what `mirrored` makes of a machine without a GPU
# Each step of a Slurm job gets its own ports, below those that Linux hands out by itself.
_FIRST_PORT, _PORTS_PER_STEP, _PORT_BLOCKS, _STEPS_APART = 12_000, 16, 1249, 37
_DEVICE_FILES = Path("/dev")


@dataclasses.dataclass(frozen=True)
class Devices:
    strategy: tf.distribute.Strategy
    description: str
    workers: int = 1

    @property
    def replicas(self) -> int:
        return int(self.strategy.num_replicas_in_sync)

    @property
    def is_chief(self) -> bool:
        return self.workers == 1 or bool(self.strategy.extended.should_checkpoint)

    def from_chief(self, content: bytes) -> bytes:
        """The chief's `content`, on every worker. Each waits here for all the others."""
        if self.workers == 1:
            return content
        size = int(self._chiefs(np.array([len(content)]))[0])
        whole_words = (content if self.is_chief else b"").ljust(size + 8 - size % 8)
        return self._chiefs(np.frombuffer(whole_words, np.int64)).tobytes()[:size]

    def _chiefs(self, words: np.ndarray) -> np.ndarray:
        """Sums the first replica's words with zeros from all the others."""
        own = iter([words * self.is_chief])
        values = self.strategy.experimental_distribute_values_from_function(
            lambda _: tf.constant(next(own, np.zeros_like(words)), tf.int64)
        )
        return np.asarray(self.strategy.reduce(tf.distribute.ReduceOp.SUM, values, axis=None))

    @contextlib.contextmanager
    def watched(self) -> Iterator[None]:
        """Tells a worker that went away from a fault of this one."""
        errors = tf.errors
        lost = (
            *(errors.UnavailableError, errors.AbortedError, errors.CancelledError),
            *(errors.DeadlineExceededError, errors.InternalError, errors.UnknownError),
        )
        try:
            yield
        except lost as error:
            if self.workers == 1:
                raise
            reason = " ".join(error.message.split())[-160:]
            raise LostWorkerError(
                f"lost contact with another worker (...{reason}). See that worker's output, "
                "and start all of them again with --resume."
            ) from None


def connect(settings: RuntimeSettings) -> Devices:
    """Must come before any other use of TensorFlow, which fixes its devices when first used."""
    gpus = tf.config.get_visible_devices("GPU")
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    has_card = any(_DEVICE_FILES.glob("nvidia[0-9]*"))
    if has_card and not (is_hidden or tf.config.list_physical_devices("GPU")):
        warn(
            "this machine has an NVIDIA GPU that TensorFlow cannot use, so it trains on the CPU. "
            "Install tfcgnn[gpu], and under Slurm ask for a GPU. For the cause, run "
            "TF_CPP_MIN_LOG_LEVEL=0 tfcgnn-train ...; for silence, set CUDA_VISIBLE_DEVICES=-1."
        )
    for gpu in gpus if settings.memory_growth else []:
        with contextlib.suppress(RuntimeError):  # they are fixed already, by a calling program
            tf.config.experimental.set_memory_growth(gpu, True)
    if settings.joins_cluster():
        return _cluster()
    if settings.strategy == "one-device" or (settings.strategy == "auto" and len(gpus) < 2):
        name = "GPU:0" if gpus else "CPU:0"
        return Devices(tf.distribute.get_strategy(), f"{name} (one-device)")
    cpu = tf.config.list_physical_devices("CPU")[0]
    if not gpus and not tf.config.get_logical_device_configuration(cpu):
        with contextlib.suppress(RuntimeError):
            parts = [tf.config.LogicalDeviceConfiguration()] * _CPU_REPLICAS
            tf.config.set_logical_device_configuration(cpu, parts)
    names = [device.name for device in tf.config.list_logical_devices("GPU" if gpus else "CPU")]
    return Devices(tf.distribute.MirroredStrategy(names), f"{_listed(names)} (mirrored)")


def _listed(names: list[str]) -> str:
    return ", ".join(name.rpartition("device:")[2] for name in names)


def _cluster() -> Devices:
    resolver = _resolver()
    workers = sum(map(len, resolver.cluster_spec().as_dict().values()))
    try:
        strategy = tf.distribute.MultiWorkerMirroredStrategy(resolver)
    except tf.errors.OpError as error:
        raise LostWorkerError(
            f"the cluster did not start ({error.message.splitlines()[0][:160]}). "
            "Check that every worker runs, and that its address is right and its port free."
        ) from None
    role = "the chief" if strategy.extended.should_checkpoint else "not the chief"
    description = (
        f"{_listed(strategy.extended.worker_devices)} here, and {strategy.num_replicas_in_sync} "
        f"replicas on {workers} workers in all (multi-worker; this is {role})"
    )
    return Devices(strategy, description, workers)


def _resolver() -> Any:
    resolvers = tf.distribute.cluster_resolver
    if os.environ.get("TF_CONFIG"):
        with files.located("TF_CONFIG"), files.library_errors("the JSON of a cluster and a task"):
            resolver = resolvers.TFConfigClusterResolver()
            jobs = collections.defaultdict(list, resolver.cluster_spec().as_dict())
            is_listed = resolver.task_id in range(len(jobs[resolver.task_type]))
            if not is_listed or set(jobs) - {"chief", "worker"}:
                raise InputError(
                    "it must list workers only, and name this one among them, as in "
                    '{"cluster": {"worker": ["a:2222", "b:2222"]}, '
                    '"task": {"type": "worker", "index": 0}}.'
                )
            return resolver
    if "SLURM_STEP_NUM_TASKS" not in os.environ:
        raise InputError("--strategy multi-worker needs a cluster. Set TF_CONFIG, or use srun.")
    with files.located("Slurm's environment"), files.library_errors("a job step"):
        addresses, own = _slurm_tasks()
        return resolvers.SimpleClusterResolver(
            tf.train.ClusterSpec({"worker": addresses}),
            task_type="worker",
            task_id=own,
            num_accelerators={"GPU": len(tf.config.get_visible_devices("GPU"))},
            rpc_layer="grpc",
        )


def _slurm_tasks() -> tuple[list[str], int]:
    """Every task's address, and which is this one's.

    TensorFlow's own resolver sorts the hosts as text, which puts node10 before node9.
    """
    from tensorflow.python.distribute.cluster_resolver import slurm_cluster_resolver as slurm

    def number(name: str) -> int:
        return int(os.environ.get(f"SLURM_{name}", "0"))

    hosts = slurm.expand_hostlist(os.environ["SLURM_STEP_NODELIST"])
    counts = slurm.expand_tasks_per_node(os.environ["SLURM_STEP_TASKS_PER_NODE"])
    block = (_STEPS_APART * number("JOB_ID") + number("STEP_ID")) % _PORT_BLOCKS
    addresses = [
        f"{host}:{_FIRST_PORT + _PORTS_PER_STEP * block + task}"
        for host, count in zip(hosts, counts, strict=True)
        for task in range(count)
    ]
    # By its place, and not by its rank, so that any --distribution works.
    return addresses, sum(counts[: number("NODEID")]) + number("LOCALID")
