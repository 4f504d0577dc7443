"""A folder of measurements, the machine that made them, and what is drawn from them."""

import json
import os
import platform
import shutil
from dataclasses import asdict
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
from IPython.display import Image, Markdown
from matplotlib.figure import Figure
from threadpoolctl import threadpool_info

from lp.gemm import microkernel
from lp.runtime import machine
from lp.runtime.files import replacing, write_text

from . import style

_FINDINGS = "_findings.json"
_PACKAGES = ("label-propagation", "numpy", "scipy", "numba", "scikit-learn")


@cache
def gpu() -> str | None:
    """The GPU's name, if there is one and the gpu extra is installed."""
    if not (shutil.which("nvidia-smi") and find_spec("torch") and find_spec("triton")):
        return None
    import torch

    return torch.cuda.get_device_name() if torch.cuda.is_available() else None


def describe_blas() -> dict[str, object]:
    """NumPy's BLAS library, its build, and the most threads that it may use."""
    if np.show_config("dicts")["Build Dependencies"]["blas"]["name"] == "accelerate":
        limit = os.environ.get("VECLIB_MAXIMUM_THREADS")  # threadpoolctl cannot see Accelerate
        return {
            "blas": "Accelerate",
            "blas_build": f"of macOS {platform.mac_ver()[0]}",
            "blas_threads": int(limit) if limit else None,
        }
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    pool: dict[str, str] = max(pools, key=lambda pool: "numpy" in pool["filepath"], default={})
    return {
        "blas": {"openblas": "OpenBLAS", "mkl": "MKL"}.get(pool.get("internal_api", ""), "BLAS"),
        "blas_build": f"{pool.get('version', '?')}, kernel {pool.get('architecture', '?')}",
        "blas_threads": pool.get("num_threads"),
    }


@cache
def environment() -> dict[str, object]:
    """What a timing depends on, besides its parameters."""
    return {
        "processor": machine.processor(),
        "system": f"{platform.system()} {platform.machine()}",
        "cores": machine.cores(),
        "gpu": gpu(),
        "caches": asdict(machine.caches()),
        "vectors": machine.registers().name,
        "tile": [microkernel.panel_height(float), microkernel.TILE_WIDTH],
        **describe_blas(),
        "versions": {"Python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
        "date": f"{datetime.now(UTC):%Y-%m-%d}",
    }


def timed_table(table: pd.DataFrame, *, on_gpu: bool = False) -> str:
    """The table as Markdown, with the machine below it."""
    hardware = "{processor}, {cores} cores, {vectors}; {blas} {blas_build}; {date}."
    if on_gpu:
        libraries = f"PyTorch {version('torch')}, Triton {version('triton')}"
        hardware = f"{{gpu}}; Python {platform.python_version()}, {libraries}; {hardware}"
    cells = table.astype(object).fillna("")
    return f"{style.markdown(cells)}\n\n*{hardware.format_map(environment())}*"


def _save_figure(figure: Figure, file: Path) -> None:
    """With a palette of 256 colours, which makes the pages less than half as large."""
    drawn = BytesIO()
    figure.savefig(drawn, dpi=170, format="png")
    with replacing(file) as draft, PIL.Image.open(drawn) as image:
        image.convert("RGB").quantize(method=PIL.Image.Quantize.MAXCOVERAGE, kmeans=1).save(
            draft, "png"
        )


class Results:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        style.show_whole_tables()  # every notebook starts here

    def save(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        text = table.to_csv(index=False, float_format="%.6g", lineterminator="\n")
        write_text(self.folder / f"{name}.csv", text)
        return table

    def __getitem__(self, name: str) -> pd.DataFrame:
        return pd.read_csv(self.folder / f"{name}.csv")

    def record(self, name: str, **parameters: object) -> None:
        """Keep a notebook's parameters, with the machine and versions, beside its tables."""
        self._write_json(f"{name}.json", {"parameters": parameters, **environment()})

    def recorded(self, name: str) -> dict[str, object]:
        return json.loads(self._read(f"{name}.json"))

    def parameters(self, name: str) -> dict[str, object]:
        return json.loads(self._read(f"{name}.json"))["parameters"]

    def document(self, name: str, table: pd.DataFrame, *, timed: bool = True) -> Markdown:
        """Keep a finished table for the report or the docs, and return it for display.

        With `timed`, a line below the table names this machine.
        """
        text = timed_table(table) if timed else style.markdown(table)
        write_text(self.folder / f"{name}.md", text)
        return Markdown(text)

    def documented(self, name: str) -> str:
        return self._read(f"{name}.md")

    def keep_findings(self, name: str, **findings: object) -> None:
        """Keep the sentences and numbers that the report quotes from a notebook."""
        self._write_json(name + _FINDINGS, findings)

    def findings(self, name: str) -> dict[str, object]:
        return json.loads(self._read(name + _FINDINGS))

    def with_findings(self) -> list[str]:
        """The names of the notebooks that have kept findings here."""
        return [file.name.removesuffix(_FINDINGS) for file in self.folder.glob(f"*{_FINDINGS}")]

    def show(self, name: str, figure: Figure, *, phone_columns: int = 0) -> Image:
        """Save the figure, and return the saved image for a notebook to display.

        With `phone_columns`, also save its panels in that many columns, for a narrow screen.
        """
        file = self.folder / f"{name}.png"
        _save_figure(figure, file)
        if phone_columns:
            style.stack(figure, phone_columns)
            _save_figure(figure, self.folder / f"{name}_phone.png")
        return Image(filename=file, width=760, alt=name.replace("_", " "))

    def _read(self, file: str) -> str:
        return (self.folder / file).read_text(encoding="utf-8")

    def _write_json(self, file: str, content: dict[str, object]) -> None:
        # json does not know NumPy's integers.
        text = json.dumps(content, indent=1, ensure_ascii=False, default=np.generic.item)
        write_text(self.folder / file, text + "\n")
