# AMD GPU processors, and the product and family names that stand for them.
# The tests compare every number here with LLVM's.

# What decides occupancy. Each of 4 SIMDs has `vgprs` registers at the default wave size, handed out by
# the `granule`; a kernel descriptor counts them in `block`s. The workgroups on those SIMDs (a CU, or with
# `wgp` a workgroup processor of two CUs) share `lds` bytes and the `barriers`.
designs:
  gcn1: &gcn {wave: 64, vgprs: 256, granule: 4, block: 4, waves: 10, lds: 32768, simds: 4, barriers: 16, sgprs: gcn1}
  gcn2: {<<: *gcn, lds: 65536}
  gcn3: {<<: *gcn, lds: 65536, sgprs: gcn3}
  cdna2: &cdna {<<: *gcn, vgprs: 512, granule: 8, block: 8, waves: 8, lds: 65536, sgprs: gcn3, unified: true}
  cdna4: {<<: *cdna, lds: 163840}
  rdna1: &rdna {wave: 32, vgprs: 1024, granule: 8, block: 8, waves: 20, lds: 131072, simds: 4, barriers: 32, wgp: true}
  rdna2: {<<: *rdna, granule: 16, waves: 16}
  rdna3-large: {<<: *rdna, vgprs: 1536, granule: 24, waves: 16}
  gfx125x: {<<: *rdna, granule: 16, block: 16, waves: 16, lds: 327680, barriers: 16, wgp: false}

# The most SGPRs a wave may use for 10, 9, 8... waves to fit on a SIMD. From RDNA on they never limit.
sgpr_steps:
  gcn1: [48, 56, 64, 72, 80]
  gcn3: [80, 88, 100]

# elf: the processor's number in a code object's e_flags. generic: the generic target whose code it runs.
# A family name stands for every processor that has it.
processors:
  gfx600: {elf: 0x20, design: gcn1}
  gfx601: {elf: 0x21, design: gcn1}
  gfx602: {elf: 0x3a, design: gcn1}
  gfx700: {elf: 0x22, design: gcn2}
  gfx701: {elf: 0x23, design: gcn2}
  gfx702: {elf: 0x24, design: gcn2}
  gfx703: {elf: 0x25, design: gcn2}
  gfx704: {elf: 0x26, design: gcn2}
  gfx705: {elf: 0x3b, design: gcn2}
  gfx801: {elf: 0x28, design: gcn3, features: [xnack]}
  gfx802: {elf: 0x29, design: gcn3}
  gfx803: {elf: 0x2a, design: gcn3}
  gfx805: {elf: 0x3c, design: gcn3}
  gfx810: {elf: 0x2b, design: gcn3, features: [xnack]}
  gfx900: {elf: 0x2c, design: gcn3, features: [xnack], generic: gfx9-generic}
  gfx902: {elf: 0x2d, design: gcn3, features: [xnack], generic: gfx9-generic}
  gfx904: {elf: 0x2e, design: gcn3, features: [xnack], generic: gfx9-generic}
  gfx906: {elf: 0x2f, design: gcn3, features: [sramecc, xnack], generic: gfx9-generic,
           products: [mi50, mi60, radeon-vii]}
  gfx908: {elf: 0x30, design: gcn3, features: [sramecc, xnack], family: cdna1,
           products: [mi100]}
  gfx909: {elf: 0x31, design: gcn3, features: [xnack], generic: gfx9-generic}
  gfx90a: {elf: 0x3f, design: cdna2, features: [sramecc, xnack], family: cdna2,
           products: [mi210, mi250, mi250x]}
  gfx90c: {elf: 0x32, design: gcn3, features: [xnack], generic: gfx9-generic}
  gfx940: {elf: 0x40, design: cdna2, features: [sramecc, xnack]}
  gfx941: {elf: 0x4b, design: cdna2, features: [sramecc, xnack]}
  gfx942: {elf: 0x4c, design: cdna2, features: [sramecc, xnack], generic: gfx9-4-generic, family: cdna3,
           products: [mi300a, mi300x, mi308x, mi325x]}
  gfx950: {elf: 0x4f, design: cdna4, features: [sramecc, xnack], generic: gfx9-4-generic, family: cdna4,
           products: [mi350x, mi355x]}
  gfx1010: {elf: 0x33, design: rdna1, features: [xnack], generic: gfx10-1-generic, family: rdna1,
            products: [rx5600xt, rx5700, rx5700xt]}
  gfx1011: {elf: 0x34, design: rdna1, features: [xnack], generic: gfx10-1-generic, family: rdna1,
            products: [v520]}
  gfx1012: {elf: 0x35, design: rdna1, features: [xnack], generic: gfx10-1-generic, family: rdna1,
            products: [rx5500, rx5500xt]}
  gfx1013: {elf: 0x42, design: rdna1, features: [xnack], generic: gfx10-1-generic, family: rdna1}
  gfx1030: {elf: 0x36, design: rdna2, generic: gfx10-3-generic, family: rdna2,
            products: [rx6800, rx6800xt, rx6900xt, w6800, v620]}
  gfx1031: {elf: 0x37, design: rdna2, generic: gfx10-3-generic, family: rdna2,
            products: [rx6700xt]}
  gfx1032: {elf: 0x38, design: rdna2, generic: gfx10-3-generic, family: rdna2}
  gfx1033: {elf: 0x39, design: rdna2, generic: gfx10-3-generic, family: rdna2}
  gfx1034: {elf: 0x3e, design: rdna2, generic: gfx10-3-generic, family: rdna2}
  gfx1035: {elf: 0x3d, design: rdna2, generic: gfx10-3-generic, family: rdna2}
  gfx1036: {elf: 0x45, design: rdna2, generic: gfx10-3-generic, family: rdna2}
  gfx1100: {elf: 0x41, design: rdna3-large, generic: gfx11-generic, family: rdna3,
            products: [rx7900xtx, rx7900xt, rx7900gre, w7900, w7800]}
  gfx1101: {elf: 0x46, design: rdna3-large, generic: gfx11-generic, family: rdna3,
            products: [rx7800xt, rx7700xt, v710, w7700]}
  gfx1102: {elf: 0x47, design: rdna2, generic: gfx11-generic, family: rdna3,
            products: [rx7600, rx7600xt]}
  gfx1103: {elf: 0x44, design: rdna2, generic: gfx11-generic, family: rdna3,
            products: [phoenix]}
  gfx1150: {elf: 0x43, design: rdna2, generic: gfx11-generic, family: rdna3.5,
            products: [strix-point]}
  gfx1151: {elf: 0x4a, design: rdna3-large, generic: gfx11-generic, family: rdna3.5,
            products: [strix-halo]}
  gfx1152: {elf: 0x55, design: rdna2, generic: gfx11-generic, family: rdna3.5}
  gfx1153: {elf: 0x58, design: rdna2, generic: gfx11-generic, family: rdna3.5}
  gfx1200: {elf: 0x48, design: rdna3-large, generic: gfx12-generic, family: rdna4,
            products: [rx9060xt]}
  gfx1201: {elf: 0x4e, design: rdna3-large, generic: gfx12-generic, family: rdna4,
            products: [rx9070, rx9070xt, r9700]}
  gfx1250: {elf: 0x49, design: gfx125x}
  gfx1251: {elf: 0x5a, design: gfx125x}
  gfx9-generic: {elf: 0x51, design: gcn3, features: [xnack]}
  gfx9-4-generic: {elf: 0x5f, design: cdna2, features: [sramecc, xnack]}
  gfx10-1-generic: {elf: 0x52, design: rdna1, features: [xnack]}
  gfx10-3-generic: {elf: 0x53, design: rdna2}
  gfx11-generic: {elf: 0x54, design: rdna2}
  gfx12-generic: {elf: 0x59, design: rdna3-large}
