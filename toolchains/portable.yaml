# The portable toolchain. Each component is installed whole, in a folder named for a hash of its row.
# docs/toolchain.md describes the keys.

sources:
  conda: https://conda.anaconda.org/conda-forge
  debian: https://deb.debian.org/debian
  debian_snapshot: https://snapshot.debian.org/file

components:
  portable:
    what: clang 22 and HIP 6.4
    # conda's prefix holds zlib, libstdc++ and more, so it goes where no compile or link looks.
    conda_prefix: lib/llvm
    runtime: [libamdhip64.so*, libhiprtc*.so*, libamd_comgr.so*, libhsa-runtime64.so*, libomp.so]
    tools:
      [clang, clang++, clang-offload-bundler, clang-linker-wrapper, clang-scan-deps, offload-arch, lld, ld.lld,
       llvm-ar, llvm-as, llvm-cxxfilt, llvm-dis, llvm-dwarfdump, llvm-link, llvm-mc, llvm-nm, llvm-objcopy,
       llvm-objdump, llvm-offload-binary, llvm-ranlib, llvm-readelf, llvm-readobj, llvm-strip, llvm-symbolizer]
    moves:
      lib/llvm/lib/amdgcn: amdgcn
      lib/llvm/include/amd_comgr: include/amd_comgr
      lib/llvm/include/hsa: include/hsa
      lib/llvm/include/omp.h: lib/llvm/lib/clang/22/include/omp.h
      lib/llvm/lib/cmake/amd_comgr: lib/cmake/amd_comgr
      lib/llvm/lib/cmake/hsa-runtime64: lib/cmake/hsa-runtime64
    debian_moves:
      usr/include: include
      usr/share: share
      usr/lib/x86_64-linux-gnu/cmake: lib/cmake
    links:
      llvm: lib/llvm
      lib/llvm/lib/libomp.so: lib/libomp.so
      share/for-clang-23/__clang_hip_libdevice_declares.h:
        lib/llvm/lib/clang/22/include/__clang_hip_libdevice_declares.h
      lib/llvm/bin/amdgpu-arch: lib/llvm/bin/offload-arch
    remove:
      - lib/llvm/CACHEDIR.TAG  # backups would skip half of the install
      - lib/llvm/etc
      - lib/llvm/include
      - lib/llvm/libexec
      - lib/llvm/lib/cmake
      - lib/llvm/lib/pkgconfig
      - lib/llvm/lib/*.a
      - lib/llvm/lib/lib*san.so*
      - lib/llvm/lib/lib*[a-z+].so  # -fopenmp makes the linker search this folder
    # Debian's CMake files expect to be one folder deeper, beside Debian's build of the runtime.
    edits:
      lib/cmake/hip*/*.cmake:
        '/lib/x86_64-linux-gnu': /lib
        '/\.\./" ABSOLUTE': '/" ABSOLUTE'
        'get_filename_component\(_IMPORT_PREFIX "\$\{_IMPORT_PREFIX\}" PATH\)\n(?=if)': ''
        '(_IMPORT_PREFIX\}/lib/[\w-]+\.so)[.\d]+': '\1'
    files:
      # As in AMD's builds. It also spares the machine a need for binutils.
      lib/llvm/bin/x86_64-conda-linux-gnu.cfg: |
        -fuse-ld=lld
    debian:
      - file: pool/main/r/rocm-hipamd/libamdhip64-dev_6.4.3-5_amd64.deb
        suite: forky
        size: 225668
        sha256: f2a3a542d41883f87a45e2d0554c1c84ccf350c836b9e8b35473dadbc34ced5e
        sha1: 179144e35ea3f5e34014ac8f890e49b6bb2c208c
      - file: pool/main/r/rocprim/librocprim-dev_6.4.3-2_all.deb
        suite: forky
        size: 288668
        sha256: d8af1b39b28dbb812441f17aef456722534f4837c996415fa160c2434629522c
        sha1: e0fab229c51e652c06eb3c1fd54b2af92916c2b2
      - file: pool/main/h/hipcub/libhipcub-dev_6.4.3-2_all.deb
        suite: forky
        size: 86632
        sha256: e450e4c090a519e6de81fad726d91c8429a24dc5d7cdca3568d092182a328cee
        sha1: 02aa121ed023758d511c2e572ff4b3544c2d99ee
      - file: pool/main/r/rocthrust/librocthrust-dev_6.4.4-1_all.deb
        suite: forky
        size: 425940
        sha256: 2f5ea09ac67ab71fce706e7c6480dcd2866a5d7495b5b4ba12b30dd78950ee00
        sha1: 83c677c694be57c4936634f64d34f3cc0546501a
    # Only what the tools and libraries above load, not everything that the packages declare.
    conda:
      - file: linux-64/clang-22-22.1.0-default_h99862b1_0.conda
        size: 835553
        sha256: a24a4eb8522693fbfc6c6b9ab1914314437ca0858b8ac6909275b47be3e93e39
      - file: linux-64/clang-tools-22.1.0-default_h99862b1_0.conda
        size: 10639751
        sha256: 2edfe83cf1b6eb4baee5a8de966741bdb3d41944cb83bc9523a1674f7e9613de
      - file: linux-64/compiler-rt22-22.1.0-hb700be7_0.conda
        size: 114932
        sha256: a23f7a8bd6722b41abea88ebd0cea674b0daf8dfee70ece8d2cc798556144675
      - file: noarch/compiler-rt22_linux-64-22.1.0-hffcefe0_0.conda
        size: 48094890
        sha256: a37472aa2288bea0c588ae47aca6291238558303fdc2e814b58b8de64937263b
      - file: linux-64/elfutils-0.194-h849f50c_0.conda
        size: 1289929
        sha256: f71eae7dc8ff9392d225d2d529691b2db16289b7d8009646eeb1adf0caf3937b
      - file: linux-64/hip-runtime-amd-6.3.3-hecca717_2.conda
        size: 9923899
        sha256: 2260ad5df9703f57b4391cd1189a203113e5804d77849dff1969a42769d89ee9
      - file: linux-64/libclang-cpp22.1-22.1.0-default_h99862b1_0.conda
        size: 21661249
        sha256: 914da94dbf829192b2bb360a7684b32e46f047a57de96a2f5ab39a011aeae6ea
      - file: linux-64/libdrm-2.4.129-h7cc23a3_0.conda
        size: 313461
        sha256: ea46b0ca0fa16af1f8b329b740e6cd8b4577c5378fa8717b28a885f70668633d
      - file: linux-64/libgcc-16.2.0-ha9f2e26_7.conda
        size: 1058444
        sha256: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea
      - file: linux-64/libiconv-1.18-h0cb94f2_3.conda
        size: 789471
        sha256: f943117edb9cd4d9c61cc972eee5a34291dc55ea7a6e9e38da104995841cbcb6
      - file: linux-64/libllvm19-19.1.7-hf7376ad_2.conda
        size: 41033274
        sha256: 8310e3bf47af086ef9d4434d69139c888e2c13b66d8815d6dc5e7c272a267538
      - file: linux-64/libllvm22-22.1.0-hf7376ad_0.conda
        size: 44236214
        sha256: 2efe1d8060c6afeb2df037fc61c182fb84e10f49cdbd29ed672e112d4d4ce2d7
      - file: linux-64/libnuma-2.0.18-hb03c661_4.conda
        size: 44657
        sha256: db0a0fc67104196afe6732ff055b30829f984f4cf1e8efff4ea5b2bbb1640da2
      - file: linux-64/libstdcxx-16.2.0-h934c35e_7.conda
        size: 6615436
        sha256: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745
      - file: linux-64/libxml2-16-2.15.4-hbdfff7e_1.conda
        size: 566161
        sha256: 642d5d650a5f877a13ca60b720ae88643a145a30fb7a1065fd96c370595a5e2c
      - file: linux-64/libzlib-1.3.2-h25fd6f3_3.conda
        size: 63713
        sha256: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736
      - file: linux-64/lld-22.1.0-hef48ded_0.conda
        size: 11774344
        sha256: 4a40ef25911e2a42297558999bd0cb2560ff8366fcb6b5d4ace5e523ae205611
      - file: linux-64/llvm-openmp-22.1.8-h3206bd6_1.conda
        size: 6112252
        sha256: cf74ea3b6c8f0c01ae3cea10ff9451e4475eb39ee99a2c0f1f1627630ef888e5
      - file: linux-64/llvm-tools-22-22.1.0-h3b15d91_0.conda
        size: 25332782
        sha256: d1dfea954e527a9bee36baf9a70aca8b8de990f3d0c0371fdd27a77dd5c7589d
      - file: linux-64/patchelf-0.19.2-hee9eb32_0.conda
        size: 152126
        sha256: 74ba13a7cd793cae441317d1963f824b1c45f49adde34f9801b3c766986592c5
      - file: linux-64/rocm-comgr-6.3.3-h4e8538b_0.conda
        size: 19571513
        sha256: 2cd762cd06c2c8cea2d945687165720e90df35a33f48bb833b5a4a925675c22f
      - file: linux-64/rocm-device-libs-6.4.3-hc43e286_0.conda
        size: 560187
        sha256: 40ffc06c3bd954d703d98287ef7c9d412684b5cbf6466d012accbed6d9cff1af
      - file: linux-64/rocr-runtime-6.3.3-h8077cac_2.conda
        size: 844471
        sha256: b6abdc6ddde050d91e6d68e56f8dbbfc08964d13f885796208779080eeba9037
      - file: linux-64/zstd-1.5.7-hb78ec9c_7.conda
        size: 601301
        sha256: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60

  sysroot:
    what: the C and C++ libraries (glibc 2.28, libstdc++ 14)
    links:
      # clang looks for GCC inside a sysroot, so a user's own --sysroot replaces both.
      x86_64-conda-linux-gnu/sysroot/usr/lib/gcc: lib/gcc
    files:
      # Options that start with $ apply only when linking.
      clang.cfg: |
        --sysroot=<CFGDIR>/x86_64-conda-linux-gnu/sysroot
        $-Wl,-rpath,<CFGDIR>/lib/gcc/x86_64-conda-linux-gnu/14.4.0
    conda:
      - file: noarch/kernel-headers_linux-64-4.18.0-he073ed8_9.conda
        size: 1278712
        sha256: 41557eeadf641de6aeae49486cef30d02a6912d8da98585d687894afd65b356a
      - file: noarch/libgcc-devel_linux-64-14.4.0-hd9a9cd0_107.conda
        size: 3090192
        sha256: fb09fdc5d12cc929ff0af73fbd7cf33be7b473a46fe11353a21ec1ffa468c657
      - file: noarch/libstdcxx-devel_linux-64-14.4.0-ha5b54cb_107.conda
        size: 19512223
        sha256: a518b2878cecd324082d334d36907156b68074b18736c111b15ff34efcb22aaf
      - file: noarch/sysroot_linux-64-2.28-h4ee821c_9.conda
        size: 24008591
        sha256: c47299fe37aebb0fcf674b3be588e67e4afb86225be4b0d452c7eb75c086b851

  mlir:
    what: MLIR 21
    conda_prefix: lib/mlir
    tools: [mlir-opt, mlir-translate]
    remove:
      - lib/mlir/CACHEDIR.TAG
      - lib/mlir/include
      - lib/mlir/lib/cmake
      - lib/mlir/lib/objects-Release
      - lib/mlir/lib/*.a
      - lib/mlir/lib/lib*san.so*
    conda:
      - file: linux-64/libgcc-16.2.0-ha9f2e26_7.conda
        size: 1058444
        sha256: e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea
      - file: linux-64/libiconv-1.18-h0cb94f2_3.conda
        size: 789471
        sha256: f943117edb9cd4d9c61cc972eee5a34291dc55ea7a6e9e38da104995841cbcb6
      - file: linux-64/libllvm21-21.1.8-hf7376ad_0.conda
        size: 44333366
        sha256: 91bb4f5be1601b40b4995911d785e29387970f0b3c80f33f7f9028f95335399f
      - file: linux-64/libmlir21-21.1.8-hb700be7_0.conda
        size: 24966462
        sha256: a7bc22a10228860611a9db0e1a1f9c6e61d021517db2b4d152aeb765abe93a91
      - file: linux-64/libstdcxx-16.2.0-h934c35e_7.conda
        size: 6615436
        sha256: fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745
      - file: linux-64/libxml2-16-2.15.4-hbdfff7e_1.conda
        size: 566161
        sha256: 642d5d650a5f877a13ca60b720ae88643a145a30fb7a1065fd96c370595a5e2c
      - file: linux-64/libzlib-1.3.2-h25fd6f3_3.conda
        size: 63713
        sha256: eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736
      - file: linux-64/mlir-21.1.8-hea31c11_0.conda
        size: 38220654
        sha256: 35293a5345cf797dc927e57b412c1ce1a2ff851a0cb62fe7353407c060377317
      - file: linux-64/zstd-1.5.7-hb78ec9c_7.conda
        size: 601301
        sha256: 47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60

  # The last headers for NVIDIA that Debian has packaged.
  hip-nvidia:
    what: HIP 5.7's headers for NVIDIA
    debian_moves: {usr/include: include}
    debian:
      - file: pool/main/r/rocm-hipamd/libamdhip64-dev_5.7.1-6+deb13u1_amd64.deb
        suite: trixie
        size: 199828
        sha256: 471242c9d89ce6aca57b2dc75eabbeb872d787f70d3b92144c58bb444e6256a1
        sha1: 9b58b809c5bdb30b199ab8e4c2c460fd65786935

  # nvcc and NVRTC, under NVIDIA's licence: the newest CUDA that those headers compile with.
  cuda:
    what: CUDA 12.9
    remove: [CACHEDIR.TAG, nvvm/lib64, "**/*.alt.so*"]
    links: {targets/x86_64-linux/nvvm: nvvm}
    edits:
      # From 2.41, as in Debian 13, glibc declares these too, and as noexcept.
      targets/x86_64-linux/include/crt/math_functions.h:
        '(?m)^(extern __DEVICE_FUNCTIONS_DECL__ .* (?:sin|cos)pif?\(\w+ x\));':
          '\1\n#if defined(__cplusplus) && __GLIBC_MINOR__ >= 41\nnoexcept\n#endif\n;'
    conda:
      - file: noarch/cuda-cccl_linux-64-12.9.27-ha770c72_0.conda
        size: 1150650
        sha256: 2ee3b9564ca326226e5cda41d11b251482df8e7c757e333d28ec75213c75d126
      - file: noarch/cuda-crt-dev_linux-64-12.9.86-ha770c72_2.conda
        size: 94239
        sha256: e6257534c4b4b6b8a1192f84191c34906ab9968c92680fa09f639e7846a87304
      - file: linux-64/cuda-crt-tools-12.9.86-ha770c72_2.conda
        size: 29138
        sha256: 2da9964591af14ba11b2379bed01d56e7185260ee0998d1a939add7fb752db45
      - file: noarch/cuda-cudart-dev_linux-64-12.9.79-h3f2d84a_0.conda
        size: 389140
        sha256: ffe86ed0144315b276f18020d836c8ef05bf971054cf7c3eb167af92494080d5
      - file: noarch/cuda-cudart-static_linux-64-12.9.79-h3f2d84a_0.conda
        size: 1148889
        sha256: d435f8a19b59b52ce460ee3a6bfd877288a0d1d645119a6ba60f1c3627dc5032
      - file: noarch/cuda-cudart_linux-64-12.9.79-h3f2d84a_0.conda
        size: 197249
        sha256: 6cde0ace2b995b49d0db2eefb7bc30bf00ffc06bb98ef7113632dec8f8907475
      - file: noarch/cuda-nvcc-dev_linux-64-12.9.86-he91c749_2.conda
        size: 28121
        sha256: a1672a34439a72869de9e011e935d41b62fc8dfb1a2700e85ed8a7a129b79981
      - file: linux-64/cuda-nvcc-impl-12.9.86-h85509e4_2.conda
        size: 27215
        sha256: 961cf20d411b7685cd744e6c6ed35efea547d095c62151d6f3053d9931bb994d
      - file: linux-64/cuda-nvcc-tools-12.9.86-he02047a_2.conda
        size: 27380012
        sha256: 0e849be7b5e4832ca218ec2c48a9ba3a15a984f629e2e54f38a53f4f57220341
      - file: linux-64/cuda-nvrtc-12.9.86-hecca717_1.conda
        size: 67168282
        sha256: 68f81268c25befa9b70dc49af469ab0eb131960e3700b9a4edb46a32da343a28
      - file: linux-64/cuda-nvvm-impl-12.9.86-h4bc722e_2.conda
        size: 21425520
        sha256: f4d34556174e4faa9d374ba2244707082870e1bbc1bb441ad3d9d2cea37da6af
      - file: linux-64/cuda-nvvm-tools-12.9.86-h4bc722e_2.conda
        size: 24246736
        sha256: 45f5e881ed0d973132a5475a0b5c066db6e748ef3a831a14dba8374b252e0067
      - file: linux-64/cuda-profiler-api-12.9.79-h7938cbb_1.conda
        size: 23668
        sha256: 4f679dfbf2bf2d17abb507f31b0176c0e3572337b5005b9e36179948a53988ac
