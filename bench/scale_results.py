"""A large matrix, with made-up results for its real plan."""

import json
import random
import subprocess
from pathlib import Path
from typing import Any

from bench.timing import CUKILN

CONFIG = """
[matrix]
cuda = ["12.0", "12.4", "12.8", "13.0", "13.2"]
platform = ["linux-64", "linux-aarch64"]
axes.part = {parts}
[check.lint]
run = "true"
[build.core]
kind = "cmake"
[build.plugin]
kind = "cmake"
needs = "core"
[test.unit]
build = "plugin"
modes = ["plain", "memcheck", "cupti"]
"""
JOBS_PER_PART = 50


def made_up_case(number: int, dice: random.Random) -> dict[str, Any]:
    """With every field, as cukiln writes it."""
    failed = dice.random() < 0.001
    name = f"kernels/Reduce{number // 20}.SumsRows<float, {number % 20}>"
    return {
        "name": name,
        "status": "failed" if failed else "passed",
        "seconds": dice.expovariate(20),
        "output": "reduce_test.cu:88: expected 4096, got 4095\n" * 20 if failed else "",
        "message": "it exited with 1" if failed else "",
        "reproduce": f"cukiln test kernels.tar.zst --only '{name}'" if failed else "",
        "attempts": 1,
        "forgiven": "",
        "findings": [],
        "kernels": [],
    } | dict.fromkeys(["flaky", "order_dependent", "reused"], False)


def write_results(project: Path, jobs: int, tests: int) -> None:
    parts = [f"p{number}" for number in range(max(jobs // JOBS_PER_PART, 1))]
    (project / "cukiln.toml").write_text(CONFIG.format(parts=json.dumps(parts)))
    subprocess.run([CUKILN, "run", "lint"], cwd=project, check=True, capture_output=True)
    folder = project / ".cukiln" / "results"
    real = json.loads((folder / "check-lint.json").read_text())
    plan = json.loads(subprocess.check_output([CUKILN, "plan", "--json"], cwd=project))["jobs"]
    share = -(-tests // sum(job["kind"] == "test" for job in plan))
    dice = random.Random(1)
    for job in plan:
        cases = [made_up_case(n, dice) for n in range(share)] if job["kind"] == "test" else []
        status = "failed" if any(case["status"] == "failed" for case in cases) else "passed"
        result = real | {"id": job["id"], "kind": job["kind"], "status": status, "cases": cases}
        (folder / f"{job['id']}.json").write_text(json.dumps(result, indent=2))
