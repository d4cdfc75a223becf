// The library's interface. It is plain C++, so any compiler can build its users.
#pragma once

// Scales the values on the GPU. Returns null, or why that could not be done.
const char* scale(float* values, unsigned count);
