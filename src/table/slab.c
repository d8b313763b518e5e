#include "table/slab.h"

#include <string.h>

#include "base/stretches.h"

bool bl_slab_reach(bl_slab *slab, int first, int count)
{
    const bl_table *whole = slab->whole;
    if (first >= slab->first && first + count <= slab->first + slab->held.columns)
        return true;
    const size_t size = bl_type_size(whole->type);
    const int64_t fitting = bl_stretch_length(slab->pool->ctx, size * (size_t)whole->rows.count);
    if (fitting >= whole->columns) {
        slab->held = *whole;
        return true;
    }
    const int columns = BL_MIN(BL_MAX(count, (int)fitting), whole->columns - first);
    const size_t bytes = (size_t)columns * size;
    bl_release(slab->pool, slab->held.values);
    char *values = bl_alloc(slab->pool, whole->rows.count, bytes);
    slab->held =
        (bl_table){.rows = whole->rows, .columns = columns, .type = whole->type, .values = values};
    slab->first = first;
    for (int64_t row = 0; values && row < whole->rows.count; row++)
        memcpy(values + row * bytes,
               (const char *)whole->values + row * bl_row_bytes(whole) + first * size, bytes);
    return values != NULL;
}
