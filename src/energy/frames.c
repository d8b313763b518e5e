#include "energy/frames.h"

#include <math.h>
#include <string.h>

#include "base/elementary.h"
#include "comm/layout.h"
#include "energy/mixture.h"
#include "kernel/matrix.h"

static int64_t matrix_of(const bl_frames *frames, int k)
{
    return (int64_t)k * frames->dimensions * frames->padded;
}

/* In place, solves factor x = vector. */
static void substitute(const double *factor, int d, int first_not_zero, double *vector)
{
    for (int i = first_not_zero; i < d; i++) {
        for (int j = first_not_zero; j < i; j++)
            vector[i] -= factor[i * d + j] * vector[j];
        vector[i] /= factor[i * d + i];
    }
}

static void set_frame(bl_frames *frames, int k, const double *gaussian, double *vector)
{
    const int d = frames->dimensions, padded = frames->padded;
    const double *mean = gaussian + 1, *factor = mean + d;
    const int64_t matrix = matrix_of(frames, k);
    double log_height = bl_log(gaussian[0]);
    for (int j = 0; j < d; j++) {
        memset(vector, 0, (size_t)d * sizeof *vector);
        vector[j] = 1;
        substitute(factor, d, j, vector);
        for (int i = j; i < d; i++) {
            frames->inward[matrix + j * padded + i] = (float)vector[i];
            frames->outward[matrix + j * padded + i] = (float)factor[i * d + j];
            frames->slope_inward[matrix + i * padded + j] = (float)factor[i * d + j];
        }
        log_height -= bl_log(factor[j * d + j]);
    }
    substitute(factor, d, 0, memcpy(vector, mean, (size_t)d * sizeof *vector));
    for (int j = 0; j < d; j++) {
        frames->mean[k * padded + j] = (float)mean[j];
        frames->origin[k * padded + j] = (float)-vector[j];
    }
    frames->log_height[k] = (float)log_height;
    frames->reach[k] = gaussian[0] + (k > 0 ? frames->reach[k - 1] : 0);
}

bool bl_frames_for(bl_pool *pool, int dimensions, bl_base_mixture base, bl_frames *frames)
{
    const int padded = bl_matrix_padded(dimensions), count = base.count;
    const int64_t matrices = (int64_t)count * dimensions * padded;
    double *vector = BL_NEW(pool, double, dimensions);
    *frames = (bl_frames){count,
                          dimensions,
                          padded,
                          .reach = BL_NEW(pool, double, count),
                          .log_height = BL_NEW(pool, float, count),
                          .outward = BL_NEW(pool, float, matrices),
                          .mean = BL_NEW(pool, float, count *padded),
                          .inward = BL_NEW(pool, float, matrices),
                          .origin = BL_NEW(pool, float, count *padded),
                          .slope_inward = BL_NEW(pool, float, matrices),
                          .moved = BL_NEW(pool, float, BL_BLOCK_ROWS *padded),
                          .log_terms = BL_NEW(pool, float, BL_BLOCK_ROWS *count)};
    for (int64_t k = 0; bl_ok(pool->ctx) && k < count; k++)
        set_frame(frames, (int)k, base.gaussians + k * bl_gaussian_values(dimensions), vector);
    return bl_ok(pool->ctx);
}

void bl_draw_frames(const bl_frames *frames, bl_stream stream, bool stratified, int count,
                    uint8_t *frame)
{
    const double golden = 0.6180339887498949;
    for (int i = 0; i < count; i++) {
        double place =
            bl_random_uniform(stream, stratified ? 0 : i, 0) + (stratified ? i * golden : 0);
        place -= floor(place);
        frame[i] = 0;
        while (frame[i] + 1 < frames->count && frames->reach[frame[i]] <= place)
            frame[i]++;
    }
}

/* Leaves start + rows times frame k's matrix in frames->moved. */
static void transform(const bl_context *ctx, bl_frames *frames, int k, const float *matrices,
                      const float *starts, const float *rows, int count)
{
    ctx->kernels->matrix->multiply(
        &(bl_product){.rows = count,
                      .inner = frames->dimensions,
                      .columns = frames->padded,
                      .left = rows,
                      .row_step = frames->dimensions,
                      .inner_step = 1,
                      .right = matrices + matrix_of(frames, k),
                      .start = starts ? starts + k * frames->padded : NULL,
                      .out = frames->moved});
}

typedef struct strided {
    const float *in;
    int in_stride;
    float *out;
    int out_stride;
} strided;

static void transform_each(const bl_context *ctx, bl_frames *frames, const float *matrices,
                           const float *starts, const uint8_t *frame, int count, strided rows)
{
    for (int i = 0; i < count; i++) {
        const float *row = rows.in + i * rows.in_stride;
        if (frames->count > 0)
            transform(ctx, frames, frame[i], matrices, starts, row, 1);
        memmove(rows.out + i * rows.out_stride, frames->count > 0 ? frames->moved : row,
                (size_t)frames->dimensions * sizeof(float));
    }
}

void bl_leave_frames(const bl_context *ctx, bl_frames *frames, const float *points,
                     const uint8_t *frame, int count, float *out, int stride)
{
    transform_each(ctx, frames, frames->outward, frames->mean, frame, count,
                   (strided){points, frames->dimensions, out, stride});
}

void bl_slopes_in_frames(const bl_context *ctx, bl_frames *frames, const float *slopes, int stride,
                         const uint8_t *frame, int count, float *out)
{
    transform_each(ctx, frames, frames->slope_inward, NULL, frame, count,
                   (strided){slopes, stride, out, frames->dimensions});
}

/* It leaves each frame's share at each point in log_terms. */
void bl_frames_density(const bl_context *ctx, bl_frames *frames, const float *points, int count,
                       float *log_density)
{
    const int d = frames->dimensions;
    for (int k = 0; k < frames->count; k++) {
        transform(ctx, frames, k, frames->inward, frames->origin, points, count);
        for (int i = 0; i < count; i++)
            frames->log_terms[i * frames->count + k] =
                frames->log_height[k] - bl_half_square(frames->moved + i * frames->padded, d);
    }
    for (int i = 0; i < count; i++)
        log_density[i] =
            frames->count > 0
                ? bl_shares_of_logs(ctx, frames->log_terms + i * frames->count, frames->count)
                : -bl_half_square(points + i * d, d);
}

void bl_assign_frames(const bl_context *ctx, bl_frames *frames, bl_stream stream,
                      const float *points, int count, uint8_t *frame)
{
    float log_density[BL_BLOCK_ROWS];
    bl_frames_density(ctx, frames, points, count, log_density);
    for (int i = 0; i < count; i++) {
        const float *share = frames->log_terms + i * frames->count;
        float left = (float)bl_random_uniform(stream, i, 0) - share[0];
        for (frame[i] = 0; left > 0 && frame[i] + 1 < frames->count;)
            left -= share[++frame[i]];
    }
}

void bl_enter_frames(const bl_context *ctx, bl_frames *frames, bl_stream stream, float *points,
                     int count, uint8_t *frame)
{
    if (frames->count == 0)
        return;
    bl_assign_frames(ctx, frames, stream, points, count, frame);
    transform_each(ctx, frames, frames->inward, frames->origin, frame, count,
                   (strided){points, frames->dimensions, points, frames->dimensions});
}
