"""The experiments. Import this before NumPy, so that the BLAS baseline gets its best kernel.

OpenBLAS reads these variables once, as it loads. They override what it would choose for the
processor, and a slow baseline would flatter every comparison. Child processes inherit the change.
"""

import os

for _override in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(_override, None)

# Small fits would otherwise run uncompiled at first. The benchmarks of a first run clear this.
os.environ.setdefault("LP_ALWAYS_COMPILE", "1")
