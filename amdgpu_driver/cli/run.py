"""`amdgpu-driver run`."""

import signal
import subprocess
import sys
from collections.abc import Sequence

import click

from amdgpu_driver.errors import DriverError
from amdgpu_driver.execution.scratch import Scratch
from amdgpu_driver.options import invocation as options
from amdgpu_driver.targets import native

_FORWARDED = (signal.SIGTERM, signal.SIGHUP)


class _Verbatim(click.Command):
    """The words are the compiler's and the program's, so click must leave them, and `--`, alone."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args[:1] in ([], ["-h"], ["--help"]):
            return super().parse_args(ctx, args)
        ctx.params["words"] = tuple(args)
        return []


@click.command("run", cls=_Verbatim, options_metavar="")
@click.argument("words", nargs=-1, required=True, metavar="[FLAG]... FILE [-- ARGUMENT...]")
def command(words: Sequence[str]) -> None:
    """Build a .hip or .mlir program for this machine's GPU, and run it.

    FLAGs go to the compiler, after -O3, and ARGUMENTs to the program. The exit status is the program's.
    """
    end = words.index("--") if "--" in words else len(words)
    flags = [*_defaults(options.parse(words[:end])), *words[:end]]
    with Scratch() as scratch:
        program = f"{scratch}/program"
        status = _run([sys.executable, "-P", "-m", "amdgpu_driver", *flags, "-o", program])
        status = status or _run([program, *words[end + 1 :]])
    sys.exit(status)


def _defaults(invocation: options.Invocation) -> list[str]:
    if not invocation.inputs:
        raise DriverError("run needs a file, as in `amdgpu-driver run saxpy.hip`")
    if not invocation.links or invocation.has("-o", "-shared", "-###") or invocation.is_probe:
        raise DriverError("run builds a program in a temporary folder; leave out -o, -c and their like")
    flags = ["-O3"]
    if invocation.compiles_hip and len(invocation.inputs) == 1:
        flags.append("-cuid=run")  # the default comes from the output's path, which is new each time
    if invocation.targets:
        return flags
    targets = [device.target for device in native.local_devices()]
    if not targets:
        raise DriverError(
            f"run needs {native.wanted_gpu()}, and this machine has none. To build without running, "
            f"use `amdgpu-driver --offload-arch=TARGET {invocation.inputs[0].path}`"
        )
    return [*flags, f"--offload-arch={','.join(targets if invocation.compiles_hip else targets[:1])}"]


def _run(argv: Sequence[str]) -> int:
    """The status as a shell gives it. The terminal's Ctrl-C reaches the child by itself."""
    forwarded = [number for number in _FORWARDED if signal.getsignal(number) != signal.SIG_IGN]  # as by nohup
    early: list[int] = []  # signals that come while the child is being started
    before = {number: signal.signal(number, lambda got, _: early.append(got)) for number in forwarded}
    before[signal.SIGINT] = signal.signal(signal.SIGINT, lambda *_: None)  # SIG_IGN would be inherited
    child = subprocess.Popen(argv)
    for number in forwarded:
        signal.signal(number, lambda got, _: child.send_signal(got))
    for got in early:
        child.send_signal(got)
    status = child.wait()
    for number, handler in before.items():
        signal.signal(number, handler)
    if status < 0 and -status not in (signal.SIGINT, signal.SIGPIPE):
        click.echo(f"amdgpu-driver: ended by signal {-status} ({signal.strsignal(-status)})", err=True)
    return status if status >= 0 else 128 - status
