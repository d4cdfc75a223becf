"""Finding GPUs, and `run` as far as it goes without one."""

import json
import signal
import subprocess

import pytest
from compiling import DRIVER, driver

from amdgpu_driver.cli.devices import as_table
from amdgpu_driver.errors import DriverError
from amdgpu_driver.targets import native

# Values recorded on a server with MI308X boards in four partitions each, and published in the test data of
# AMD's k8s-device-plugin. Of its 34 nodes these are a CPU and two GPUs, with the fields that we read.
CPU = (
    "simd_count 0\nwave_front_size 0\nsimd_per_cu 0\ngfx_target_version 0\ndevice_id 0\ndrm_render_minor 0\n"
)
GPU = "simd_count 80\nwave_front_size 64\nsimd_per_cu 4\ngfx_target_version 90402\ndevice_id 29858\n"
RECORDED = {
    "0/properties": CPU,
    "0/mem_banks/0/properties": "heap_type 0\nsize_in_bytes 1081864880128\n",
    "2/properties": GPU + "drm_render_minor 128\n",
    "2/mem_banks/0/properties": "heap_type 1\nsize_in_bytes 51539607552\n",
    "3/properties": GPU + "drm_render_minor 129\n",
    "3/mem_banks/0/properties": "heap_type 1\nsize_in_bytes 51539607552\n",
}
# It needs no header and no GPU.
PROGRAM = """
extern "C" { int puts(const char *), fflush(void *), getchar(); }
int main(int count, char **words) {
    for (int i = 1; i < count; ++i) puts(words[i]);
    fflush(nullptr);
    return getchar();
}
"""
RUN = ["run", "--offload-arch=gfx90a", "-nogpuinc", "-nogpulib", "p.hip"]


@pytest.fixture
def topology(tmp_path):
    root = tmp_path / "class/kfd/kfd/topology"
    for name, text in RECORDED.items():
        (root / "nodes" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "nodes" / name).write_text(text)
    return root


def test_a_recorded_topology(topology, tmp_path):
    (tmp_path / "class/drm/renderD128/device").mkdir(parents=True)
    (tmp_path / "class/drm/renderD128/device/product_name").write_text("AMD Instinct MI308X\n")
    devices = native.amd_devices(str(topology))
    # The whole board has 80 compute units and 192 GiB.
    assert devices == [
        ("amd", name, "gfx942", 64, 80 // 4, 1024, 192 * 2**30 // 4)
        for name in ("AMD Instinct MI308X", "AMD GPU 1002:74a2")
    ]
    assert as_table(devices).splitlines()[1].split()[3:] == ["gfx942", "64", "20", "1024", "48.0", "GiB"]
    assert native.local_targets(str(topology)) == ("gfx942",)


def test_the_platform_narrows_native(topology, tmp_path, monkeypatch):
    monkeypatch.setenv("HIP_PLATFORM", "nvidia")
    assert native.local_devices(str(topology)) == native.nvidia_devices()
    monkeypatch.setenv("HIP_PLATFORM", "amd")
    with pytest.raises(DriverError, match=r"needs an AMD GPU \(HIP_PLATFORM is amd\)"):
        native.local_targets(str(tmp_path))


def test_the_command_lists_this_machine():
    listed = json.loads(driver("devices", "--json").stdout)
    assert listed == [device._asdict() for device in (*native.amd_devices(), *native.nvidia_devices())]
    assert (listed[0]["target"] if listed else "No GPU was found") in driver("devices").stdout


@pytest.mark.usefixtures("toolchain")
def test_run_passes_on_arguments_input_status_and_signals(tmp_path):
    (tmp_path / "p.hip").write_text(PROGRAM)
    result = driver(*RUN, "--", "-h", "$a b", "--", input="*", cwd=tmp_path, check=False)
    assert (result.stdout, result.stderr, result.returncode) == ("-h\n$a b\n--\n", "", ord("*"))
    assert [path.name for path in tmp_path.iterdir()] == ["p.hip"]

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([DRIVER, *RUN, "--", "started"], cwd=tmp_path, **pipes) as child:
        assert child.stdout.readline() == b"started\n"
        child.terminate()
        assert child.wait() == 128 + signal.SIGTERM


@pytest.mark.usefixtures("toolchain")
@pytest.mark.parametrize(
    ("words", "message"),
    [(RUN, "p.hip:1:1: error"), (["run", "-O2"], "needs a file"), ([*RUN, "-c"], "leave out -o, -c")],
)
def test_run_stops_at_a_fault(words, message, tmp_path):
    (tmp_path / "p.hip").write_text("not a program;")
    result = driver(*words, cwd=tmp_path, check=False)
    assert result.returncode == 1
    assert message in result.stderr
