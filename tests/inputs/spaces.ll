; Every address space that has a form in SPIR-V, with names and strings that look like what is rewritten.
target triple = "amdgcn-amd-amdhsa"

@tile = internal addrspace(3) global [64 x i32] undef
@table = internal addrspace(4) constant [4 x i32] [i32 3, i32 1, i32 4, i32 1]
@flag = global i32 7
@words = addrspace(1) global [16 x i8] c"ptr addrspace(5)"

declare i32 @llvm.amdgcn.workitem.id.x()
declare ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
declare void @llvm.amdgcn.s.barrier()

define internal i32 @read.ptr(ptr %ptr) noinline {
  %value = load i32, ptr %ptr
  ret i32 %value
}

define amdgpu_kernel void @spaces(ptr %out, ptr addrspace(1) %count) {
  %own = alloca i32, addrspace(5)
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %at_size = getelementptr i8, ptr addrspace(4) %packet, i64 12
  %size = load i32, ptr addrspace(4) %at_size
  %at_table = getelementptr [4 x i32], ptr addrspace(4) @table, i32 0, i32 %thread
  %factor = load i32, ptr addrspace(4) %at_table
  %product = mul i32 %size, %factor
  store i32 %product, ptr addrspace(5) %own
  %flat = addrspacecast ptr addrspace(5) %own to ptr
  %value = call i32 @read.ptr(ptr %flat)
  %at_tile = getelementptr [64 x i32], ptr addrspace(3) @tile, i32 0, i32 %thread
  store i32 %value, ptr addrspace(3) %at_tile
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  %first = load i32, ptr addrspace(3) @tile
  %before = atomicrmw add ptr addrspace(1) %count, i32 %first syncscope("agent") monotonic
  store i32 %before, ptr %out
  store i32 %before, ptr @flag
  ret void
}
