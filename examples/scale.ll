; out[i] = exp(a * in[i]), as a compiler would emit it: no processor is named, so it serves any target.
;
;   amdgpu-driver examples/scale.ll --offload-arch=gfx90a,gfx1100,amdgcnspirv -c -o scale.hipfb

target triple = "amdgcn-amd-amdhsa"

declare i32 @llvm.amdgcn.workgroup.id.x()
declare i32 @llvm.amdgcn.workitem.id.x()
declare float @__ocml_exp_f32(float)

define amdgpu_kernel void @scale(ptr addrspace(1) %out, ptr addrspace(1) %in, float %a, i32 %n) #0 {
entry:
  %block = call i32 @llvm.amdgcn.workgroup.id.x()
  %thread = call i32 @llvm.amdgcn.workitem.id.x()
  %first = mul i32 %block, 256
  %i = add i32 %first, %thread
  %inside = icmp ult i32 %i, %n
  br i1 %inside, label %work, label %done

work:
  %from = getelementptr float, ptr addrspace(1) %in, i32 %i
  %x = load float, ptr addrspace(1) %from
  %scaled = fmul float %a, %x
  %y = call float @__ocml_exp_f32(float %scaled)
  %to = getelementptr float, ptr addrspace(1) %out, i32 %i
  store float %y, ptr addrspace(1) %to
  br label %done

done:
  ret void
}

attributes #0 = { "amdgpu-flat-work-group-size"="256,256" }
