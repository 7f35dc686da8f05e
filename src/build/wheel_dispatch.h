// The `__init__.py` of a merged package.
#pragma once
#include <string_view>

namespace cukiln::build {

/// Has @MAJORS@ where the majors go, newest first.
inline constexpr std::string_view kDispatchScript =
    R"python("""Stands in for the build of this package that fits the installed CUDA."""


def _cuda_major(majors):
    import ctypes
    import os
    import sys

    if os.environ.get("CUKILN_CUDA_MAJOR"):
        return int(os.environ["CUKILN_CUDA_MAJOR"]), "CUKILN_CUDA_MAJOR"

    if not "cuda.bindings.".startswith(__name__ + "."):
        try:
            from cuda.bindings import __version__ as version
        except ImportError as error:
            if error.name not in ("cuda", "cuda.bindings"):
                raise
        else:
            return int(version.split(".")[0]), "cuda.bindings"

    windows = sys.platform == "win32"

    def runtime(major):
        return f"cudart64_{major}.dll" if windows else f"libcudart.so.{major}"

    def load(name, mode=ctypes.DEFAULT_MODE):
        try:
            return ctypes.CDLL(name, mode)
        except OSError:
            return None

    for major in majors:
        if not windows and load(runtime(major), os.RTLD_NOLOAD):
            return major, "the runtime in this process"

    # NVIDIA's wheels, then the folders that the user chose. Loading the runtime here lets the
    # package's extensions find it.
    library = "bin" if windows else "lib"
    folders = [
        os.path.join(entry, "nvidia", name, library)
        for entry in sys.path
        for name in ["cuda_runtime", *(f"cu{major}" for major in majors)]
    ]
    folders += os.environ.get("PATH" if windows else "LD_LIBRARY_PATH", "").split(os.pathsep)
    for name in ("CUDA_HOME", "CUDA_PATH"):
        if os.environ.get(name):
            folders += [os.path.join(os.environ[name], sub) for sub in (library, "lib64")]
    for folder in [*filter(os.path.isdir, folders), ""]:
        for major in majors:
            if load(os.path.join(folder, runtime(major))):
                return major, "the CUDA runtime"

    # A build that links the runtime statically needs only the driver.
    driver, version = load("nvcuda.dll" if windows else "libcuda.so.1"), ctypes.c_int()
    if driver and driver.cuDriverGetVersion(ctypes.byref(version)) == 0:
        limit = version.value // 1000
        return next((major for major in majors if major <= limit), limit), "the driver"
    raise ImportError(
        f"{__name__} found no CUDA bindings, runtime or driver; "
        f"install one, or set CUKILN_CUDA_MAJOR to one of {sorted(majors)}",
        name=__name__,
    )


def _become_build(majors):
    import importlib.util
    import os
    import sys

    major, source = _cuda_major(majors)
    if major not in majors:
        raise ImportError(
            f"{__name__} is built for CUDA {sorted(majors)}, but {source} is of CUDA {major}",
            name=__name__,
        )
    # The build takes this module's name, so its own imports work whether absolute or relative.
    folders = [os.path.join(__path__[0], f"cu{major}"), __path__[0]]
    spec = importlib.util.spec_from_file_location(
        __name__, os.path.join(folders[0], "__init__.py"), submodule_search_locations=folders
    )
    sys.modules[__name__] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[__name__])


_become_build([@MAJORS@])
)python";

}  // namespace cukiln::build
