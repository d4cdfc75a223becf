"""IR text in, SPIR-V out, for a clang without that back end. A program, as LLVM aborts on a fatal error."""

import sys

import llvmlite.binding as llvm


def main() -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    module = llvm.parse_assembly(sys.stdin.buffer.read().decode(errors="replace"))
    machine = llvm.Target.from_triple(sys.argv[1]).create_target_machine(opt=0, codemodel="default")
    sys.stdout.buffer.write(machine.emit_object(module))


if __name__ == "__main__":
    main()
