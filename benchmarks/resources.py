"""Runs a command, then prints its wall time and the peak memory of its largest process (Linux).

python benchmarks/resources.py tfcgnn-train --example --out run
"""

import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    started = time.perf_counter()
    status = subprocess.call(sys.argv[1:])
    gigabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    print(f"{time.perf_counter() - started:.0f} s, {gigabytes:.2f} GB")
    sys.exit(status)
