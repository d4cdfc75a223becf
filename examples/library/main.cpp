#include <stdio.h>

#include "scale.h"

int main() {
    float values[] = {1, 2, 3};
    if (const char* problem = scale(values, 3))
        printf("scale: the kernel was not run (%s)\n", problem);
    else
        printf("scale: %g %g %g\n", values[0], values[1], values[2]);
}
