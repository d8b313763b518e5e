/* Every collective opens with the reduction of an envelope, which says who has failed and holds the
 * collective's items if they fit. Its size never varies, so a rank that has failed can take part in
 * the next collective without knowing what that is. All local. */
#ifndef BL_COMM_ENVELOPE_H
#define BL_COMM_ENVELOPE_H

#include "base/context.h"

typedef enum bl_reduction {
    BL_SUM_INT64, /* wraps around, so it serves unsigned values too */
    BL_MAX_INT64,
    BL_MAX_INT32,
    BL_MIN_INT32,
    BL_MAX_UINT8,
    BL_MAX_DOUBLE,
    BL_MIN_DOUBLE,
    BL_MAX_FLOAT,
    BL_OR_BYTES
} bl_reduction;

/** Merges *count items into as many others, with a result that no order can change. MPI calls it,
 * and so fixes the arguments. */
typedef void bl_combine_fn(const void *from, void *into, const int *count, void *unused);

typedef struct bl_combining {
    size_t size; /* of an item */
    bl_combine_fn *merge;
    bool standard; /* merge does what `reduction` says, so a transport may use its own */
    bl_reduction reduction;
    bool ranks_below; /* alone take part in a rank's result; that of rank 0 is undefined */
} bl_combining;

bl_combining bl_combining_for(bl_reduction reduction);

/* Within what MPI sends without a handshake, and a sixth of a microsecond at 100 Gb/s. */
enum { BL_ENVELOPE_ROOM = 2032, BL_NOBODY = INT32_MAX };

typedef struct bl_envelope {
    int32_t culprit; /* the least claim to a failure, or BL_NOBODY */
    int32_t count;
    _Alignas(16) char items[BL_ENVELOPE_ROOM];
} bl_envelope;

/** merge is this rank's, and NULL if it brings no items. */
void bl_merge_envelopes(const bl_envelope *from, bl_envelope *into, bl_combine_fn *merge);

#endif
