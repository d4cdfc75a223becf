"""HIP for NVIDIA, through the real nvcc."""

import re
import shlex

import pytest
from compiling import EXAMPLES, driver, run

from amdgpu_driver.toolchain import components

pytestmark = pytest.mark.usefixtures("cuda")
SM = "--offload-arch=sm_80"


def jobs(*words, **options):
    return [shlex.split(line) for line in driver("-###", *words, **options).stderr.splitlines()]


def test_saxpy_builds_with_the_flags_of_an_amd_build_and_starts(tmp_path):
    flags = ["-O3", "-std=gnu++17", "-Wall", "-fPIC", "-g3", "-munsafe-fp-atomics", "-mllvm", "-amdgpu-x"]
    flags += ["-MD", "-MFsaxpy.d", "--offload-arch=sm_80,sm_90", "-Rpass-analysis=kernel-resource-usage"]
    compiled = driver(*flags, "-c", EXAMPLES / "saxpy.hip", cwd=tmp_path)
    assert sorted(re.findall(r"entry function '_Z5saxpy\w+' for '(\w+)'", compiled.stderr)) == [
        "sm_80",
        "sm_90",
    ]
    assert "nvidia_hip_runtime.h" in (tmp_path / "saxpy.d").read_text()
    driver("saxpy.o", "-o", "saxpy", cwd=tmp_path, env={"HIP_PLATFORM": "nvidia"})
    assert re.match(r"saxpy: (no GPU found|0 of)", run(tmp_path / "saxpy").stdout)


def test_sources_and_objects_mix_and_text_stays_text(oracles, tmp_path):
    text = r'a, "b" $HOME `false` \ ;'
    literal = '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
    (tmp_path / "old.c").write_text("int class = 4;")
    (tmp_path / "new.c").write_text("extern int class; int get(void) { return class; }")
    (tmp_path / "a b.hip").write_text(
        '#include <cstdio>\nextern "C" int get();\nint main() { printf("%s %d %d", TEXT, ADD(1, 2), get()); }'
    )
    driver("-c", "old.c", cwd=tmp_path, env={"HIP_PLATFORM": "nvidia"})
    flags = [f"-DTEXT={literal}", "-DADD(x,y)=x+y", "-Wl,-rpath,$ORIGIN/a b", "-march=x86-64", "-pthread"]
    driver(SM, *flags, "a b.hip", "old.o", "new.c", cwd=tmp_path)
    assert run(tmp_path / "a.out").stdout == f"{text} 3 4"
    assert "[$ORIGIN/a b]" in run(oracles / "llvm-readelf", "-d", tmp_path / "a.out").stdout


def test_every_source_that_is_compiled_has_its_dependencies_written(tmp_path):
    for name, text in {"a.h": "", "a.cpp": '#include "a.h"\nint main() {}', "bad.cpp": "error"}.items():
        (tmp_path / name).write_text(text)
    driver(SM, "-MMD", "a.cpp", "-o", "program", cwd=tmp_path)
    assert (tmp_path / "program.d").read_text().split() == ["program:", "a.cpp", "\\", "a.h"]
    assert driver(SM, "-MMD", "-c", "a.cpp", "bad.cpp", cwd=tmp_path, check=False).returncode == 1
    assert sorted(path.name for path in tmp_path.glob("[ab]*.[od]")) == ["a.d", "a.o"]
    assert "#$ gcc" in driver(SM, "-MMD", "-c", "a.cpp", "--dryrun", cwd=tmp_path).stderr


def test_device_flags_change_the_ptx(tmp_path):
    (tmp_path / "k.hip").write_text("__global__ void k(float *x) { x[0] = x[1] * x[2] + x[3] / x[4]; }")

    def ptx(*flags):
        driver(SM, "--offload-device-only", "-S", *flags, "k.hip", cwd=tmp_path)
        return set(re.findall(r"\b(?:fma|div)\.[\w.]+", (tmp_path / "k.ptx").read_text()))

    assert ptx() == {"fma.rn.f32", "div.rn.f32"}
    assert ptx("-ffast-math", "-ffp-contract=off") == {"div.approx.ftz.f32"}


def test_an_error_is_nvccs_own(tmp_path):
    (tmp_path / "k.hip").write_text("__global__ void k() { nothing; }")
    result = driver(SM, "k.hip", cwd=tmp_path, check=False)
    assert result.returncode != 0
    assert 'k.hip(1): error: identifier "nothing" is undefined' in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["k.hip"]


def test_either_the_platform_or_the_target_picks_nvcc(cuda):
    saxpy = EXAMPLES / "saxpy.hip"
    for words, env in (
        ([SM], {}),
        ([], {"HIP_PLATFORM": "nvidia"}),
        ([], {"AMDGPU_DRIVER_TARGETS": "sm_80"}),
    ):
        ((program, *_),) = jobs(*words, "-c", saxpy, env=env)
        assert program == f"{cuda}/bin/nvcc"
    assert "release 12.9" in driver("--version", env={"HIP_PLATFORM": "nvidia"}).stdout
    (argv,) = jobs(SM, "-c", saxpy, "-ccbin", "g++", "-Xcompiler", "-fPIC", "--use_fast_math")
    assert " -ccbin g++ -Xcompiler -fPIC --use_fast_math " in " ".join(argv)


@pytest.mark.parametrize(
    ("words", "env", "message"),
    [
        (["--offload-arch=sm_80,gfx90a"], {}, "gfx90a and sm_80 cannot share an object"),
        (["--offload-arch=gfx90a"], {"HIP_PLATFORM": "nvidia"}, "gfx90a is an AMD target"),
        ([SM], {"HIP_PLATFORM": "amd"}, "sm_80 is an NVIDIA target"),
        ([], {"HIP_PLATFORM": "intel"}, "it must be amd or nvidia"),
        ([SM, "-emit-llvm"], {}, "-emit-llvm has no counterpart"),
        ([SM, "--verify"], {}, "--verify compares with clang"),
        ([SM, "--runtime=hsa"], {}, "loads only AMD code"),
        ([SM, "-S"], {}, "-S writes PTX"),
        ([SM, "-o", "$HOME.o"], {}, "nvcc would misread the '$'"),
        ([SM, "missing.hip"], {}, "no such file: 'missing.hip'"),
        ([SM], {"CUDA_PATH": "."}, "(CUDA_PATH) is not a CUDA with nvcc"),
        ([SM], {"HIP_PATH": "."}, "(HIP_PATH) has no include/hip/nvidia_detail"),
    ],
)
def test_bad_commands_are_explained(words, env, message, tmp_path):
    result = driver(*words, "-c", EXAMPLES / "saxpy.hip", cwd=tmp_path, env=env, check=False)
    assert result.returncode == 1
    assert message in result.stderr


def test_cuda_13_needs_newer_headers(cuda, tmp_path):
    def write(name, text=""):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    write("cuda/bin/nvcc")
    write("cuda/include/cuda_runtime_api.h", "#define CUDART_VERSION  13010\n")
    write("hip/include/hip/nvidia_detail/nvidia_hip_runtime.h")
    write("hip/include/hip/hip_version.h", "#define HIP_VERSION_MAJOR 7\n#define HIP_VERSION_MINOR 1\n")
    words = [SM, f"--cuda-path={tmp_path}/cuda", "-c", EXAMPLES / "saxpy.hip"]
    refused = driver(*words, check=False).stderr
    assert f"HIP 5.7 at {components.folder('hip-nvidia')} do not compile with CUDA 13.1" in refused
    assert "toolchain install cuda" in refused
    ((program, *_),) = jobs(SM, "-c", EXAMPLES / "saxpy.hip", env={"CUDA_HOME": f"{tmp_path}/cuda"})
    assert program == f"{cuda}/bin/nvcc"
    ((program, *argv),) = jobs(*words, f"--hip-path={tmp_path}/hip")
    assert program == f"{tmp_path}/cuda/bin/nvcc"
    assert f"{tmp_path}/hip/include" in argv
