"""Discovery, on empty files laid out as each kind of install lays them out."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from amdgpu_driver import settings
from amdgpu_driver.cli.app import app
from amdgpu_driver.errors import DriverError
from amdgpu_driver.toolchain import layouts
from amdgpu_driver.toolchain.discovery import ToolchainRequest, find_toolchain

SHIM = '#!/bin/sh\nexec python3 -m amdgpu_driver "$@"\n'


@pytest.fixture(autouse=True)
def bare_machine(toolchain, tmp_path, monkeypatch):
    """No toolchain is named, and /opt, /usr and PATH are below tmp_path."""
    monkeypatch.delenv("AMDGPU_DRIVER_TOOLCHAIN")
    monkeypatch.setenv("AMDGPU_DRIVER_OFFLINE", "1")
    monkeypatch.setenv("PATH", str(tmp_path / "path"))
    table = layouts.table()
    roots = [{**row, "path": f"{tmp_path}{row['path']}"} if "path" in row else row for row in table["roots"]]
    monkeypatch.setitem(table, "roots", roots)
    monkeypatch.setitem(table["system"], "prefixes", [str(tmp_path / "usr")])


def put(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def make_install(root, llvm="lib/llvm", bitcode="amdgcn/bitcode", lib="lib", clang=20, hip=6):
    for name in ("bin/clang++", "bin/lld", f"lib/clang/{clang}/include/stddef.h"):
        put(root / llvm / name)
    put(root / bitcode / "ocml.bc")
    put(root / "include/hip/hip_runtime.h")
    put(root / "share/hip/version")
    put(root / "include/hip/hip_version.h", f"#define HIP_VERSION_MAJOR {hip}\n#define HIP_VERSION_MINOR 4\n")
    (root / lib / "libamdhip64.so").symlink_to(put(root / lib / f"libamdhip64.so.{hip}"))
    return root


def find(**request):
    return find_toolchain(settings.load(), ToolchainRequest(**request))


@pytest.mark.parametrize(
    ("root", "llvm", "bitcode", "lib"),
    [
        ("opt/rocm", "lib/llvm", "amdgcn/bitcode", "lib"),
        ("opt/rocm-6.1.2", "llvm", "amdgcn/bitcode", "lib"),
        ("opt/rocm/core-7.10", "lib/llvm", "lib/llvm/amdgcn/bitcode", "lib"),
        ("site-packages/_rocm_sdk_core", "lib/llvm", "lib/llvm/amdgcn/bitcode", "lib"),
        ("conda", ".", "lib/amdgcn/bitcode", "lib"),
        ("usr", "lib/llvm-20", "lib/llvm-20/lib/clang/20/amdgcn/bitcode", "lib/x86_64-linux-gnu"),
        ("usr", "lib64/rocm/llvm", "lib64/rocm/llvm/lib/clang/20/amdgcn/bitcode", "lib64"),
    ],
)
def test_layouts(tmp_path, monkeypatch, root, llvm, bitcode, lib):
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "conda"))
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    root = make_install(tmp_path / root, llvm, bitcode, lib)
    found = find()
    assert (found.root, found.clang) == (str(root), str(root / llvm / "bin/clang++"))
    assert (found.clang_major, found.hip_version) == (20, (6, 4))
    assert (found.device_libraries, found.runtime) == (str(root / bitcode), str(root / lib))
    assert (found.spirv_translator, found.link_problem) == (None, None)


def test_spack_keeps_each_part_in_its_own_prefix(tmp_path, monkeypatch):
    llvm = make_install(tmp_path / "llvm-amdgpu", llvm=".")
    hip = make_install(tmp_path / "hip", hip=7)
    shutil.rmtree(hip / "amdgcn")
    translator = put(llvm / "bin/amd-llvm-spirv")
    monkeypatch.setenv("ROCM_PATH", str(hip))
    monkeypatch.setenv("HIP_CLANG_PATH", str(llvm / "bin"))
    found = find()
    assert (found.clang, found.hip_version) == (str(llvm / "bin/clang++"), (7, 4))
    assert (found.device_libraries, found.spirv_translator) == (f"{llvm}/amdgcn/bitcode", str(translator))


def test_of_several_clangs_the_one_with_device_libraries_is_taken(tmp_path):
    root = make_install(tmp_path / "usr", "lib/llvm-20", "lib/llvm-20/lib/clang/20/amdgcn/bitcode")
    for name in ("bin/clang++", "bin/lld", "lib/clang/22/include/stddef.h"):
        put(root / "lib/llvm-22" / name)
    assert find().clang_major == 20
    assert find(rocm_path=str(root), needs_device_libraries=False).clang_major == 20


def test_precedence(tmp_path, monkeypatch, toolchain):
    assert find().root == toolchain.root
    make_install(tmp_path / "opt/rocm-6.9")
    assert str(make_install(tmp_path / "opt/rocm-6.10")) == find().root
    module = make_install(tmp_path / "module")
    (tmp_path / "path").mkdir()
    (tmp_path / "path/hipcc").symlink_to(put(module / "bin/hipcc"))
    assert find().root == str(module)
    for variable in ("ROCM_PATH", "AMDGPU_DRIVER_TOOLCHAIN"):
        monkeypatch.setenv(variable, str(make_install(tmp_path / variable)))
        assert find().root == str(tmp_path / variable)
        assert variable in find().origin
    assert find(rocm_path=str(module)).root == str(module)


def test_the_setting_keeps_a_loaded_module_out(tmp_path, monkeypatch, toolchain):
    for variable in ("ROCM_PATH", "HIP_PATH", "HIP_CLANG_PATH", "DEVICE_LIB_PATH"):
        monkeypatch.setenv(variable, str(tmp_path / "module"))
    monkeypatch.setenv("AMDGPU_DRIVER_TOOLCHAIN", "portable")
    assert find().clang_flags == toolchain.clang_flags


def test_unnamed_installs_that_cannot_work_are_passed_over_with_reasons(tmp_path, toolchain):
    make_install(tmp_path / "opt/rocm", clang=17)
    make_install(tmp_path / "usr", hip=5)
    (make_install(tmp_path / "opt/rocm-6.4") / "lib/llvm/bin/lld").unlink()
    shutil.rmtree(make_install(tmp_path / "usr/local") / "amdgcn")
    # A C file needs none of those parts, yet must get the compiler that the build's HIP files get.
    assert find(needs_headers=False, needs_device_libraries=False).root == toolchain.root
    shown = CliRunner().invoke(app, ["toolchain", "show"]).stdout
    for reason in ("is clang 17", "HIP 5.4 is older", "no lld", "no device libraries", toolchain.clang):
        assert reason in shown
    report = json.loads(CliRunner().invoke(app, ["toolchain", "show", "--json"]).stdout)
    assert (report["root"], report["clang"]) == (toolchain.root, toolchain.clang)


@pytest.mark.parametrize(
    ("missing", "message"),
    [
        ("include", "no include/hip"),
        ("amdgcn", "no device libraries"),
        ("lib", "no clang++"),
        ("", "no such"),
    ],
)
def test_a_named_root_that_is_broken_is_an_error(tmp_path, missing, message):
    root = make_install(tmp_path / "sdk")
    shutil.rmtree(root / missing)
    with pytest.raises(DriverError) as raised:
        find(rocm_path=str(root))
    assert f"{root} (--rocm-path)" in str(raised.value)
    assert message in str(raised.value)


@pytest.mark.parametrize("variable", ["ROCM_PATH", "HIP_PATH", "HIP_CLANG_PATH", "HIP_DEVICE_LIB_PATH"])
def test_a_stale_variable_is_an_error(tmp_path, monkeypatch, variable):
    monkeypatch.setenv(variable, str(tmp_path / "gone"))
    with pytest.raises(DriverError, match=rf"gone \({variable}\)"):
        find()


def test_a_named_root_may_lack_what_the_command_does_not_need(tmp_path):
    root = make_install(tmp_path / "sdk")
    shutil.rmtree(root / "amdgcn")
    shutil.rmtree(root / "include")
    found = find(rocm_path=str(root), needs_headers=False, needs_device_libraries=False)
    assert (found.clang_major, found.hip_include, found.clang_flags) == (20, "", ())


def test_the_users_own_flags_are_not_repeated(tmp_path):
    other = make_install(tmp_path / "other", hip=7)
    root = make_install(tmp_path / "opt/rocm")
    found = find(rocm_path=str(root), hip_path=str(other), device_lib_paths=(str(other / "amdgcn/bitcode"),))
    assert (found.clang_flags, found.hip_version, found.runtime) == ((), (7, 4), str(other / "lib"))


def test_a_distributions_old_headers_do_not_shadow_the_chosen_ones(tmp_path, toolchain):
    put(tmp_path / "usr/include/hip/hip_runtime.h", "#error the distribution's copy")
    source = put(tmp_path / "a.cpp", "#include <hip/hip_runtime.h>")
    found = find()
    # -internal-isystem is how clang itself lists /usr/include.
    system = ["-Xclang", "-internal-isystem", "-Xclang", tmp_path / "usr/include"]
    command = [found.clang, *found.clang_flags, *system, "-D__HIP_PLATFORM_AMD__", "-M", source]
    assert f"{toolchain.hip_include}/hip/hip_runtime.h" in subprocess.check_output(command, text=True)


def test_a_launched_compiler_is_used_with_the_install_around_it(tmp_path, toolchain):
    make_install(tmp_path / "opt/rocm")
    root = make_install(tmp_path / "sdk", clang=19)
    found = find(clang=str(root / "lib/llvm/bin/clang++"))
    assert (found.root, found.clang_major) == (str(root), 19)
    shutil.rmtree(root / "include")
    shutil.rmtree(tmp_path / "opt")
    found = find(clang=str(root / "lib/llvm/bin/clang++"))
    assert (found.root, found.clang_major) == (toolchain.root, 19)


@pytest.mark.parametrize(("major", "given"), [(22, False), (23, True)])
def test_clang_23_is_given_the_declarations_that_the_portable_headers_need(tmp_path, major, given):
    root = make_install(tmp_path / "sdk", clang=major)
    shutil.rmtree(root / "include")
    flags = find(clang=str(root / "lib/llvm/bin/clang++")).clang_flags
    headers = [Path(flag, "__clang_hip_libdevice_declares.h") for flag in flags]
    assert any(header.exists() and "__ocml_ceil_f64" in header.read_text() for header in headers) == given


def test_a_launched_wrapper_is_asked_what_it_is(tmp_path, toolchain):
    wrapper = put(tmp_path / "path/site-cxx", f'#!/bin/sh\nexec "{toolchain.clang}" "$@"\n')
    found = find(clang="site-cxx")
    assert (found.clang, found.clang_major) == (str(wrapper), toolchain.clang_major)
    with pytest.raises(DriverError, match="is not clang"):
        find(clang=sys.executable)
    with pytest.raises(DriverError, match="not a program"):
        find(clang="absent++")


def test_our_own_shims_are_never_the_compiler(tmp_path, monkeypatch):
    root = make_install(tmp_path / "opt/rocm")
    shim = put(root / "bin/clang++", SHIM)
    put(root / "lib/clang/20/include/stddef.h")
    monkeypatch.setenv("HIP_CLANG_PATH", str(shim.parent))
    assert find(clang=str(shim)).clang == str(root / "lib/llvm/bin/clang++")
    assert find(clang=f"{sys.prefix}/bin/amdgpu-driver").clang == str(root / "lib/llvm/bin/clang++")


def test_headers_of_another_major_version_than_the_runtime_cannot_link(tmp_path):
    root = make_install(tmp_path / "opt/rocm")
    put(root / "include/hip/hip_version.h", "#define HIP_VERSION_MAJOR 7\n#define HIP_VERSION_MINOR 0\n")
    assert "the headers are HIP 7" in find().link_problem


def test_what_would_change_the_choice_is_listed(tmp_path):
    (tmp_path / "opt").mkdir()
    before = find()
    for path in ("opt", "opt/rocm/include/hip/hip_runtime.h", "path/hipcc"):
        assert str(tmp_path / path) in before.consulted
    assert before.clang in before.consulted


def test_offline_forbids_the_download(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    with pytest.raises(DriverError, match=r"AMDGPU_DRIVER_OFFLINE.*amdgpu-driver toolchain install"):
        find()
    assert not (tmp_path / "data").exists()


def test_a_warm_search_imports_nothing_heavy():
    code = (
        "import sys; before = set(sys.modules)\n"
        "from amdgpu_driver import settings\n"
        "from amdgpu_driver.toolchain.discovery import find_toolchain\n"
        "find_toolchain(settings.load()); print(*set(sys.modules) - before)"
    )
    subprocess.check_output([sys.executable, "-c", code])
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"subprocess", "yaml", "rattler", "click", "pathlib", "dataclasses", "glob"} & set(imported)
