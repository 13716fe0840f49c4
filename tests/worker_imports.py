"""What the server in warm_workers.py does once, so that no worker has to."""

import atexit
import gc

from numba.core.registry import cpu_target

import gbench.decoding.channels.independence
import gbench.decoding.job
import gbench.networks.job
import gbench.runner.execute  # noqa: F401
from gbench.networks.datasets.named import Mnist5k
from gbench.runner.provenance import software

gc.set_threshold(100_000)
Mnist5k().build()
software()
cpu_target.target_context.refresh()
gc.freeze()
atexit.register(gc.unfreeze)
