# A budget for `amdgpu-driver check --budget`; docs/check.md has every key.
# For each kernel and limit the last rule that sets it counts, so put the general rules first.
rules:
  - max_spills: 0
    max_scratch: 0

  # On the data-centre parts, keep at least half the wave slots busy.
  - target: gfx9*
    min_occupancy: 4

  - kernel: saxpy
    max_vgprs: 32
    max_lds: 0
    max_code_size: 2 KiB

  - max_target_size: 1 MiB
