#!/usr/bin/env python3
"""Compares the KV cache size that `capplan fit` estimates with what vLLM logged at public start-ups.

Usage: kv_accuracy.py CAPPLAN FOLDER
docs/explanation/accuracy-and-speed.md says how to download the start-ups and the model configs into FOLDER.
"""

import csv
import json
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

GIB = 2**30
CONFIG_FOLDER = "aiconfigurator/aic-core/src/aiconfigurator_core/model_configs"

# For each model that was started, the name of a config with the same shape, and the format of its weights where that
# differs from the config's. Start-ups of other models are left out, because the folder has no config for them.
MODELS: dict[str, tuple[str, str | None]] = {
    "meta-llama/Llama-3.1-8B-Instruct": ("meta-llama--Meta-Llama-3.1-8B", None),
    "RedHatAI/Meta-Llama-3.1-8B-Instruct-quantized.w4a16": ("meta-llama--Meta-Llama-3.1-8B", "int4"),
    "RedHatAI/Meta-Llama-3.1-8B-Instruct-quantized.w8a8": ("meta-llama--Meta-Llama-3.1-8B", "int8"),
    "RedHatAI/Llama-3.3-70B-Instruct-fp8-dynamic": ("meta-llama--Meta-Llama-3.1-70B", "fp8"),
    "redhatai/Llama-3.3-70B-Instruct-quantized.w8a8": ("meta-llama--Meta-Llama-3.1-70B", "int8"),
    "meta-llama/Llama-4-Scout-17B-16E-Instruct": ("meta-llama--Llama-4-Scout-17B-16E-Instruct", None),
    "mistralai/Mixtral-8x7B-Instruct-v0.1": ("mistralai--Mixtral-8x7B-v0.1", None),
    "openai/gpt-oss-20b": ("openai--gpt-oss-20b", None),
    "Qwen/Qwen3-8B": ("Qwen--Qwen3-8B", None),
    "Qwen/Qwen3-30B-A3B": ("Qwen--Qwen3-30B-A3B", None),
}


@dataclass(frozen=True)
class Deployment:
    model: str
    gpu: str
    gpus: int
    weight_dtype: str | None
    memory_utilization: str


def read_deployment(row: dict[str, str]) -> Deployment:
    weight_dtype = MODELS[row["model"]][1]
    if row["quantization"] == "fp8":
        weight_dtype = "fp8"
    if row["dtype"] == "torch.float32":
        weight_dtype = "fp32"
    return Deployment(row["model"], row["gpu"], int(row["tp"]), weight_dtype, row["gpu_memory_utilization"])


def read_start_ups(path: Path) -> dict[Deployment, float]:
    """Returns the GiB of KV cache per GPU. Runs that differ only in settings which leave that size alone count once.

    Pipeline-parallel runs are left out, because the logged size is that of one stage.
    """
    rows = csv.DictReader(path.read_text().splitlines())
    usable = [row for row in rows if row["status"] == "ok" and row["model"] in MODELS and row["pp"] == "1"]
    return {read_deployment(row): float(row["kv_cache_memory_gib"]) for row in usable}


def estimate_gib(capplan: str, folder: Path, deployment: Deployment) -> float:
    config = folder / CONFIG_FOLDER / f"{MODELS[deployment.model][0]}_config.json"
    command = [capplan, "fit", str(config), "--gpu", deployment.gpu, "--gpus", str(deployment.gpus), "--format", "json"]
    command += ["--set", f"replica.memory_utilization={deployment.memory_utilization}"]
    if deployment.weight_dtype:
        command += ["--set", f"model.weight_dtype={deployment.weight_dtype}"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(result.stderr)
    return float(json.loads(result.stdout)["pool_bytes_per_gpu"]) / GIB


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    capplan, folder = sys.argv[1], Path(sys.argv[2])
    errors = []
    print("| Model | Weights | GPUs | Logged, GiB | Estimated, GiB | Error |")
    print("|---|---|---|---|---|---|")
    for deployment, logged in read_start_ups(folder / "results_raw.csv").items():
        estimated = estimate_gib(capplan, folder, deployment)
        errors.append(estimated / logged - 1)
        name = f"{deployment.model} | {deployment.weight_dtype or 'as published'} | {deployment.gpus}"
        print(f"| {name} | {logged:.1f} | {estimated:.1f} | {errors[-1]:+.1%} |")
    median = statistics.median(abs(error) for error in errors)
    print(f"\n{len(errors)} deployments: median error {median:.1%}, from {min(errors):+.1%} to {max(errors):+.1%}")


if __name__ == "__main__":
    main()
