"""python -m amdgpu_driver.pipeline.ir_tool ACTION INPUT OUTPUT --name=FILE [OPTION...]"""

import argparse
import os
import sys

from amdgpu_driver.errors import DriverError
from amdgpu_driver.formats import ir_text
from amdgpu_driver.pipeline.ir_tool import fitting, from_mlir, ptx
from amdgpu_driver.pipeline.ir_tool.reading import Source
from amdgpu_driver.targets import selection


def main() -> int:
    parser = argparse.ArgumentParser(prog="ir_tool")
    parser.add_argument("action", choices=("fit", "mlir-kernels", "mlir-host"))
    parser.add_argument("input")
    parser.add_argument("output")
    parser.add_argument("--name", required=True, help="the user's file, for messages")
    parser.add_argument("--converted", action="store_true", help="the input's lines are not that file's")
    parser.add_argument("--target", action="append", default=[])
    parser.add_argument("--wave64", action="store_true")
    parser.add_argument("--code-object-version", type=int, default=0)
    parser.add_argument("--too-new", action="store_true", help="clang is newer than llvmlite, and verifies")
    parser.add_argument("--like", default=os.devnull, help="a module with the data layout that clang uses")
    parser.add_argument("--translate", help="mlir-translate")
    parser.add_argument("--libdevice", help="NVIDIA's device library")
    options = parser.parse_args()
    try:
        with open(0 if options.input == "-" else options.input, "rb") as file:
            source = Source(options.name, os.fsdecode(file.read()), not options.converted)
        result = _act(source, options)
    except DriverError as error:
        sys.stderr.buffer.write(os.fsencode(f"{str(error).rstrip()}\n"))
        return 1
    with open(options.output, "wb") as output:
        output.write(os.fsencode(result))
    return 0


def _act(source: Source, options: argparse.Namespace) -> str:
    if options.action == "mlir-host":
        return from_mlir.host(source, options.translate)
    if options.action == "mlir-kernels":
        source = from_mlir.kernels(source, options.translate, options.target[0])
    if selection.is_nvidia(options.target[0]):
        return ptx.generate(source, options.target[0], options.libdevice)
    with open(options.like, encoding="utf-8") as file:
        data_layout = ir_text.layout(file.read())
    wanted = fitting.Wanted(options.target, options.wave64, options.code_object_version, data_layout)
    return fitting.fit(source, wanted, verify=not options.too_new)


if __name__ == "__main__":
    sys.exit(main())
