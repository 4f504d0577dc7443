"""Rung 4b: the same row blocks on worker processes, which map M, F and the result."""

import shutil
import tempfile
import weakref
from functools import lru_cache
from pathlib import Path

import numpy as np
from joblib.externals.loky import ProcessPoolExecutor

from .rung3b_loop_order import multiply_rows
from .rung4a_threads import Threads

_RAM_DISK = Path("/dev/shm")


@lru_cache(maxsize=3)
def _attach(file: Path) -> np.ndarray:
    return np.asarray(np.load(file, mmap_mode="r+"))


def _multiply_block(files: tuple[Path, ...], first: int, last: int) -> None:
    multiply_rows(*map(_attach, files), first, last)


def _release(pool: ProcessPoolExecutor, folder: Path) -> None:
    pool.shutdown()
    shutil.rmtree(folder, ignore_errors=True)


class Processes(Threads):
    """Only file names and row numbers are pickled. One product runs at a time."""

    def store(self, M: np.ndarray) -> None:
        # Handing a task to a process is so dear that each gets just one.
        self.rows_per_task = self.rows_per_task or max(1, -(-len(M) // self.threads))
        super().store(M)
        in_ram = _RAM_DISK.is_dir() and shutil.disk_usage(_RAM_DISK).free > 2 * M.nbytes
        self.folder = Path(tempfile.mkdtemp(prefix="lp-", dir=_RAM_DISK if in_ram else None))
        # Unlike the standard library's, loky's workers do not run the caller's script again.
        self.pool = ProcessPoolExecutor(self.threads)
        weakref.finalize(self, _release, self.pool, self.folder)
        self.shared: dict[str, np.memmap] = {}
        self.matrix_file = self.share("M", M)

    def share(self, role: str, array: np.ndarray) -> Path:
        file = self.folder / f"{role}-{len(array)}x{array.shape[1]}.npy"
        if file.name not in self.shared:
            self.shared[file.name] = np.lib.format.open_memmap(file, "w+", array.dtype, array.shape)
        self.shared[file.name][:] = array
        return file

    def multiply(self, F: np.ndarray) -> np.ndarray:
        files = (self.matrix_file, self.share("F", F.T), self.share("out", self.zeros(F)))
        rows = self.shape[0]
        size = self.rows_per_task
        blocks = [
            self.pool.submit(_multiply_block, files, first, min(first + size, rows))
            for first in range(0, rows, size)
        ]
        for block in blocks:
            block.result()
        return np.array(self.shared[files[2].name])
