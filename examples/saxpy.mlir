// y = a * x + y in MLIR's gpu dialect, with a host part that checks every element.
//
//   amdgpu-driver run examples/saxpy.mlir                                   on this machine's GPU
//   amdgpu-driver examples/saxpy.mlir --offload-arch=gfx90a -o saxpy        the program
//   amdgpu-driver examples/saxpy.mlir --offload-arch=gfx90a -c -o saxpy.co  the kernel alone

module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @saxpy(%a: f32, %x: memref<?xf32>, %y: memref<?xf32>) kernel {
      %c0 = arith.constant 0 : index
      %block = gpu.block_id x
      %width = gpu.block_dim x
      %thread = gpu.thread_id x
      %blocks = gpu.grid_dim x
      %start = arith.muli %block, %width : index
      %first = arith.addi %start, %thread : index
      %stride = arith.muli %blocks, %width : index
      %n = memref.dim %x, %c0 : memref<?xf32>
      scf.for %i = %first to %n step %stride {
        %xi = memref.load %x[%i] : memref<?xf32>
        %yi = memref.load %y[%i] : memref<?xf32>
        %sum = math.fma %a, %xi, %yi : f32
        memref.store %sum, %y[%i] : memref<?xf32>
      }
      gpu.return
    }
  }

  llvm.func @printf(!llvm.ptr, ...) -> i32
  llvm.mlir.global private constant @report("saxpy: %d of %d values are wrong\0A\00")

  func.func @main() -> i32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %blocks = arith.constant 64 : index
    %threads = arith.constant 256 : index
    %n = arith.constant 100000 : index
    %a = arith.constant 2.0 : f32
    %one = arith.constant 1.0 : f32
    %zero = arith.constant 0 : i32

    %x = memref.alloc(%n) : memref<?xf32>
    %y = memref.alloc(%n) : memref<?xf32>
    scf.for %i = %c0 to %n step %c1 {
      %whole = arith.index_cast %i : index to i32
      %value = arith.sitofp %whole : i32 to f32
      memref.store %value, %x[%i] : memref<?xf32>
      memref.store %one, %y[%i] : memref<?xf32>
    }

    %device_x = gpu.alloc(%n) : memref<?xf32>
    %device_y = gpu.alloc(%n) : memref<?xf32>
    gpu.memcpy %device_x, %x : memref<?xf32>, memref<?xf32>
    gpu.memcpy %device_y, %y : memref<?xf32>, memref<?xf32>
    gpu.launch_func @kernels::@saxpy blocks in (%blocks, %c1, %c1) threads in (%threads, %c1, %c1)
        args(%a : f32, %device_x : memref<?xf32>, %device_y : memref<?xf32>)
    gpu.memcpy %y, %device_y : memref<?xf32>, memref<?xf32>
    gpu.dealloc %device_x : memref<?xf32>
    gpu.dealloc %device_y : memref<?xf32>

    // These are whole numbers below 2^24, so they are exact.
    %wrong = scf.for %i = %c0 to %n step %c1 iter_args(%count = %zero) -> i32 {
      %xi = memref.load %x[%i] : memref<?xf32>
      %got = memref.load %y[%i] : memref<?xf32>
      %scaled = arith.mulf %a, %xi : f32
      %expected = arith.addf %scaled, %one : f32
      %differs = arith.cmpf une, %got, %expected : f32
      %step = arith.extui %differs : i1 to i32
      %next = arith.addi %count, %step : i32
      scf.yield %next : i32
    }
    memref.dealloc %x : memref<?xf32>
    memref.dealloc %y : memref<?xf32>

    %format = llvm.mlir.addressof @report : !llvm.ptr
    %total = arith.index_cast %n : index to i32
    %printed = llvm.call @printf(%format, %wrong, %total) vararg(!llvm.func<i32 (ptr, ...)>)
        : (!llvm.ptr, i32, i32) -> i32
    %failed = arith.cmpi ne, %wrong, %zero : i32
    %status = arith.extui %failed : i1 to i32
    return %status : i32
  }
}
