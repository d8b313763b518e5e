#include "base/normals.h"

#include <math.h>
#include <string.h>

#include "kernel/elementary.h"

enum { PAIRS = 128 };

/* Marsaglia's polar method: it needs only a logarithm, which is taken over an array. */
void bl_fill_normals(const bl_context *ctx, bl_stream stream, float *out, int64_t count)
{
    int64_t draw = 0;
    for (int64_t done = 0; done < count; done += 2 * PAIRS) {
        const int wanted = (int)BL_MIN(2 * PAIRS, count - done), pairs = (wanted + 1) / 2;
        float point[PAIRS][2], square[PAIRS], logarithm[PAIRS];
        for (int i = 0; i < pairs;) {
            uint64_t bits = bl_random_bits(stream, draw++, 0);
            point[i][0] = (float)(int32_t)(uint32_t)bits * 0x1p-31F;
            point[i][1] = (float)(int32_t)(uint32_t)(bits >> 32) * 0x1p-31F;
            square[i] = point[i][0] * point[i][0] + point[i][1] * point[i][1];
            i += square[i] > 0 && square[i] < 1;
        }
        ctx->kernels->elementary->log32(square, pairs, logarithm);
        for (int i = 0; i < pairs; i++) {
            float factor = sqrtf(-2 * logarithm[i] / square[i]);
            point[i][0] *= factor;
            point[i][1] *= factor;
        }
        memcpy(out + done, point, (size_t)wanted * sizeof *out);
    }
}
