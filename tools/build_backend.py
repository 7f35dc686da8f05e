"""The hooks of PEP 517, through which pip and uv build cukiln from its sources."""

import os
import platform
import subprocess
from pathlib import Path

import package


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise SystemExit(
            "cukiln is built on x86-64 Linux only. Install this platform's wheel, "
            "which `./dev package` makes there."
        )
    # The installer's isolation would break conda, which is a Python program too.
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    subprocess.run([str(package.ROOT / "dev"), "build"], check=True, env=env)
    executable = package.ROOT / "build/cukiln"
    shared = package.shared_files()
    return package.write_wheel(Path(wheel_directory), "linux-64", executable, shared).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """Of the last commit."""
    path = Path(sdist_directory).resolve() / f"{package.NAME}.tar.gz"
    about = f"--add-virtual-file={package.NAME}/PKG-INFO:{package.metadata().decode()}"
    archive = ["git", "archive", about, f"--prefix={package.NAME}/", f"--output={path}", "HEAD"]
    subprocess.run(archive, check=True, cwd=package.ROOT)
    return path.name
