"""The user's folders, by the XDG rules. A cache hit needs them, so only `os` is imported."""

import os

PROJECT_SETTINGS_NAME = "amdgpu-driver.yaml"


def _user_folder(variable: str, default: str) -> str:
    base = os.environ.get(variable, "")
    if not os.path.isabs(base):
        home = os.path.expanduser("~")
        # With no home at all, as in some containers, nothing must be made in the current folder.
        base = os.path.join(home if os.path.isabs(home) else "/nonexistent", default)
    return os.path.join(base, "amdgpu-driver")


def cache_folder() -> str:
    """The cache's place when no settings file moves it."""
    named = os.environ.get("AMDGPU_DRIVER_CACHE_DIR")
    return os.path.abspath(os.path.expanduser(named)) if named else _user_folder("XDG_CACHE_HOME", ".cache")


def data_folder() -> str:
    """Holds the portable toolchain, out of reach of cache eviction."""
    return _user_folder("XDG_DATA_HOME", ".local/share")


def user_settings_file() -> str:
    return os.path.join(_user_folder("XDG_CONFIG_HOME", ".config"), "config.yaml")


def cache_is_disabled_by_environment() -> bool:
    return os.environ.get("AMDGPU_DRIVER_CACHE", "").strip().lower() in ("0", "false", "no", "off")
