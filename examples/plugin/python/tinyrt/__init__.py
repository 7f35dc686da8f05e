"""A runtime whose operators come from plugins."""

import ctypes

_plugins: dict[str, ctypes.CDLL] = {}


def register_plugin(path: str) -> str:
    """Loads a provider, and returns its name."""
    plugin = ctypes.CDLL(path)
    plugin.tinyrt_provider_name.restype = ctypes.c_char_p
    name = plugin.tinyrt_provider_name().decode()
    _plugins[name] = plugin
    return name


def relu(values: list[float], provider: str = "cpu") -> list[float]:
    if provider == "cpu":
        return [max(value, 0.0) for value in values]
    buffer = (ctypes.c_float * len(values))(*values)
    if status := _plugins[provider].tinyrt_relu(buffer, len(values)):
        raise RuntimeError(f"the {provider} provider failed with status {status}")
    return list(buffer)
