#include "comm/envelope.h"

#define MERGE(name, type, result)                                                                  \
    static void name(const void *from, void *into, const int *count, void *unused)                 \
    {                                                                                              \
        (void)unused;                                                                              \
        for (int i = 0, n = *count; i < n; i++) {                                                  \
            const type a = ((type *)into)[i], b = ((const type *)from)[i];                         \
            ((type *)into)[i] = (result);                                                          \
        }                                                                                          \
    }
MERGE(sum_int64, uint64_t, a + b)
MERGE(max_int64, int64_t, BL_MAX(a, b))
MERGE(max_int32, int32_t, BL_MAX(a, b))
MERGE(min_int32, int32_t, BL_MIN(a, b))
MERGE(max_uint8, uint8_t, BL_MAX(a, b))
MERGE(max_double, double, BL_MAX(a, b))
MERGE(min_double, double, BL_MIN(a, b))
MERGE(max_float, float, BL_MAX(a, b))
MERGE(or_bytes, uint8_t, a | b)

bl_combining bl_combining_for(bl_reduction reduction)
{
    static const bl_combining kinds[] = {
        [BL_SUM_INT64] = {8, sum_int64},   [BL_MAX_INT64] = {8, max_int64},
        [BL_MAX_INT32] = {4, max_int32},   [BL_MIN_INT32] = {4, min_int32},
        [BL_MAX_UINT8] = {1, max_uint8},   [BL_MAX_DOUBLE] = {8, max_double},
        [BL_MIN_DOUBLE] = {8, min_double}, [BL_MAX_FLOAT] = {4, max_float},
        [BL_OR_BYTES] = {1, or_bytes}};
    return (bl_combining){kinds[reduction].size, kinds[reduction].merge, true, reduction};
}

void bl_merge_envelopes(const bl_envelope *from, bl_envelope *into, bl_combine_fn *merge)
{
    into->culprit = BL_MIN(into->culprit, from->culprit);
    /* A rank that has failed may merge the envelopes of two that have not; its own then voids them.
     */
    if (into->culprit == BL_NOBODY && merge)
        merge(from->items, into->items, &into->count, NULL);
}
