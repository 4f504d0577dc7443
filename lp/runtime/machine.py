"""Facts about the machine: cores, caches, vector registers and usable memory."""

import os
import platform
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numba
from llvmlite import binding

CACHE_LINE = 64


@dataclass(frozen=True)
class Caches:
    """Data cache sizes in bytes, and where they were read."""

    l1: int = 32 << 10
    l2: int = 512 << 10
    l3: int = 8 << 20
    l1_ways: int = 8
    source: str = "default"


@dataclass(frozen=True)
class Registers:
    """The vector registers of the processor that Numba compiles for."""

    name: str
    bytes: int
    count: int


@cache
def caches() -> Caches:
    with suppress(OSError, ValueError, KeyError, subprocess.CalledProcessError):
        return _apple_caches() if sys.platform == "darwin" else _linux_caches()
    return Caches()


def _linux_caches() -> Caches:
    sizes = {}
    ways = {}
    for index in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"):
        if (index / "type").read_text().strip() != "Instruction":
            level = int((index / "level").read_text())
            sizes[level] = int((index / "size").read_text().strip().removesuffix("K")) << 10
            ways[level] = int((index / "ways_of_associativity").read_text())
    return Caches(sizes[1], sizes[2], sizes.get(3, sizes[2]), ways[1] or Caches.l1_ways, "sysfs")


def _apple_caches() -> Caches:
    l1, l2, sharing = (
        int(_sysctl(f"hw.perflevel0.{name}"))
        for name in ("l1dcachesize", "l2cachesize", "cpusperl2")
    )
    return Caches(l1, l2 // sharing, l2, source="sysctl")


def _sysctl(name: str) -> str:
    return subprocess.check_output(["sysctl", "-n", name], text=True, stderr=subprocess.DEVNULL)


def processor() -> str:
    with suppress(OSError, subprocess.CalledProcessError):
        if sys.platform == "darwin":
            return _sysctl("machdep.cpu.brand_string").strip()
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                name = line.partition(":")[2].strip()
                # Some sandboxes hide the name. LLVM still knows the design.
                return binding.get_host_cpu_name() if name == "unknown" else name
    return platform.processor() or platform.machine()


def _target_features() -> list[str]:
    """The host's, unless Numba's settings say otherwise."""
    settings = vars(numba.config)
    if (chosen := settings.get("CPU_FEATURES")) is not None:
        return chosen.split(",")
    with suppress(RuntimeError):  # LLVM cannot read them on every system
        if settings.get("ENABLE_AVX", True):
            return binding.get_host_cpu_features().flatten().split(",")
    return []


@cache
def registers() -> Registers:
    enabled = _target_features()
    if "+avx512f" in enabled:
        return Registers("AVX-512", 64, 32)
    if "+avx" in enabled:
        return Registers("AVX2" if "+avx2" in enabled else "AVX", 32, 16)
    if platform.machine().lower() in ("arm64", "aarch64"):
        return Registers("NEON", 16, 32)
    return Registers("128-bit", 16, 16)


@cache
def cores() -> int:
    """The cores that this process may use, under its affinity mask and container quota."""
    from joblib import cpu_count

    return int(cpu_count())


def available_memory() -> int:
    """Bytes that this process may still allocate, under a container's or a ulimit's cap too."""
    import psutil

    room = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        process = psutil.Process(os.getpid())
        used = process.memory_info()
        for limit, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (cap := process.rlimit(limit)[0]) != psutil.RLIM_INFINITY:
                room.append(cap - taken)
        room += [cap - used.rss for cap in _cgroup_caps()]
    return max(0, min(room))


def _cgroup_caps() -> list[int]:
    root = Path("/sys/fs/cgroup")
    files = [root / "memory/memory.limit_in_bytes"]
    with suppress(OSError):
        own = Path(Path("/proc/self/cgroup").read_text().rpartition(":/")[2].strip())
        files += [root / group / "memory.max" for group in (own, *own.parents)]
    caps = []
    for file in files:
        with suppress(OSError, ValueError):  # no such controller, or the word "max"
            caps.append(int(file.read_text()))
    return caps


def fits_in_memory(size: float) -> bool:
    # Asking the system costs more than a whole small fit.
    return size < 32 << 20 or size < 0.85 * available_memory()


def require_memory(size: float, job: str, advice: str) -> None:
    if not fits_in_memory(size):
        raise MemoryError(
            f"{job} needs about {size / 1e9:,.2f} GB, and this process may use "
            f"{available_memory() / 1e9:,.2f} GB more. {advice}"
        )
