#include "table/picture.h"

#include <string.h>

bool bl_suits_images(const int axes[3], const bl_table *table)
{
    return axes[0] == 0 || table->image[0] == 0 ||
           memcmp(axes, table->image, sizeof table->image) == 0;
}

bool bl_check_images(bl_context *ctx, const char *whose, const int axes[3], const char *others,
                     const bl_table *table)
{
    const int *other = table->image;
    return bl_suits_images(axes, table) ||
           bl_fail(ctx, BALLAST_ERR_INPUT,
                   "%s images are %d x %d x %d, but %s are %d x %d x %d; store both in one shape",
                   whose, axes[0], axes[1], axes[2], others, other[0], other[1], other[2]);
}
