// Only the device passes read this file.
#pragma once

#define GAIN 2.0f
