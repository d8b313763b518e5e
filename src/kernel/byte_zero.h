#ifndef BL_KERNEL_BYTE_ZERO_H
#define BL_KERNEL_BYTE_ZERO_H

/* A byte holds its coordinate plus this, since x86 multiplies unsigned bytes with signed ones. */
#ifdef __aarch64__
enum { BL_BYTE_ZERO = 0 };
#else
enum { BL_BYTE_ZERO = 128 };
#endif

#endif
