"""The variables that make TensorFlow quick on a CPU with graphs. It reads them as it loads."""

import os
import sys


def cores() -> int:
    """Those that this process may use. Slurm need not bind a task to the ones that it gives it."""
    import joblib

    given = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return max(1, min(joblib.cpu_count(), int(given) if given.isdecimal() else sys.maxsize))


def tune_tensorflow() -> None:
    """Leaves alone a variable that is set, and a TensorFlow that is loaded."""
    defaults = {
        # oneDNN prepares and caches a kernel for each shape, and every batch has a new one.
        "TF_ENABLE_ONEDNN_OPTS": "0",
        # malloc hands large tensors back to the system, and each step then faults them in again.
        "TF_CPU_ALLOCATOR_USE_BFC": "true",
        "TF_CPU_BFC_MEM_LIMIT_IN_MB": str(2**24),  # so that the limit is the machine's, not 64 GB
        # Our ops are small: running several at once beats sharing each one out among all cores.
        "TF_NUM_INTRAOP_THREADS": str(max(1, cores() // 2)),
        "TF_NUM_INTEROP_THREADS": str(cores()),
    }
    if "tensorflow" not in sys.modules:
        for name, value in defaults.items():
            os.environ.setdefault(name, value)
