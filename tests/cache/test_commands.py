"""One thing about the command, its environment or its toolchain changes between two compiles."""

import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest
from caching import Project, driver_after, passes, source, value
from compiling import DRIVER, driver, run

from amdgpu_driver.reuse import bitcode_assembly

DEFAULT = "#ifndef VALUE\n#define VALUE 1\n#endif"
CALLS_LIBRARY = """
extern "C" __device__ int from_library();
__global__ void calls(int *out) { *out = from_library(); }
"""


@pytest.fixture
def project(tmp_path, toolchain, known_tools):
    return Project(tmp_path / "project", toolchain).write({"k.hip": source(DEFAULT)})


@pytest.fixture
def llvm(project, tmp_path):
    """A copy of the compiler that a test may alter, with the driver launched in front of it."""
    real = Path(project.toolchain.clang).resolve().parent.parent
    copy = tmp_path / "llvm"
    shutil.copytree(real / "bin", copy / "bin", symlinks=True)
    (copy / "lib").mkdir()
    for entry in (real / "lib").iterdir():
        (copy / "lib" / entry.name).symlink_to(entry)
    project.toolchain = project.toolchain._replace(clang=str(copy / "bin/clang++"))
    project.program = [DRIVER, project.toolchain.clang]
    yield copy
    shutil.rmtree(copy)


def rewrite(path, old, new):
    data = path.read_bytes()
    path.unlink()
    path.write_bytes(data.replace(old, new))
    path.chmod(0o755)


def write_library(project, name, number):
    text = f'target triple = "amdgcn-amd-amdhsa"\ndefine i32 @from_library() {{ ret i32 {number} }}\n'
    (project / name).parent.mkdir(exist_ok=True)
    flags = ["-cc1", "-triple", "amdgcn-amd-amdhsa", "-emit-llvm-bc", "-x", "ir", "-", "-o", project / name]
    run(project.toolchain.clang, *flags, input=text)


@pytest.fixture
def library(project):
    project.flags.remove("-nogpulib")
    project.flags += [
        "--hip-device-lib=l.bc",
        "--rocm-device-lib-path=first",
        "--rocm-device-lib-path=second",
    ]
    write_library(project.write({"k.hip": source(value(1) + CALLS_LIBRARY)}), "second/l.bc", 1)


def test_a_device_library_changes(project, library):
    project.assert_notices(lambda: write_library(project, "second/l.bc", 2), "l.bc has changed", ["device"])


def test_a_device_library_is_shadowed(project, library):
    project.assert_notices(
        lambda: write_library(project, "first/l.bc", 2), "first/l.bc was added", ["device"]
    )


def test_a_rocm_device_library_changes_under_the_same_ir(project):
    shutil.copytree(project.toolchain.device_libraries, project / "bitcode")
    project.flags.remove("-nogpulib")
    project.flags += ["--rocm-device-lib-path=bitcode"]
    write_library(project.write({"k.hip": source(value(1) + CALLS_LIBRARY)}), "bitcode/ocml.bc", 1)
    project.assert_notices(
        lambda: write_library(project, "bitcode/ocml.bc", 2), "ocml.bc has changed", ["device"]
    )


def test_lld_changes_behind_the_same_clang(project, llvm):
    lld = (llvm / "bin/lld").resolve()
    project.assert_notices(lambda: rewrite(lld, b"Linker: ", b"Linked: "), "lld has changed", ["device"])


def test_libllvm_changes_behind_the_same_clang(project, llvm):
    library = llvm / f"lib/libLLVM.so.{project.toolchain.clang_major}.1"
    project.assert_notices(
        lambda: rewrite(library, b".max_flat_workgroup_size", b".max_flat_workgroup_siZe"), " has changed"
    )


def test_a_configuration_file_appears_beside_clang(project, llvm):
    project.assert_notices(lambda: (llvm / "bin/clang++.cfg").write_text("-DVALUE=2"), "VALUE=2 was added")


def test_a_named_configuration_file_changes(project):
    project.write({"my.cfg": "-DVALUE=1"}).flags += ["--config=./my.cfg"]
    project.build()
    project.write({"my.cfg": "-DVALUE=2"})
    project.assert_fresh(project.build())


def test_a_compiler_script_reads_a_variable_of_its_own(project, tmp_path):
    script = tmp_path / "site-clang++"
    script.write_text(f'#!/bin/sh\nexec "{project.toolchain.clang}" $SITE_FLAGS "$@"\n')
    script.chmod(0o755)
    project.toolchain, project.program = project.toolchain._replace(clang=str(script)), [DRIVER, script]
    project.build()
    project.env["SITE_FLAGS"] = "-DVALUE=2"
    project.assert_fresh(project.build())


def test_a_newer_gcc_is_installed(project):
    def install(version):
        objects = f"gcc/lib/gcc/{os.uname().machine}-linux-gnu/{version}/crtbegin.o"
        project.write({objects: "", f"gcc/include/c++/{version}/v.h": value(version)})

    install(12)
    project.write({"k.hip": source("#include <v.h>")}).flags += [f"--gcc-toolchain={project / 'gcc'}"]
    project.assert_notices(lambda: install(13), "c++/13 was added")


@pytest.mark.parametrize(
    ("name", "setting"),
    [("CPATH", "other"), ("CPLUS_INCLUDE_PATH", "other"), ("CCC_OVERRIDE_OPTIONS", "#+-Iother")],
)
def test_a_variable_of_clangs(project, name, setting):
    project.write({"k.hip": source("#include <v.h>"), "last/v.h": value(1), "other/v.h": value(2)})
    project.flags += ["-idirafter", "last"]
    project.assert_notices(lambda: project.env.update({name: setting}), "other was added")


def test_the_bundle_format_variable(project):
    project.flags += ["--offload-compress"]
    project.env["COMPRESSED_BUNDLE_FORMAT_VERSION"] = "2"
    assert b"CCOB\2\0" in project.build_until_cached().object
    project.env["COMPRESSED_BUNDLE_FORMAT_VERSION"] = "3"
    after = project.build()
    assert b"CCOB\3\0" in after.object
    assert passes(after) == {"device pass hits": 1, "host pass hits": 1}
    project.assert_fresh(after)


def test_hipccs_variables(project, tmp_path):
    driver("toolchain", "shims", tmp_path / "rocm")
    project.program = [tmp_path / "rocm/bin/hipcc"]
    project.build_until_cached()
    project.env["HIPCC_COMPILE_FLAGS_APPEND"] = "-DVALUE=2"
    after = project.build()
    assert passes(after) == {"device pass misses": 1, "host pass misses": 1}
    project.flags += ["-DVALUE=2"]
    project.assert_fresh(after)


def test_a_response_file_changes(project):
    project.write({"outer.rsp": "@inner.rsp", "inner.rsp": "-DVALUE=1"}).flags += ["@outer.rsp"]
    project.assert_notices(lambda: project.write({"inner.rsp": "-DVALUE=2"}), "VALUE=2 was added")


def test_a_settings_file_appears_above(project, tmp_path):
    project.flags.remove("--offload-arch=gfx90a")
    project.build_until_cached()
    (tmp_path / "amdgpu-driver.yaml").write_text("targets: gfx1100")
    after = project.build()
    project.flags += ["--offload-arch=gfx1100"]
    project.assert_fresh(after)


def test_native_means_another_gpu(project):
    def build_on(version):
        project.write({"kfd/nodes/1/properties": f"gfx_target_version {version}\n"})
        machine = "from amdgpu_driver.targets import native\nnative.local_targets.__defaults__ = ('kfd',)"
        return project.build("--offload-arch=native", program=driver_after(machine))

    project.flags.remove("--offload-arch=gfx90a")
    build_on(90010)
    assert passes(build_on(90010)) == {"device pass hits": 1, "host pass hits": 1}
    after = build_on(110000)
    assert passes(after) == {"device pass misses": 1, "host pass hits": 1}
    project.flags += ["--offload-arch=gfx1100"]
    project.assert_fresh(after)


@pytest.mark.parametrize(
    "flags", [["-mtune=native"], ["-Xarch_host", "-mtune=native", "-Xarch_device", "-DX"]]
)
def test_a_native_processor_is_asked_for_each_time(project, flags):
    project.flags += flags
    project.build()
    again = project.build()
    assert again.counted == {"command misses": 1, "device pass hits": 1, "host pass hits": 1}
    project.assert_fresh(again)


def test_a_sanitizer_list_changes(project):
    project.write(
        {"k.hip": source(value(1) + "int add(int a, int b) { return a + b; }"), "list": "fun:other"}
    )
    project.flags += ["--cuda-host-only", "-fsanitize=undefined", "-fsanitize-ignorelist=list"]
    before, after = project.build(), project.write({"list": "fun:*add*"}).build()
    assert after.object != before.object
    project.assert_fresh(after)


def test_profile_data_changes(project):
    project.write({"k.hip": source(value(1)), "profile": "other:1:1\n 1: 1\n"})
    project.flags += ["-fprofile-sample-use=profile", "-ffunction-sections", "-gline-tables-only", "-w"]
    project.build()
    project.write({"profile": "_Z7on_hostv:90000:90000\n 0: 90000\n"})
    project.assert_fresh(project.build())
    assert "no shortcut is known to be exact with -fprofile-sample-use" in project.build("--explain").stderr


def test_the_users_own_precompiled_header_appears(project):
    """clang takes NAME.pch in place of a forced header, whatever it holds."""
    project.write({"v.h": value(1)}).flags += ["-include", "v.h"]
    project.build_until_cached()
    project.write({"v.h.pch": "not a precompiled header"})
    failed = project.build(check=False)
    assert failed.returncode == 1
    project.assert_fresh(failed)


@pytest.mark.parametrize(
    "flag",
    [
        "-fplugin=p.so",
        "-fpass-plugin=p.so",
        "-fmodules",
        "-std=c++20 -fmodule-file=m.pcm",
        "-fprofile-list=empty",
        "-frandomize-layout-seed-file=empty",
        "-ivfsoverlay empty",
        "-imacros empty",
        "-Xclang -load -Xclang p.so",
        "-mllvm -import-summary-file=empty",
    ],
)
def test_a_flag_that_reads_what_is_not_keyed_rules_the_cache_out(project, flag):
    result = project.write({"empty": ""}).build(*flag.split(), "--explain", check=False)
    assert "[gfx90a, host]: compiled the plain way and not cached: no shortcut is known" in result.stderr
    assert passes(result) == {}


@pytest.mark.parametrize(
    ("flags", "pattern"),
    [
        ("-fstack-usage", "*.su"),
        ("-g -gsplit-dwarf", "*.dwo"),
        ("-ftest-coverage", "*.gcno"),
        ("-ftime-trace", "*.json"),
        ("-fsave-optimization-record", "*.yaml"),
        ("-save-temps", "*.s"),
    ],
)
def test_side_outputs_are_written_each_time(project, flags, pattern):
    project.build(*flags.split())
    written = sorted(project.folder.glob(pattern))
    assert written
    for path in written:
        path.unlink()
    project.build(*flags.split())
    assert sorted(project.folder.glob(pattern)) == written


def test_a_missing_include_folder_is_reported_as_it_is_now(project):
    project.flags += ["-Wmissing-include-dirs", "-Ilater"]
    assert "later" in project.build().stderr
    (project / "later").mkdir()
    assert project.build().stderr == ""


def test_an_output_is_a_copy_of_its_own(project):
    first = project.build_until_cached()
    assert (project / "ours.o").stat().st_nlink == 1
    with open(project / "ours.o", "r+b") as file:
        file.write(b"stripped")
    assert project.build().object == first.object


def test_warnings_are_replayed_at_each_level_for_the_terminal_at_hand(project):
    project.write(
        {"k.hip": source(value(1) + "#warning everywhere\n#ifdef __gfx90a__\n#warning here\n#endif")}
    )
    first = project.build_until_cached()
    assert first.stderr.count("warning: ") == 2
    from_passes = project.build("-MD")
    assert passes(from_passes) == {"device pass hits": 1, "host pass hits": 1}
    assert from_passes.stderr == first.stderr
    project.assert_fresh(from_passes)

    reader, terminal = pty.openpty()
    words = [DRIVER, *project.flags, "k.hip", "-o", "ours.o"]
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    subprocess.run(words, cwd=project.folder, env=environment, stderr=terminal, check=True)
    assert b"\x1b[" in os.read(reader, 4096)
    os.close(reader)
    os.close(terminal)
    assert project.build().stderr == first.stderr


def test_a_warning_is_silenced_or_made_an_error(project):
    project.write({"k.hip": source(value(1) + "#warning careful")})
    project.assert_notices(lambda: project.flags.append("-Werror"), "-Werror was added")


def test_a_host_edit_reuses_every_back_end_and_a_new_target_compiles_alone(project):
    project.flags += ["--offload-arch=gfx1100"]
    project.build()
    project.write({"k.hip": source(DEFAULT) + "int more() { return 3; }"})
    edited = project.build()
    assert (edited.counted["back end hits"], edited.counted["back end misses"]) == (2, 0)
    project.assert_fresh(edited)
    project.flags += ["--offload-arch=gfx942"]
    added = project.build()
    assert passes(added) == {"device pass hits": 2, "device pass misses": 1, "host pass hits": 1}
    project.assert_fresh(added)


@pytest.mark.parametrize("directive", [".incbin", ".INCBIN"])
def test_a_device_link_whose_assembly_reads_a_file_is_not_cached(project, directive):
    kernel = rf'__global__ void k() {{ asm volatile("{directive} \"data\""); }}'
    project.write({"k.hip": source(value(1) + kernel)}).flags += ["-fgpu-rdc"]
    link = ["-fgpu-rdc", "--hip-link", "--offload-arch=gfx90a", "-nogpulib", "-no-hip-rt", "-r", "ours.o"]
    for data in ("old data", "new data"):
        project.write({"data": data}).build()
        linked = driver(*link, "-o", "linked.o", "--explain", cwd=project.folder)
        assert data.encode() in (project / "linked.o").read_bytes()
    assert "has the assembler read a file" in linked.stderr


def test_such_assembly_is_found_at_every_bit_offset_and_a_path_is_not_taken_for_it(project):
    for text, reads_file in ((".include", True), ("/include", False), (".ind", False)):
        project.write({"a.c": f'void f() {{ __asm__("{text}"); }}'})
        run(project.toolchain.clang, "-cc1", "-emit-llvm-bc", "a.c", cwd=project.folder)
        module = (project / "a.bc").read_bytes()
        for bits in range(8):
            shifted = (int.from_bytes(module, "little") << bits).to_bytes(len(module) + 1, "little")
            assert bitcode_assembly.reads_file(module[:4] + shifted) == reads_file


def test_a_build_for_spirv_is_cached_whole(project):
    project.flags += ["--offload-arch=amdgcnspirv", "-I/usr/include"]
    project.build_until_cached()


def test_after_an_edit_clang_is_not_asked_for_its_jobs_again_unless_the_source_has_gone(project):
    project.flags += ["-Wl,--unused"]
    first = project.build()
    assert "'linker' input unused" in first.stderr
    project.write({"k.hip": source(value(2))})
    never = "from amdgpu_driver.planning import listing\ndel listing.Question"
    project.assert_fresh(project.build(program=driver_after(never)))
    (project / "k.hip").unlink()
    assert "no such file or directory: 'k.hip'" in project.build(check=False).stderr


def test_a_random_cuid_is_drawn_anew(project):
    project.flags = [flag for flag in project.flags if flag != "-cuid=test"] + ["-fuse-cuid=random"]
    assert project.build().object != project.build().object


def test_a_new_folder_for_the_triple_in_a_sysroot_is_seen(project):
    project.write({"k.hip": source("#include <n.h>"), "root/usr/include/n.h": value(1)})
    project.flags += [f"--sysroot={project / 'root'}"]
    before = project.build_until_cached()
    after = project.write({"root/usr/include/x86_64-linux-gnu/n.h": value(2)}).build()
    assert after.object != before.object
    project.assert_fresh(after)
