"""A second `run --on ssh://` after a one-kernel edit, beside scp of the bundle and a run by hand.

Needs root: it starts an sshd on a private network, whose speed it can limit.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.timing import CUKILN, install_toolkit

TARGET = 2.0
CMAKE = """cmake_minimum_required(VERSION 4.4)
project(kernels CXX CUDA)
find_package(CUDAToolkit REQUIRED)
add_executable(kernels kernel.cu)
target_link_libraries(kernels -Wl,--no-as-needed {libraries})
enable_testing()
add_test(NAME kernels COMMAND kernels)
"""
CONFIG = """[build.kernels]
kind = "cmake"
archs = "90"
[test.unit]
build = "kernels"
gpu = false
"""
SERVER = """ip link set lo up mtu 1500; mkdir -p /run/sshd bin
for key in host id; do ssh-keygen -q -t ed25519 -N '' -f $key; done
printf '%s\\n' 'ListenAddress 127.0.0.1:2222' "HostKey $PWD/host" "AuthorizedKeysFile $PWD/id.pub" \
  'PidFile none' 'StrictModes no' 'UsePAM no' 'AuthenticationMethods publickey' \
  'Subsystem sftp internal-sftp' "SetEnv CUKILN_HOME=$PWD/far HOME=$PWD/far" > sshd_config
echo "[127.0.0.1]:2222 $(cat host.pub)" > known_hosts
printf '%s\\n' 'HostName 127.0.0.1' 'Port 2222' "IdentityFile $PWD/id" 'IdentityAgent none' \
  "UserKnownHostsFile $PWD/known_hosts" 'BatchMode yes' > ssh_config
for tool in ssh scp; do
  echo "exec /usr/bin/$tool -F $PWD/ssh_config \\"\\$@\\"" | sed '1i #!/bin/sh' > bin/$tool
done
chmod +x bin/*
"""


def measure(root: Path, runs: int) -> dict[str, float]:
    project = root / "project"
    by_hand = (
        f"scp .cukiln/bundles/*.tar.zst box:{root}/far/bundle.tar.zst && "
        f"ssh box 'cd {root}/far && {CUKILN} test bundle.tar.zst'"
    )
    commands = {
        "cukiln": f"{CUKILN} run --on ssh://box",
        "build": f"{CUKILN} build",
        "by hand": by_hand,
    }
    times: dict[str, list[float]] = {name: [] for name in commands}
    for run in range(runs + 1):
        for name, command in commands.items():
            if name != "by hand":
                kernel = f"__global__ void scale(float* x) {{ *x *= {time.time_ns() % 9973}; }}"
                (project / "kernel.cu").write_text(kernel + "\nint main() {}\n")
            start = time.perf_counter()
            subprocess.run(command, shell=True, cwd=project, check=True, capture_output=True)
            if run > 0:
                times[name].append(time.perf_counter() - start)
    return {name: statistics.median(taken) for name, taken in times.items()}


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--library", action="append", default=[], help="such as curand or cublas")
    parser.add_argument("--mbit", type=int, help="the link's speed; by default, unlimited")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--toolkit", type=Path, help="by default, CUDA 12.8 is installed")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args(argv)
    toolkit = options.toolkit or install_toolkit("12.8", *options.library)
    if not options.inside:
        again = [sys.executable, "-m", "bench", "ssh", *argv, "--inside", f"--toolkit={toolkit}"]
        return subprocess.run(["unshare", "-n", *again], check=False).returncode
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for folder in ("project", "far"):
            (root / folder).mkdir()
        libraries = " ".join(f"CUDA::{name}" for name in options.library)
        (root / "project/CMakeLists.txt").write_text(CMAKE.format(libraries=libraries))
        (root / "project/cukiln.toml").write_text(CONFIG)
        os.environ["PATH"] = f"{root}/bin:{toolkit}/bin:/usr/sbin:{os.environ['PATH']}"
        os.environ["CUKILN_HOME"] = str(root / "home")
        subprocess.run(["bash", "-ec", SERVER], cwd=root, check=True)
        if options.mbit:
            limit = f"tc qdisc add dev lo root tbf rate {options.mbit}mbit burst 256kb latency 50ms"
            subprocess.run(limit.split(), check=True)
        with subprocess.Popen(["/usr/sbin/sshd", "-D", "-f", root / "sshd_config"]) as server:
            try:
                time.sleep(0.5)
                seconds = measure(root, options.runs)
            finally:
                server.terminate()
        size = (root / "far/bundle.tar.zst").stat().st_size / 2**20
    ratio = (seconds["build"] + seconds["by hand"]) / seconds["cukiln"]
    print(f"bundle {size:.1f} MiB; run --on ssh {seconds['cukiln']:.2f} s")
    print(f"build {seconds['build']:.2f} s, then scp and test {seconds['by hand']:.2f} s")
    beyond = seconds["cukiln"] - seconds["build"]
    print(f"beyond the build: {beyond:.2f} s against {seconds['by hand']:.2f} s")
    print(f"{ratio:.2f}x from edit to verdict; the target is {TARGET}x")
    return 0 if ratio >= TARGET else 1
