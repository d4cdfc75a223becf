"""Random HIP programs that ask about their target in many ways, some with an effect and some without."""

import random
from typing import NamedTuple

from compiling import BARE

_TARGETS = [
    *(
        "gfx900",
        "gfx906",
        "gfx908",
        "gfx90a:xnack+",
        "gfx90a:xnack-",
        "gfx942",
        "gfx950",
        "gfx1010",
        "gfx1030",
    ),
    *("gfx1100", "gfx1101", "gfx1151", "gfx1201", "gfx9-generic", "gfx11-generic"),
]
_BUILTINS = ("s_memtime", "sdot4", "permlane64", "ballot_w32", "ds_gws_init", "cvt_f32_fp8", "s_barrier")
_FLAGS = ("-g", "-O0", "-O3", "-Os", "-mcumode", "-munsafe-fp-atomics", "-Wall", "-Wundef", "-std=c++20")
_START = """
#define PASTE(a, b) a##b
#define QUOTE_(a) #a
#define QUOTE(a) QUOTE_(a)
template <int N> struct Row { char cells[N + 1]; };
"""
_FOR_ALL = (
    "x[{i}] = x[n] * f[{i}] + f[n];",
    "f[{i}] = _Float16(f[1]) * _Float16(f[2]) + float(__bf16(f[3]));",
    "__hip_atomic_fetch_add(f + {i}, 1.f, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);",
    "x[{i}] = __builtin_amdgcn_wavefrontsize() + __builtin_amdgcn_readfirstlane(n);",
    'asm volatile("v_mov_b32 %0, {i}" : "=v"(x[{i}]));',
    "int unused{i};",
)
_FROM_HIP = (
    "x[{i}] = threadIdx.x + __popc(n); __syncthreads();",
    "f[{i}] = sinf(f[n]) + rsqrtf(f[1]);",
    "f[{i}] = __hadd(__half(f[1]), __half(f[2]));",
    "atomicAdd(x + {i}, n); atomicMax(f, f[1]);",
    "unsafeAtomicAdd(f + {i}, 1.f);",
    "x[{i}] = __shfl_xor(n, 1);",
    "x[{i}] = __ballot(n) + __lane_id();",
    "x[{i}] = clock64();",
    "x[{i}] = __smid();",
    "x[{i}] = cooperative_groups::this_thread_block().thread_rank();",
    "x[{i}] = cooperative_groups::tiled_partition<16>(cooperative_groups::this_thread_block()).shfl(n, 1);",
)


class Program(NamedTuple):
    files: dict[str, str]
    flags: list[str]


def generate(seed: int, *, with_hip: bool) -> Program:
    return _Writer(random.Random(seed), with_hip).program()


class _Writer:
    def __init__(self, chance, with_hip):
        self._chance, self._with_hip = chance, with_hip
        # Few lists with HIP's headers, so that seeds find one another's surveys in the cache.
        lists = [["gfx1100", "gfx942"], ["gfx1030", "gfx1201", "gfx90a:xnack-"]]
        self._targets = chance.choice(lists) if with_hip else chance.sample(_TARGETS, chance.randint(3, 4))
        self._flags = chance.sample(_FLAGS, chance.randint(0, 1 if with_hip else 2))
        self._files = {"own.h": "", "lib/library.h": "", "k.hip": ""}
        self._count = 0

    def program(self):
        body = "\n".join(self._statement() for _ in range(self._chance.randint(1, 4)))
        includes = "".join(
            f"#include <hip/hip_{name}.h>\n" for name in ("runtime", "fp16", "cooperative_groups")
        )
        start = (includes if self._with_hip else BARE) + _START + '#include "own.h"\n#include <library.h>\n'
        kernel = f"__global__ void k(int *x, float *f, int n) {{\n{body}\n}}\n"
        self._files["k.hip"] = start + self._files["k.hip"] + kernel
        bare = [] if self._with_hip else ["-nogpuinc", "-nogpulib"]
        targets = f"--offload-arch={','.join(self._targets)}"
        return Program(self._files, ["-O1", *self._flags, *bare, "-isystem", "lib", targets])

    def _fresh(self):
        self._count += 1
        return self._count

    def _statement(self):
        i, chance = self._fresh(), self._chance
        loop = "for (int j = 0; j < n; j++) x[j] += x[j + n];"
        forms = [
            lambda: chance.choice(_FOR_ALL).format(i=i),
            lambda: f"x[{i}] = {self._number()};",
            lambda: f"x[{i}] = sizeof(Row<{self._number()}>) + sizeof QUOTE({self._number()});",
            lambda: f"#pragma unroll {self._number()}\n{loop}",
            lambda: f"_Pragma(QUOTE(clang loop unroll_count({self._number()})))\n{loop}",
            lambda: f"#if {self._condition()}\n{self._statement()}\n#endif",
            lambda: f"#if {self._condition()}\n#define SPARE{i} {self._number()}\n#endif",
            lambda: f"#if 0\n{self._statement()}\n#endif",
            lambda: f"#if {self._condition()}\n{chance.choice(('#warning w', 'static_assert(0);'))}\n#endif",
            *[lambda: chance.choice(_FROM_HIP).format(i=i)] * (6 * self._with_hip),
        ]
        return chance.choice(forms)()

    def _number(self):
        """An expression for a small positive constant."""
        forms = [
            *[lambda: str(self._chance.randint(2, 4))] * 2,
            lambda: "__AMDGCN_WAVEFRONT_SIZE / 16",
            lambda: "2 + __AMDGCN_CUMODE__",
            lambda: f"2 + __has_builtin(__builtin_amdgcn_{self._chance.choice(_BUILTINS)})",
            *[self._macro] * 3,
            self._flag,
            *[lambda: self._chance.choice(("warpSize / 16", "HW_ID_SE_ID_SIZE"))] * (2 * self._with_hip),
        ]
        return self._chance.choice(forms)()

    def _macro(self):
        i = self._fresh()
        first, second = self._number(), self._number()
        text = f"#if {self._condition()}\n#define N{i} {first}\n#else\n#define N{i} {second}\n#endif\n"
        self._files[self._chance.choice(list(self._files))] += text
        # A macro cannot be used inside its own expansion, so each pasting has its own.
        self._files["own.h"] = f"#define JOIN{i}(a, b) a##b\n" + self._files["own.h"]
        return self._chance.choice((f"N{i}", f"N{i}", f"N{i}", f"JOIN{i}(N, {i})"))

    def _flag(self):
        name = f"FLAG{self._fresh()}"
        for target in self._targets:
            self._flags += [f"-Xarch_{target}", f"-D{name}={self._chance.choice((2, 2, 3))}"]
        self._flags += ["-Xarch_host", f"-D{name}=2"]
        return name

    def _condition(self):
        chance = self._chance
        processor = chance.choice([*self._targets, *_TARGETS[:3]]).partition(":")[0].replace("-", "_")
        forms = [
            lambda: f"defined(__{processor}__)",
            lambda: f"PASTE(__{processor[:3]}, {processor[3:]}__)",
            lambda: f"__GFX{chance.randint(9, 12)}__",
            lambda: "__amdgcn_feature_xnack__",
            lambda: "defined __HIP_NO_IMAGE_SUPPORT",
            lambda: "__AMDGCN_WAVEFRONT_SIZE == 32",
            lambda: f"__has_builtin(__builtin_amdgcn_{chance.choice(_BUILTINS)})",
            lambda: "defined __HIP_DEVICE_COMPILE__",
            lambda: f"!({self._condition()})",
            lambda: f"({self._condition()}) {chance.choice(('&&', '||'))} ({self._condition()})",
        ]
        return chance.choice(forms)()
