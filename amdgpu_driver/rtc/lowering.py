"""Name expressions. Their symbols are read from a listing of IR in which variables hold their addresses."""

import re
from collections.abc import Sequence

from amdgpu_driver.errors import DriverError
from amdgpu_driver.planning import cc1
from amdgpu_driver.planning.jobs import Job, Kind, Plan

_MARK = "__amdgpu_driver_name_"
# A use by host code makes clang emit and export the thing, and adds nothing else to the program.
_MARKS = """
#line {line} "name_expressions"
inline __attribute__((host)) const void *{mark}_use() {{ return (const void *){address}; }}
#ifdef __AMDGPU_DRIVER_LISTING
extern "C" {{ __attribute__((device, used)) const void *{mark} = (const void *){address}; }}
#endif
"""
_NAME = rb'@("[^"\n]+"|[\w.$-]+)'
_MARK_IN_IR = rb"(?m)^@%s(\d+) = [^@\n]*%s" % (_MARK.encode(), _NAME)
_EXPORTED = rb"(?m)^(?:define [^@\n]*_kernel [^@\n]*%s|%s = (?!internal|private))" % (_NAME, _NAME)


def marked(source: str, expressions: Sequence[str]) -> str:
    marks = [
        _MARKS.format(mark=f"{_MARK}{number}", line=number + 1, address=address(expression))
        for number, expression in enumerate(expressions)
    ]
    return "\n".join([source, *marks])


def address(expression: str) -> str:
    return "&" + expression.strip().removeprefix("&")


def jobs(plan: Plan) -> tuple[Job, ...]:
    """For each compile, one that lists its IR. That serves SPIR-V as well as code objects."""
    listings = []
    for job in plan.jobs:
        if job.kind is Kind.COMPILE and job.source:
            output = f"{job.outputs[0]}.names.ll"
            command = cc1.parse(job.argv).without("action", "output", "dependency", "library")
            # A listing with its own command line in it could not be cached.
            command = command._replace(flags=tuple(f for f in command.flags if f.name != "-fembed-bitcode"))
            argv = command.argv(
                "-emit-llvm", "-disable-llvm-passes", "-w", "-D__AMDGPU_DRIVER_LISTING", "-o", output
            )
            listings.append(job._replace(argv=tuple(argv), outputs=(output,)))
    return tuple(listings)


def symbols(listing: bytes) -> dict[int, str]:
    """The symbol of each expression that the runtime can look up, by its place in the list."""
    exported = {kernel or variable for kernel, variable in re.findall(_EXPORTED, listing)}
    marks = re.findall(_MARK_IN_IR, listing)
    return {int(number): _unquoted(name) for number, name in marks if name in exported}


def _unquoted(name: bytes) -> str:
    return re.sub(rb"\\(\w\w)", lambda code: bytes([int(code[1], 16)]), name.strip(b'"')).decode()


def agreed(expressions: Sequence[str], symbols: dict[str, dict[int, str]]) -> dict[str, str]:
    """`symbols` holds those of each target."""
    names = {}
    for number, expression in enumerate(expressions):
        found = {own.get(number) for own in symbols.values()}
        if len(found) > 1:
            raise DriverError(
                f"the name expression {expression!r} names different things on {', '.join(symbols)}; "
                "compile for one target at a time"
            )
        if not (symbol := found.pop()):
            raise DriverError(
                f"the name expression {expression!r} must name a kernel or a __device__ variable"
            )
        names[expression] = symbol
    return names
