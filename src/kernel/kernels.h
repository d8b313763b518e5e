/* The dispatch table. Each file in kernel/ other than kernels.c is one family of hot loops,
 * compiled once per instruction set; FAMILY.c defines `const struct bl_FAMILY_kernels
 * BL_KERNELS(FAMILY)`, which FAMILY.h describes. The build lists the families in families.h.
 * Kernels are local, do not allocate, and give the same bits on every instruction set unless they
 * only filter. */
#ifndef BL_KERNEL_KERNELS_H
#define BL_KERNEL_KERNELS_H

#include "kernel/families.h"

#define BL_PASTE_(family, isa) bl_##family##_##isa
#define BL_PASTE(family, isa) BL_PASTE_(family, isa)
#define BL_KERNELS(family) BL_PASTE(family, BL_ISA)

#define BL_FAMILY_MEMBER(family, isa) const struct bl_##family##_kernels *family;
typedef struct bl_kernels {
    const char *name;
    BL_KERNEL_FAMILIES(BL_FAMILY_MEMBER, )
} bl_kernels;

/** The sets that this CPU can run, fastest first and "portable" last; NULL past the end. */
const bl_kernels *bl_kernels_available(int index);

/** The available set with this name, or NULL. */
const bl_kernels *bl_kernels_named(const char *name);

#endif
