"""Asks NVIDIA's driver for its GPUs. It comes with the kernel module, so no CUDA toolkit is needed."""

import ctypes

from amdgpu_driver.errors import DriverError
from amdgpu_driver.targets.native import NVIDIA, Device

# CUresult and CUdevice_attribute, from cuda.h.
_STUB_LIBRARY, _NO_DEVICE = 34, 100
_MAX_THREADS_PER_BLOCK, _WARP_SIZE, _MULTIPROCESSORS, _MAJOR, _MINOR = 1, 10, 16, 75, 76


def devices() -> list[Device]:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return []
    status = driver.cuInit(0)
    if status in (_STUB_LIBRARY, _NO_DEVICE):
        return []
    _check(driver, status)
    count = ctypes.c_int()
    _check(driver, driver.cuDeviceGetCount(ctypes.byref(count)))
    return [_device(driver, ordinal) for ordinal in range(count.value)]


def _device(driver: ctypes.CDLL, ordinal: int) -> Device:
    handle, name, memory = ctypes.c_int(), ctypes.create_string_buffer(256), ctypes.c_size_t()
    _check(driver, driver.cuDeviceGet(ctypes.byref(handle), ordinal))
    _check(driver, driver.cuDeviceGetName(name, len(name), handle))
    _check(driver, driver.cuDeviceTotalMem_v2(ctypes.byref(memory), handle))

    def attribute(number: int) -> int:
        value = ctypes.c_int()
        _check(driver, driver.cuDeviceGetAttribute(ctypes.byref(value), number, handle))
        return value.value

    return Device(
        platform=NVIDIA,
        name=name.value.decode(errors="replace"),
        target=f"sm_{attribute(_MAJOR)}{attribute(_MINOR)}",
        wave_size=attribute(_WARP_SIZE),
        compute_units=attribute(_MULTIPROCESSORS),
        max_threads_per_block=attribute(_MAX_THREADS_PER_BLOCK),
        memory=memory.value,
    )


def _check(driver: ctypes.CDLL, status: int) -> None:
    if status:
        text = ctypes.c_char_p()
        driver.cuGetErrorString(status, ctypes.byref(text))
        reason = (text.value or b"no reason given").decode(errors="replace")
        raise DriverError(f"NVIDIA's driver reports error {status} ({reason}); see what nvidia-smi says")
