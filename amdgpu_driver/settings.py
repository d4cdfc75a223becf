"""Settings: flags, then the environment, then the project's file, then the user's."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from amdgpu_driver import locations
from amdgpu_driver.errors import DriverError

PORTABLE = "portable"


class Settings(NamedTuple):
    toolchain: str | None  # a root, or PORTABLE
    targets: tuple[str, ...]
    cache: bool
    cache_dir: str
    cache_size: int  # bytes
    jobs: int | None
    offline: bool
    conda_mirror: str | None
    debian_mirror: str | None
    shared_cache: str | None  # a folder or an address; show it only through `without_credentials`
    shared_cache_write: bool
    cluster: str | None
    cluster_min_seconds: float
    remote_timeout: float
    origins: Mapping[str, str]  # where each value came from, in words
    ignored: tuple[str, ...]  # project files passed over because a stranger owns them
    consulted: tuple[str, ...]  # every settings path looked at, present or not


# A parser takes the text and the folder that relative paths start from. Its ValueError states the rule.


def _path(text: str, folder: str) -> str:
    if "\0" in text:
        raise ValueError("a path")
    return os.path.abspath(os.path.join(folder, os.path.expanduser(text)))


def _toolchain(text: str, folder: str) -> str:
    return text if text == PORTABLE else _path(text, folder)


def _words(text: str, folder: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").replace(";", " ").split())


def _switch(text: str, folder: str) -> bool:
    word = text.strip().lower()
    if word not in ("1", "true", "yes", "on", "0", "false", "no", "off"):
        raise ValueError("true or false (or 1 or 0)")
    return word in ("1", "true", "yes", "on")


def _count(text: str, folder: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise ValueError("a whole number, 1 or more")
    return int(text)


def _size(text: str, folder: str) -> int:
    number = text.strip().upper().removesuffix("B")
    base = 1024 if number.endswith(("KI", "MI", "GI", "TI")) else 1000
    number = number.removesuffix("I") if base == 1024 else number
    power = "KMGT".index(number[-1]) + 1 if number.endswith(tuple("KMGT")) else 0
    number = (number[:-1] if power else number).strip()
    if not number.replace(".", "", 1).isdecimal() or len(number) > 20 or float(number) * base**power < 1:
        raise ValueError("a size above zero, such as 500M, 5G or 1.5GiB")
    return int(float(number) * base**power)


def _url(text: str, folder: str) -> str:
    if not text.startswith(("https://", "http://", "file:///")):
        raise ValueError("an https://, http:// or file:/// address")
    if "@" in text.split("/")[2]:
        raise ValueError("an address without a login; reach such a mirror through https_proxy")
    return text.rstrip("/")


def _seconds(text: str, folder: str) -> float:
    if not re.fullmatch(r"[0-9]{1,5}(\.[0-9]+)?", number := text.strip().removesuffix("s").strip()):
        raise ValueError("a number of seconds, such as 10 or 0.5")
    return float(number)


def _timeout(text: str, folder: str) -> float:
    if (seconds := _seconds(text, folder)) < 0.1:
        raise ValueError("0.1 seconds or more")
    return seconds


_HOST = r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::[0-9]{1,5})?"
_LOGIN = r"[^/?#@\s\[\]]*@"
_SHARED_CACHE = (
    rf"rediss?://(?:{_LOGIN})?{_HOST}(?:/[0-9]*)?"
    rf"|redis\+unix:(?://(?:{_LOGIN}localhost|localhost)?)?/[^/?#@][^?#@]*(?:\?db=[0-9]+)?"
    r"|s3://[\w.-]+(?:/[\w./=+-]*)?"
)


def _shared_cache(text: str, folder: str) -> str:
    if re.fullmatch(_SHARED_CACHE, address := text.strip()):
        return address
    if re.search(r"^[^/]*[:@]|://", path := re.sub(r"^file:(?://)?(?=/)", "", text)):
        raise ValueError(
            "a folder, s3://BUCKET[/PREFIX] (with credentials in the AWS_ variables), "
            "redis[s]://[[USER:]PASSWORD@]HOST[:PORT][/DB] (with the password percent-encoded) "
            "or redis+unix:PATH[?db=DB]"
        )
    return _path(path, folder)


def _cluster(text: str, folder: str) -> str:
    if not re.fullmatch(rf"(?:tcp|tls)://{_HOST}", address := text.strip().rstrip("/")):
        raise ValueError("a Dask scheduler's address: tls://HOST:PORT or tcp://HOST:PORT")
    return address


def without_credentials(text: str) -> str:
    """An address, even a malformed one, as it may be shown. A path or a plain word stays as it is."""
    if text.startswith("/"):
        return text
    scheme = "".join(re.findall(r"^\s*[\w+]+:/+", text))
    login, at, place = text[len(scheme) :].rpartition("@")
    if re.search("[?|]", login):  # the @ may be part of a query
        return f"{scheme}***"
    # A query, ccache's options after a |, or something else where a port belongs could be a secret.
    secret = r"(?s)([?|](?!db=[0-9]+$)|:(?![0-9]+(?:/|$))(?![^\]]*\])).*"
    return scheme + "***@" * bool(at) + (re.sub(secret, r"\1***", place) if scheme or at else place)


class Key(NamedTuple):
    name: str
    parse: Callable[[str, str], Any]
    default: Callable[[], Any] = lambda: None
    # It decides where the user's credentials and code go, so a checkout must not be able to set it.
    is_users_own: bool = False

    @property
    def variable(self) -> str:
        return f"AMDGPU_DRIVER_{self.name.upper()}"


# One row for each field of Settings that a user can set.
KEYS = (
    Key("toolchain", _toolchain),
    Key("targets", _words, tuple),
    Key("cache", _switch, lambda: True),
    Key("cache_dir", _path, locations.cache_folder),
    Key("cache_size", _size, lambda: 5 * 1000**3),
    Key("jobs", _count),
    Key("offline", _switch, lambda: False),
    Key("conda_mirror", _url),
    Key("debian_mirror", _url),
    Key("shared_cache", _shared_cache, is_users_own=True),
    Key("shared_cache_write", _switch, lambda: False, is_users_own=True),
    Key("cluster", _cluster, is_users_own=True),
    Key("cluster_min_seconds", _seconds, lambda: 1.0),
    Key("remote_timeout", _timeout, lambda: 10.0),
)


class _Entry(NamedTuple):
    name: str
    value: object
    origin: str
    folder: str = ""


def load(overrides: Mapping[str, object] | None = None) -> Settings:
    """The settings in force here. `overrides` holds values from flags; None there means not given."""
    project, ignored, consulted = _find_project_file()
    user = locations.user_settings_file()
    entries = [
        *(_read_file(user) if os.path.isfile(user) else ()),
        *(map(_allowed_in_project, _read_file(project)) if project else ()),
        *(_Entry(key.name, os.environ.get(key.variable), key.variable) for key in KEYS),
        *(_Entry(name, value, "command line") for name, value in (overrides or {}).items()),
    ]
    values = {key.name: key.default() for key in KEYS}
    origins = dict.fromkeys(values, "default")
    for entry in entries:
        key = _key_of(entry)
        if entry.value is not None and entry.value != "":
            values[key.name], origins[key.name] = _parse(key, entry), entry.origin
    return Settings(**values, origins=origins, ignored=ignored, consulted=(*consulted, user))


def _allowed_in_project(entry: _Entry) -> _Entry:
    key = _key_of(entry)
    if not key.is_users_own:
        return entry
    if entry.value and _parse(key, entry) != key.default():
        raise DriverError(
            f"{entry.origin}: a project's file cannot set {key.name}, which decides where your credentials "
            f"and code are sent; set {key.variable}, or move the line to {locations.user_settings_file()}"
        )
    return entry._replace(value=None)  # as `amdgpu-driver config` writes it


def _key_of(entry: _Entry) -> Key:
    for key in KEYS:
        if key.name == entry.name:
            return key
    import difflib

    names = [key.name for key in KEYS]
    near = difflib.get_close_matches(entry.name.lower(), names, n=1)
    cure = f"did you mean '{near[0]}'?" if near else f"the settings are {', '.join(names)}"
    raise DriverError(f"{entry.origin}: unknown setting '{without_credentials(entry.name)}'; {cure}")


def _parse(key: Key, entry: _Entry) -> Any:
    if not isinstance(entry.value, list | tuple):
        text = str(entry.value)
    elif key.parse is _words:
        text = ",".join(map(str, entry.value))
    else:
        raise DriverError(f"{entry.origin}: {key.name} takes one value, not a list")
    try:
        return key.parse(text, entry.folder)
    except ValueError as rule:
        shown = without_credentials(text)
        raise DriverError(f"{entry.origin}: {key.name} is {shown!r}; it must be {rule}") from None


def _find_project_file() -> tuple[str | None, tuple[str, ...], tuple[str, ...]]:
    """The nearest file that can be trusted, the files passed over, and every path looked at."""
    try:
        folder = os.getcwd()
    except FileNotFoundError:
        raise DriverError("the current folder has been deleted; change to one that exists") from None
    ignored: list[str] = []
    consulted: list[str] = []
    while True:
        path = os.path.join(folder, locations.PROJECT_SETTINGS_NAME)
        consulted.append(path)
        if os.path.isfile(path):
            if _is_trusted(path):
                return path, tuple(ignored), tuple(consulted)
            ignored.append(path)
        if folder == os.path.dirname(folder):
            return None, tuple(ignored), tuple(consulted)
        folder = os.path.dirname(folder)


def _is_trusted(path: str) -> bool:
    """A file can name a compiler to run, so one that a stranger left in /tmp must not count.

    The owner of the current folder is trusted: their build is being run already, as in a container
    that mounts a checkout.
    """
    return {os.lstat(path).st_uid, os.stat(path).st_uid} <= {0, os.geteuid(), os.stat(".").st_uid}


def _read_file(path: str) -> Iterator[_Entry]:
    """Nodes, not values, are read: they know their lines, and every source then gives plain text."""
    import yaml

    try:
        with open(path, "rb") as file:
            document = yaml.compose(file, yaml.SafeLoader)
    except OSError as error:
        raise DriverError(f"cannot read the settings in {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise DriverError(f"{path}:{line}: not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, RecursionError):
        raise DriverError(f"{path}: not valid YAML; it must be UTF-8 text, as in 'jobs: 4'") from None
    if document is None or document.tag.endswith(":null"):
        return
    if not isinstance(document, yaml.MappingNode):
        raise DriverError(f"{path}:{document.start_mark.line + 1}: expected lines such as 'jobs: 4'")
    seen = set()
    for name, node in document.value:
        origin = f"{path}:{name.start_mark.line + 1}"
        is_list = isinstance(node, yaml.SequenceNode)
        if not all(
            isinstance(part, yaml.ScalarNode) for part in (name, *(node.value if is_list else [node]))
        ):
            raise DriverError(f"{origin}: settings do not nest; write a word or a list of words")
        if name.value in seen:
            raise DriverError(f"{origin}: '{name.value}' is set twice; keep one")
        seen.add(name.value)
        value = [item.value for item in node.value] if is_list else node.value
        yield _Entry(name.value, None if node.tag.endswith(":null") else value, origin, os.path.dirname(path))
