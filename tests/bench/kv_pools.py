"""Fits the overhead's constants in src/model/overhead.cpp to a table of vLLM start-ups that you have collected.

It then scores each source of start-ups with constants that are fitted to the other sources.

Usage: kv_pools.py CAPPLAN FOLDER_OF_CONFIGS START_UPS.csv...
Each row is a start-up, with the columns model_config_file, gpu, gpu_count, pipeline_parallel, gpu_memory_utilization,
kv_dtype, weight_quantization, kv_gib_per_gpu or kv_tokens, and source. The source is the address of a repository or of
an issue, such as github.com/OWNER/NAME.
"""

import csv
import json
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

GIB = 2**30
TERMS = ["base", "vocabulary", "across GPUs", "large model with experts"]
DTYPES = {"none": "bf16", "gptq": "int4", "nvfp4": "int4", "int4-experts": "int4"}


@dataclass
class StartUp:
    name: str
    source: str
    room: float  # the GiB that the engine may use, less the weights
    pool: float  # the GiB of KV cache that the engine logged
    terms: list[float]
    shipped: float  # the GiB of KV cache that capplan estimates


def fit_of(capplan: str, config: Path, row: dict[str, str], *more: str) -> dict:
    settings = [
        f"replica.pipeline_parallel={row['pipeline_parallel']}",
        f"replica.memory_utilization={row['gpu_memory_utilization']}",
        f"model.kv_dtype={row['kv_dtype']}",
        f"model.weight_dtype={DTYPES.get(row['weight_quantization'], row['weight_quantization'])}",
        *more,
    ]
    command = [capplan, "fit", str(config), "--gpu", row["gpu"], "--gpus", row["gpu_count"], "--format", "json"]
    command += [word for setting in settings for word in ("--set", setting)]
    return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)


def start_up(capplan: str, folder: Path, row: dict[str, str]) -> StartUp:
    # Kimi-K2 with int4 experts is stored as K2.5 is, and not as the fp8 config of K2 says.
    config = folder / ("kimi-k2.5.json" if row["weight_quantization"] == "int4-experts" else row["model_config_file"])
    bare = fit_of(capplan, config, row, "replica.overhead=0GiB")
    shipped = fit_of(capplan, config, row)
    room = bare["pool_bytes_per_gpu"] / GIB
    each = room / bare["pool_tokens"]
    pool = float(row["kv_gib_per_gpu"]) if row["kv_gib_per_gpu"] else float(row["kv_tokens"]) * each
    text = json.loads(config.read_text())
    text = text.get("text_config", text)
    is_large_gpu = (bare["pool_bytes_per_gpu"] + bare["weight_bytes_per_gpu"]) / GIB > 55
    is_split = int(row["gpu_count"]) > int(row["pipeline_parallel"])
    is_large_moe = bare["parameters"] > 200e9 and any("experts" in key and text[key] for key in text)
    terms = [1, is_large_gpu * text.get("vocab_size", 262208) / 1e5, is_split, is_large_moe]
    parts = row["source"].split("/")
    source = "/".join(parts[:5] if "issues" in parts else parts[:3])
    estimate = shipped["pool_bytes_per_gpu"] / GIB
    return StartUp(f"{config.stem} on {row['gpu_count']} {row['gpu']}", source, room, pool, terms, estimate)


def overhead(constants: list[float], run: StartUp) -> float:
    return sum(constant * term for constant, term in zip(constants, run.terms, strict=True))


def fitted(runs: list[StartUp]) -> list[float]:
    """Returns the constants with the least absolute error in GiB. A source weighs as the square root of its runs."""
    weights = [sum(other.source == run.source for other in runs) ** -0.5 for run in runs]

    def loss(constants: list[float]) -> float:
        return sum(
            w * abs(run.room - run.pool - overhead(constants, run)) for w, run in zip(weights, runs, strict=True)
        )

    best = [1.0] * len(TERMS)
    for step in (1, 0.5, 0.25, 0.1, 0.05):
        while True:
            moves = [(i, a, j, b) for i in range(len(best)) for j in range(i + 1) for a in (-1, 1) for b in (-1, 0, 1)]
            near = [
                [max(0, c + step * (a * (k == i) + b * (k == j))) for k, c in enumerate(best)] for i, a, j, b in moves
            ]
            better = min(near, key=loss)
            if loss(better) >= loss(best) - 1e-9:
                break
            best = better
    return best


def holds(run: StartUp, estimate: float) -> bool:
    """Returns whether the logged size is within the range that capplan would give around this estimate."""
    below, above = (4.5, 7.5) if run.terms[3] else (4.5, 4.5) if run.terms[1] else (2, 2)
    return estimate - above <= run.pool <= estimate + below


def summary(errors: list[float]) -> str:
    sizes = [abs(error) for error in errors]
    return (
        f"median {statistics.median(sizes):.1%}, mean {statistics.mean(sizes):.1%}, worst {max(errors, key=abs):+.0%}"
    )


def main() -> None:
    capplan, folder, *tables = sys.argv[1:]
    rows = [row for table in tables for row in csv.DictReader(Path(table).read_text().splitlines())]
    runs = [start_up(capplan, Path(folder), row) for row in rows]
    sources = sorted({run.source for run in runs})
    print(f"{len(runs)} start-ups from {len(sources)} sources")
    print("constants:", dict(zip(TERMS, (round(constant, 2) for constant in fitted(runs)), strict=True)))

    left_out = []
    for source in sources:
        constants = fitted([run for run in runs if run.source != source])
        left_out += [(run, max(0, run.room - overhead(constants, run))) for run in runs if run.source == source]
    for run, pool in left_out:
        print(f"{run.name:42} {run.pool:6.1f} GiB {pool - run.pool:+5.1f} {pool / run.pool - 1:+7.1%}  {run.source}")
    print("each source left out:", summary([pool / run.pool - 1 for run, pool in left_out]))
    print("  pools of 10 GiB or more:", summary([pool / run.pool - 1 for run, pool in left_out if run.pool >= 10]))
    print(f"  the range held in {sum(holds(run, pool) for run, pool in left_out)} of {len(runs)}")
    print("capplan, on what it was fitted to:", summary([run.shipped / run.pool - 1 for run in runs]))


if __name__ == "__main__":
    main()
