"""Whole files as bytes, without pathlib, which takes too long to import."""


def read_file(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def write_file(path: str, data: bytes) -> None:
    """For intermediate files, which nobody sees half written."""
    with open(path, "wb") as file:
        file.write(data)
