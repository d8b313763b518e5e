/* For kernel tests, which are also cross-compiled and so use nothing but the C library. */
#ifndef TESTS_KERNEL_CHECK_H
#define TESTS_KERNEL_CHECK_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernel/kernels.h"

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition);                \
            exit(EXIT_FAILURE);                                                                    \
        }                                                                                          \
    } while (0)

/* The next value, in [-1, 1), of a sequence that the first state decides. */
static inline double next_value(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (double)(*state >> 11) * 0x1p-52 - 1.0;
}

/* The body of main: run test on each set that this CPU has, beside the portable one. */
static inline int check_every_set(void (*test)(const bl_kernels *set, const bl_kernels *portable))
{
    for (int i = 0; bl_kernels_available(i); i++) {
        fprintf(stderr, "%s\n", bl_kernels_available(i)->name);
        test(bl_kernels_available(i), bl_kernels_named("portable"));
    }
    return EXIT_SUCCESS;
}

#endif
