"""Print the tables of docs/performance.md."""

from __future__ import annotations

import argparse
import json
import math
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
import peers
import workloads
from workloads import Workload

PLAIN_EM = ["--restarts=1", "--accelerate=false", "--tolerance=0"]


@dataclass
class Job:
    """A workload on disk, and the program to time on it."""

    binary: str
    work: Workload
    spec: Path
    repeats: int

    def run(self, command: str, *flags: str, kernels: str = "") -> bytes:
        environment = os.environ | ({"HMMRUN_KERNELS": kernels} if kernels else {})
        arguments = [self.binary, command, str(self.spec), *flags]
        return subprocess.run(arguments, cwd=self.spec.parent, env=environment, check=True, stdout=subprocess.PIPE).stdout

    def report(self, command: str, *flags: str, kernels: str = "") -> dict[str, Any]:
        reports = [json.loads(self.run(command, "--json", *flags, kernels=kernels)) for _ in range(self.repeats)]
        return dict(min(reports, key=lambda report: report["seconds"]["compute"]))

    def compute(self, command: str, *flags: str, kernels: str = "") -> float:
        return float(self.report(command, *flags, kernels=kernels)["seconds"]["compute"])

    def whole(self, command: str, *flags: str) -> float:
        return peers.fastest(lambda: self.run(command, "--out", os.devnull, *flags), self.repeats)

    def iteration(self, *flags: str, kernels: str = "") -> float:
        short = self.compute("fit", *PLAIN_EM, "--max-iterations=2", *flags, kernels=kernels)
        more = 30 if short < 0.15 else 5
        return (self.compute("fit", *PLAIN_EM, f"--max-iterations={2 + more}", *flags, kernels=kernels) - short) / more

    def sample_flags(self) -> list[str]:
        length = self.work.rows // (1 if "terminal" in self.work.latents.get("z", {}) else self.work.sequences)
        return [f"--length={length}", f"--sequences={self.work.sequences}", *self.input_flags()]

    def input_flags(self) -> list[str]:
        return ["--inputs=inputs.csv"] if "inputs" in self.work.latents.get("z", {}) else []

    def draw(self) -> None:
        """Sample the data, and round it as measurements are rounded."""
        rng, folder = np.random.default_rng(1), self.spec.parent
        if self.input_flags():
            inputs = {"s": rng.choice(["a", "b"], self.work.rows), "u": rng.normal(size=self.work.rows).round(3)}
            pd.DataFrame(inputs).to_csv(folder / "inputs.csv", index=False)
        self.run("sample", *self.sample_flags(), "--out=drawn.csv")
        table = pd.read_csv(folder / "drawn.csv")
        table = table[[name for name in table if name in {"id", "s", "u", "label", *self.work.columns}]]
        for name in self.work.columns if self.work.gaps else []:
            table[name] = table[name].mask(rng.random(len(table)) < self.work.gaps)
        table.to_csv(folder / "data.csv", index=False, float_format="%.7g")


def prepare(args: argparse.Namespace, works: Iterable[Workload]) -> Iterator[Job]:
    for work in works:
        if args.only in work.name:
            with tempfile.TemporaryDirectory() as folder:
                job = Job(args.binary, work, work.write(Path(folder)), args.repeats)
                job.draw()
                yield job


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row("---", *["---:"] * (len(cells) - 1))


def ms(seconds: float) -> str:
    return f"{seconds * 1e3:.{1 if seconds < 0.1 else 0}f}"


def compare_with_peers(args: argparse.Namespace) -> None:
    heading("workload", "rows", "peer's iteration", "iteration", "score", "decode", "iteration, AVX2", "iteration, plugin")
    ratios = []
    for job in prepare(args, workloads.beside_peers()):
        theirs, expected = peers.measure(job.work, job.spec.with_name("data.csv"), args.repeats)
        found = job.report("score")["models"][0]["log_likelihood"]
        if not math.isclose(found, expected, rel_tol=1e-8):
            raise SystemExit(f"{job.work.name}: the log-likelihood is {found}, but the peer's is {expected}")
        pairs = [
            (job.iteration(), theirs["iteration"]),
            (job.compute("score"), theirs["score"]),
            (job.compute("decode", "--out=path.csv"), theirs["decode"]),
            (job.iteration(kernels="avx2"), theirs["iteration"]),
            (job.iteration("--isolate"), theirs["iteration"]),
        ]
        ratios.append([peer / ours for ours, peer in pairs])
        cells = [f"{ms(ours)} ({peer / ours:.0f}×)" for ours, peer in pairs]
        row(job.work.name, f"{job.work.rows:,}", ms(theirs["iteration"]), *cells)
    row("geometric mean", "", "", *[f"{geometric_mean(column):.0f}×" for column in zip(*ratios, strict=True)])


def time_kinds(args: argparse.Namespace) -> None:
    heading("model", "iteration", "`score`", "`decode`", "`filter`", "`forecast`", "`sample`")
    for job in prepare(args, workloads.kinds()):
        seconds = [job.iteration(), job.whole("score"), job.whole("decode"), job.whole("filter")]
        seconds += [job.whole("forecast", "--steps=10", *job.input_flags()), job.whole("sample", *job.sample_flags())]
        row(job.work.name, *map(ms, seconds))


def main() -> None:
    tables = {"peers": compare_with_peers, "kinds": time_kinds}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=os.path.abspath)
    parser.add_argument("--table", choices=tables, help="print only this table")
    parser.add_argument("--only", default="", help="time only the workloads whose names hold this text")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    for name in [args.table] if args.table else tables:
        tables[name](args)


if __name__ == "__main__":
    main()
