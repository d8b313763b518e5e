/* Normal deviates in bulk, about ten times as fast as bl_random_normal. */
#ifndef BL_BASE_NORMALS_H
#define BL_BASE_NORMALS_H

#include "base/context.h"
#include "base/random.h"

/** Local. The first count deviates of a stream, so each block of rows needs its own substream. */
void bl_fill_normals(const bl_context *ctx, bl_stream stream, float *out, int64_t count);

#endif
