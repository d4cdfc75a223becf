# A kernel that calls a device function from a static library: make -j GPU_TARGETS=gfx90a,gfx1100
HIPCXX ?= amdgpu-driver
GPU_TARGETS ?= gfx90a
HIPFLAGS = -O3 -fgpu-rdc --offload-arch=$(GPU_TARGETS)

evaluate: main.o libpolynomial.a
	+$(HIPCXX) $(HIPFLAGS) main.o -L. -lpolynomial -o $@

libpolynomial.a: polynomial.o
	$(AR) rcs $@ $^

%.o: %.hip
	+$(HIPCXX) $(HIPFLAGS) -c $< -o $@

clean:
	$(RM) evaluate *.o *.a

.PHONY: clean
