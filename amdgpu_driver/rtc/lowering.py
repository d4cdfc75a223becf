"""Name expressions. A variable holds each one's address, which instantiates it and shows its symbol."""

import re
from collections.abc import Sequence

from amdgpu_driver.errors import DriverError
from amdgpu_driver.planning import cc1
from amdgpu_driver.planning.jobs import Job, Kind, Plan

_MARK = "__amdgpu_driver_name_"
_MARK_IN_IR = rb'(?m)^@%s(\d+) = [^@\n]*@(?:"([^"\n]+)"|([\w.$-]+))' % _MARK.encode()


def marked(source: str, expressions: Sequence[str]) -> str:
    marks = [
        f'#line {number + 1} "name_expressions"\nextern "C" {{ __attribute__((device, used)) const void *'
        f"{_MARK}{number} = (const void *)&{expression.strip().removeprefix('&')}; }}\n"
        for number, expression in enumerate(expressions)
    ]
    return "\n\n".join([source, *marks])


def jobs(plan: Plan) -> tuple[Job, ...]:
    """For each compile, one that lists its IR. That serves SPIR-V as well as code objects."""
    listings = []
    for job in plan.jobs:
        if job.kind is Kind.COMPILE and job.source:
            output = f"{job.outputs[0]}.names.ll"
            command = cc1.parse(job.argv).without("action", "output", "dependency", "library")
            argv = command.argv("-emit-llvm", "-disable-llvm-passes", "-w", "-o", output)
            listings.append(Job(Kind.COMPILE, tuple(argv), job.target, (output,)))
    return tuple(listings)


def symbols(listing: bytes) -> dict[int, str]:
    """The symbol of each expression, by its place in the list."""
    return {
        int(number): re.sub(rb"\\(\w\w)", lambda code: bytes([int(code[1], 16)]), quoted or bare).decode()
        for number, quoted, bare in re.findall(_MARK_IN_IR, listing)
    }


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
