# make -j GPU_TARGETS=gfx90a,gfx1100
HIPCXX ?= amdgpu-driver
GPU_TARGETS ?= gfx90a
HIPFLAGS ?= -O3

# The + lets the driver share make's job slots, which make 4.3 and older otherwise keep to themselves.
%.o: %.hip
	+$(HIPCXX) $(HIPFLAGS) --offload-arch=$(GPU_TARGETS) -MMD -MP -c $< -o $@

scale: main.o scale.o
	$(HIPCXX) $^ -o $@

main.o: scale.h

clean:
	$(RM) scale *.o *.d

.PHONY: clean
-include scale.d
