// A three-point blur in OpenCL C.
//
//   amdgpu-driver examples/blur.cl --offload-arch=mi300x --runtime=hsa -c -o blur.hsaco

kernel void blur(global float *out, global const float *in, int n) {
  int i = get_global_id(0);
  if (i < n) out[i] = 0.25f * in[max(i - 1, 0)] + 0.5f * in[i] + 0.25f * in[min(i + 1, n - 1)];
}
