"""Times amdgpu-driver against clang and ccache. docs/benchmarks.md has the method."""
