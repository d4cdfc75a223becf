"""LLVM IR as an input."""

import re
from pathlib import Path

import pytest
from compiling import BARE, EXAMPLES, clang, driver, run
from inputs.loading import by_clang, loaded, spirv_listing

SCALE = (EXAMPLES / "scale.ll").read_text()
EXACT = "-cl-fp32-correctly-rounded-divide-sqrt"


def build(folder, text, *flags, name="k.ll", **options):
    (folder / name).write_text(text)
    return driver(name, "-c", "-o", "k.hipfb", *flags, cwd=folder, **options)


def test_each_target_gets_clangs_code(toolchain, oracles, tmp_path):
    build(tmp_path, SCALE, "--offload-arch=MI250X:xnack+,gfx1100,amdgcnspirv", "--verify")
    targets = ("gfx90a:xnack+", "gfx1100")
    *code, module = loaded(toolchain, tmp_path / "k.hipfb", *targets, "amdgcnspirv")
    assert code == [by_clang(toolchain, "k.ll", target, EXACT, cwd=tmp_path) for target in targets]
    assert b"__ocml_exp_f32" not in code[0]  # linked and inlined
    listing = spirv_listing(oracles, module, tmp_path)
    assert re.search(r'OpEntryPoint Kernel %\w+ "scale"', listing)
    assert '"__ocml_exp_f32" Import' in listing  # the runtime links it


def test_bitcode_from_a_compiler(toolchain, tmp_path):
    (tmp_path / "k.hip").write_text(
        BARE + "inline __device__ int f(int x) { return x / 3; }\n"
        "__global__ void k(int *p) { for (int i = 0; i < *p; ++i) p[i + 1] = f(p[i]); }"
    )
    flags = [
        "--offload-arch=gfx942",
        "-nogpuinc",
        "-nogpulib",
        "--offload-device-only",
        "--no-gpu-bundle-output",
    ]
    clang(
        toolchain,
        *flags,
        "-Xclang",
        "-disable-llvm-passes",
        "-emit-llvm",
        "-c",
        "k.hip",
        "-o",
        "k.bc",
        cwd=tmp_path,
    )
    driver(
        "k.bc", "--offload-arch=gfx942", "--offload-compress", "-mcode-object-version=6", "-c", cwd=tmp_path
    )
    assert (tmp_path / "k.hipfb").read_bytes().startswith(b"CCOB")
    expected = by_clang(toolchain, "k.bc", "gfx942", EXACT, cwd=tmp_path)
    assert loaded(toolchain, tmp_path / "k.hipfb", "gfx942") == [expected]
    refused = driver("k.bc", "--offload-arch=gfx90a", "-c", cwd=tmp_path, check=False)
    assert "k.bc: error: the module was made for gfx942, and cannot be built for gfx90a" in refused.stderr


def test_a_module_from_llvmlites_builder(toolchain, tmp_path):
    """As Numba makes them: no triple, no layout, typed pointers and a flat alloca."""
    from llvmlite import ir

    module, single = ir.Module(), ir.FloatType()
    kernel = ir.Function(module, ir.FunctionType(ir.VoidType(), [single.as_pointer(1)]), "fill")
    kernel.calling_convention = "amdgpu_kernel"
    builder = ir.IRBuilder(kernel.append_basic_block())
    slot = builder.alloca(single)
    builder.store(single(2.0), slot)
    builder.store(builder.load(slot), kernel.args[0])
    builder.ret_void()
    build(tmp_path, str(module), "--offload-arch=gfx1030")
    assert b"fill.kd" in loaded(toolchain, tmp_path / "k.hipfb", "gfx1030")[0]
    flags = ["--offload-arch=gfx1030", "--offload-device-only", "-S", "-o", "-", "-x", "ir", "-"]
    assert re.search(r"v_mov_b32_e32 v\d, 2.0", driver(*flags, input=str(module)).stdout)


def test_address_spaces_in_spirv(toolchain, oracles, tmp_path):
    build(tmp_path, Path(__file__).with_name("spaces.ll").read_text(), "--offload-arch=amdgcnspirv", "-O2")
    (module,) = loaded(toolchain, tmp_path / "k.hipfb", "amdgcnspirv")
    listing = spirv_listing(oracles, module, tmp_path)
    storage = dict(re.findall(r"%(tile|table|flag|own) = OpVariable %\w+ (\w+)", listing))
    assert storage == {
        "tile": "Workgroup",
        "table": "CrossWorkgroup",
        "flag": "CrossWorkgroup",
        "own": "Function",
    }
    assert re.search(r"%out = OpFunctionParameter %_ptr_Generic", listing)
    assert re.search(r"OpAtomicIAdd %uint %\w+ %uint_1 ", listing)  # the scope Device
    arrays = re.findall(r"OpConstantComposite %_arr_uchar\w+ (.*)", listing)
    strings = [bytes(int(byte) for byte in re.findall(r"%uchar_(\d+)", array)) for array in arrays]
    assert b"ptr addrspace(5)" in strings
    assert any(b"-O2" in string and b"/" not in string for string in strings)  # for the runtime's compiler


@pytest.mark.parametrize(
    ("old", "new", "target", "message"),
    [
        ("fmul float", "fmull float", "gfx90a", "expected instruction opcode"),
        ("add i32 %first, %thread", "add i32 %first,   %i", "gfx90a", "invalid LLVM IR: Only PHI nodes may"),
        ("amdgcn-amd-amdhsa", "x86_64-linux-gnu", "gfx90a", "made for 'x86_64-linux-gnu'"),
        ("amdgcn-amd-amdhsa", "amdgpu9.42-amd-amdhsa", "gfx90a", "made for gfx942"),
        ("amdgcn-amd-amdhsa", "amdgcn-amd-amdpal", "gfx90a", "made for 'amdgcn-amd-amdpal'"),
        (
            "#0 = {",
            '#0 = { "target-cpu"="gfx942"',
            "gfx942,gfx90a",
            "made for gfx942, and cannot be built for gfx90a",
        ),
        ("#0 = {", '#0 = { "target-features"="+wavefrontsize64"', "gfx1100", "add -mwavefrontsize64"),
        ("#0 = {", '#0 = { "target-features"="+xnack"', "gfx90a:xnack-", "build it for gfx90a:xnack+"),
        ("i32 %n)", "i32 %n, ptr addrspace(8) %buffer)", "amdgcnspirv", "nothing like addrspace(8)"),
        (
            "attributes",
            '!0 = !{i32 1, !"amdhsa_code_object_version", i32 400} attributes',
            "gfx90a",
            "version=4",
        ),
    ],
)
def test_a_fault_is_reported_with_its_line(tmp_path, old, new, target, message):
    text = SCALE.replace(old, new)
    line = text[: text.index(new)].count("\n") + 1
    (tmp_path / "k.hipfb").write_text("from an earlier build")
    result = build(tmp_path, text, f"--offload-arch={target}", check=False)
    assert result.returncode == 1
    assert re.match(
        rf"k\.ll:{line}:\d+: error: .*{re.escape(message)}.*\n +{line} \| .*{re.escape(new)}", result.stderr
    )
    assert not (tmp_path / "k.hipfb").exists()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("amdgpu_kernel ", "", "defines no kernel"),
        ("__ocml_exp_f32", "llvm.amdgcn.tanh.f32", "cannot be compiled for gfx90a"),
        ("__ocml_exp_f32", "missing", "undefined symbol: missing"),
    ],
)
def test_a_module_that_cannot_be_loaded_is_refused(tmp_path, old, new, message):
    result = build(tmp_path, SCALE.replace(old, new), "--offload-arch=gfx90a", check=False)
    assert result.returncode and message in result.stderr
    assert not (tmp_path / "k.hipfb").exists()


def test_gpu_code_with_neither_a_triple_nor_a_kernel_is_not_taken_for_the_hosts(tmp_path):
    text = re.sub(r"(?m)^target .*|amdgpu_kernel ", "", SCALE)
    assert "defines no kernel" in build(tmp_path, text, "--offload-arch=gfx90a", check=False).stderr


@pytest.mark.parametrize("name", ["k.ll", "k.mlir", "k.s"])
@pytest.mark.parametrize(("encoding", "cause"), [("utf-8-sig", "byte order mark"), ("utf-16", "UTF-16")])
def test_an_encoding_that_the_tools_cannot_read_is_named(tmp_path, name, encoding, cause):
    (tmp_path / name).write_text(SCALE, encoding=encoding)
    result = driver(name, "-c", "--offload-arch=gfx90a", cwd=tmp_path, check=False)
    assert result.returncode == 1 and cause in result.stderr


def test_the_modules_own_processor_is_the_default(toolchain, tmp_path):
    build(tmp_path, SCALE.replace("#0 = {", '#0 = { "target-cpu"="gfx1100"'))
    assert loaded(toolchain, tmp_path / "k.hipfb", "gfx1100") != [b""]


def test_the_cache_follows_the_source_and_the_flags(toolchain, tmp_path):
    def compiled(*flags):
        result = driver("k.ll", "--offload-arch=gfx90a", "-c", *flags, cwd=tmp_path)
        return result.stderr, loaded(toolchain, tmp_path / "k.hipfb", "gfx90a")[0]

    (tmp_path / "k.ll").write_text(SCALE)
    _, first = compiled()
    said, again = compiled("--explain")
    assert again == first and said.count("cache hit") == 3 and "not cached" not in said
    assert compiled("-O0")[1] == by_clang(toolchain, "k.ll", "gfx90a", EXACT, "-O0", cwd=tmp_path) != first
    (tmp_path / "k.ll").write_text(SCALE.replace("fmul", "fadd"))
    assert compiled()[1] == by_clang(toolchain, "k.ll", "gfx90a", EXACT, cwd=tmp_path) != first


def test_host_files_still_go_to_clang(toolchain, tmp_path):
    (tmp_path / "main.c").write_text(
        'const char *s = "\\n.amdhsa_kernel amdgpu_kernel"; int main() { return 7; }'
    )
    for name, flags in (("m.ll", ["-S", "-emit-llvm"]), ("m.bc", ["-c", "-emit-llvm"]), ("m.s", ["-S"])):
        run(toolchain.clang, "-x", "c", "main.c", *flags, "-o", name, cwd=tmp_path)
        driver(name, "--offload-arch=gfx90a", "--runtime=hip", "-o", f"{name}.out", cwd=tmp_path)
        assert run(tmp_path / f"{name}.out", check=False).returncode == 7


def test_an_explicit_triple_leaves_the_command_to_clang(toolchain, tmp_path):
    build(tmp_path, SCALE, "--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a")
    assert (tmp_path / "k.hipfb").read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["k.ll"], "Add -c"),
        (["k.ll", "-c", "-o", "./k.ll"], "also the output"),
        (["k.ll", "-c", "other.cpp"], "a command of its own"),
        (["k.ll", "-c", "--offload-arch=sm_90"], "cannot be built for sm_90"),
        (["k.ll", "-fsyntax-only"], "-c -o /dev/null"),
        (["k.ll", "-c", "-fgpu-rdc"], "llvm-link"),
        (["absent.cl", "-c"], "absent.cl: no such file"),
        (["k.ll", "./k.ll", "-c"], "would be written to one file"),
    ],
)
def test_misuse(tmp_path, words, message):
    (tmp_path / "k.ll").write_text(SCALE)
    result = driver(*words, cwd=tmp_path, check=False)
    assert result.returncode == 1 and message in result.stderr
    assert (tmp_path / "k.ll").read_text() == SCALE
