// Two gpu.launch regions, whose kernels get the same name. They use math, workgroup memory, a barrier,
// two dimensions and registered host memory. The exit status is the number of wrong values, at most 1.
func.func @main() -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c63 = arith.constant 63 : index
  %c64 = arith.constant 64 : index
  %step = arith.constant 0.01 : f32
  %tolerance = arith.constant 1.0e-4 : f32
  %false = arith.constant false
  %data = memref.alloc() : memref<4x64xf32>
  %unranked = memref.cast %data : memref<4x64xf32> to memref<*xf32>
  gpu.host_register %unranked : memref<*xf32>

  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c4, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %sum = arith.addi %tx, %by : index
    %whole = arith.index_cast %sum : index to i32
    %real = arith.sitofp %whole : i32 to f32
    %x = arith.mulf %real, %step : f32
    %sine = math.sin %x : f32
    %y = math.exp %sine : f32
    memref.store %y, %data[%by, %tx] : memref<4x64xf32>
    gpu.terminator
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c4, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
             workgroup(%row : memref<64xf32, #gpu.address_space<workgroup>>) {
    %own = memref.load %data[%bx, %tx] : memref<4x64xf32>
    memref.store %own, %row[%tx] : memref<64xf32, #gpu.address_space<workgroup>>
    gpu.barrier
    %mirror = arith.subi %c63, %tx : index
    %other = memref.load %row[%mirror] : memref<64xf32, #gpu.address_space<workgroup>>
    %root = math.sqrt %other : f32
    memref.store %root, %data[%bx, %tx] : memref<4x64xf32>
    gpu.terminator
  }

  %failed = scf.for %r = %c0 to %c4 step %c1 iter_args(%before = %false) -> i1 {
    %in_row = scf.for %c = %c0 to %c64 step %c1 iter_args(%so_far = %before) -> i1 {
      %mirror = arith.subi %c63, %c : index
      %sum = arith.addi %mirror, %r : index
      %whole = arith.index_cast %sum : index to i32
      %real = arith.sitofp %whole : i32 to f32
      %x = arith.mulf %real, %step : f32
      %sine = math.sin %x : f32
      %y = math.exp %sine : f32
      %expected = math.sqrt %y : f32
      %got = memref.load %data[%r, %c] : memref<4x64xf32>
      %error = arith.subf %got, %expected : f32
      %size = math.absf %error : f32
      %is_wrong = arith.cmpf ugt, %size, %tolerance : f32
      %any = arith.ori %so_far, %is_wrong : i1
      scf.yield %any : i1
    }
    scf.yield %in_row : i1
  }
  gpu.host_unregister %unranked : memref<*xf32>
  %status = arith.extui %failed : i1 to i32
  return %status : i32
}
