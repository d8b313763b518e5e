/* The axes only decide how fast a search is. However poor they are, the gain is measured from their
 * integers, with which all products are exact. */
#include "neighbor/sketch.h"

#include <string.h>

#include "base/random.h"
#include "kernel/matrix.h"

enum { AXES_SAMPLE = 4096, ROWS_AT_ONCE = 128, ITERATIONS = 4, SCORED_AT_ONCE = 48 };

/* Keeps every direction alive, as a share of the mean variance. */
static const float RIDGE = 1e-3F;

static void multiply(const bl_engine *engine, bl_product product)
{
    engine->ctx->kernels->matrix->multiply(&product);
}

/* The second moments of the codes, scaled to a mean diagonal of 1. */
static float *moments_of(bl_engine *engine, bl_pool *pool, const bl_frame *frame, bl_rows rows,
                         int width)
{
    BL_SCRATCH(scratch, engine->ctx);
    const int64_t count = BL_MIN(rows.count, AXES_SAMPLE), entries = (int64_t)width * width;
    const bl_rows sample = bl_sample_rows(scratch, rows, count, 0);
    float *sum = BL_NEW(pool, float, entries), *part = BL_NEW(scratch, float, entries);
    float *points = BL_NEW(scratch, float, ROWS_AT_ONCE *width);
    if (!bl_ok(engine->ctx))
        return NULL;
    for (int64_t first = 0; first < count; first += ROWS_AT_ONCE) {
        const int taken = (int)BL_MIN(ROWS_AT_ONCE, count - first);
        bl_engine_encode(engine, frame, bl_rows_part(sample, first, taken));
        for (int i = 0; i < taken; i++) {
            int16_t code[BL_WIDEST_BYTES];
            memcpy(code, engine->codes.words + i * engine->codes.stride,
                   (size_t)engine->space.width * sizeof *code);
            for (int j = 0; j < engine->space.width; j++)
                points[i * width + j] = code[j];
        }
        multiply(engine, (bl_product){width, taken, width, points, 1, width, points, NULL, part});
        for (int64_t at = 0; at < entries; at++)
            sum[at] += part[at];
    }
    float trace = 1;
    for (int j = 0; j < width; j++)
        trace += sum[j * width + j];
    for (int64_t at = 0; at < entries; at++)
        sum[at] *= (float)width / trace;
    for (int j = 0; j < engine->space.width; j++)
        sum[j * width + j] += RIDGE;
    return sum;
}

static float dot(const float *a, const float *b, int width)
{
    float lane[BL_MATRIX_LANES] = {0}, sum = 0;
    for (int j = 0; j < width; j += BL_MATRIX_LANES)
        for (int i = 0; i < BL_MATRIX_LANES; i++)
            lane[i] += a[j + i] * b[j + i];
    for (int i = 0; i < BL_MATRIX_LANES; i++)
        sum += lane[i];
    return sum;
}

static void orthonormalise(float *axes, int count, int width)
{
    for (float *axis = axes; axis < axes + count * width; axis += width) {
        for (const float *earlier = axes; earlier < axis; earlier += width) {
            const float shared = dot(axis, earlier, width);
            for (int j = 0; j < width; j++)
                axis[j] -= shared * earlier[j];
        }
        const float factor = 1 / sqrtf(dot(axis, axis, width) + 1e-30F);
        for (int j = 0; j < width; j++)
            axis[j] *= factor;
    }
}

bool bl_principal_axes(bl_engine *engine, bl_pool *pool, const bl_frame *frame, bl_rows rows,
                       int count, bl_axes *axes)
{
    BL_SCRATCH(scratch, engine->ctx);
    const int width = bl_matrix_padded(engine->space.width), entries = count * width;
    const float *moments = moments_of(engine, scratch, frame, rows, width);
    float *before = BL_NEW(scratch, float, entries);
    *axes = (bl_axes){BL_NEW(pool, float, entries), width};
    if (!bl_ok(engine->ctx))
        return false;
    const bl_stream stream = bl_stream_for(0, "neighbor.axes");
    for (int at = 0; at < entries; at += 8) {
        const uint64_t bits = bl_random_bits(stream, at, 0);
        for (int i = 0; i < 8; i++)
            axes->values[at + i] = (float)(bits >> 8 * i & 255) - 127.5F;
    }
    for (int i = 0; i < ITERATIONS; i++) {
        memcpy(before, axes->values, (size_t)entries * sizeof *before);
        multiply(engine,
                 (bl_product){count, width, width, before, width, 1, moments, NULL, axes->values});
        orthonormalise(axes->values, count, width);
    }
    return true;
}

double bl_axes_cycles(int width, int count)
{
    return (double)width * (AXES_SAMPLE * width / 10.0 + ITERATIONS * count * count / 2.0);
}

/* Turns the axes within their span, so that all have about the same variance and one grid suits
 * them. Gives the array that holds the result. */
static const float *mix(float *axes, float *spare, int count, int width)
{
    const int half = count / 2 * width;
    for (int spread = 2; spread <= count; spread *= 2) {
        for (int at = 0; at < half; at += width)
            for (int j = 0; j < width; j++) {
                spare[2 * at + j] = (axes[at + j] + axes[half + at + j]) * (float)M_SQRT1_2;
                spare[2 * at + width + j] = (axes[at + j] - axes[half + at + j]) * (float)M_SQRT1_2;
            }
        float *used = axes;
        axes = spare;
        spare = used;
    }
    return axes;
}

/* Packs the axes as int16 without a constant, so that a score is a plain product. Gives the most by
 * which they can stretch a vector, from Gershgorin's bound on their products with each other. */
static double pack_axes(const bl_engine *engine, bl_axes axes, const bl_sketch *sketch)
{
    BL_SCRATCH(scratch, engine->ctx);
    const int count = (int)sketch->axes.slots, entries = count * axes.width;
    float *copy = bl_copy(scratch, axes.values, entries, sizeof *copy);
    float *spare = BL_NEW(scratch, float, entries);
    bl_codes codes;
    if (!bl_engine_codes(engine, scratch, count, &codes))
        return 0;
    const float *mixed = mix(copy, spare, count, axes.width);
    for (int a = 0; a < count; a++) {
        const float *axis = mixed + a * axes.width;
        const float factor = BL_PACKED_RADIUS / sqrtf(dot(axis, axis, axes.width) + 1e-30F);
        int16_t code[BL_WIDEST_BYTES];
        for (int j = 0; j < engine->space.width; j++)
            code[j] = (int16_t)(axis[j] * factor + copysignf(0.5F, axis[j]));
        memcpy(codes.words + a * codes.stride, code, (size_t)engine->space.width * sizeof *code);
    }
    engine->tile->pack((bl_picks){&codes, engine->identity, count}, false, sketch->axes);
    int64_t most = 0;
    for (int a = 0; a < count; a++) {
        engine->tile->score(sketch->axes, (bl_picks){&codes, engine->identity + a, 1},
                            sketch->scores);
        int64_t sum = 0;
        for (int other = 0; other < count; other++)
            sum += llabs(sketch->scores[other]);
        most = BL_MAX(most, sum);
    }
    return sqrt((double)most);
}

static bl_rows project(const bl_engine *engine, const bl_sketch *sketch, bl_picks batch)
{
    const int width = sketch->space.width;
    for (int first = 0; first < batch.count; first += SCORED_AT_ONCE) {
        const int count = BL_MIN(SCORED_AT_ONCE, batch.count - first);
        engine->tile->score(sketch->axes, (bl_picks){batch.codes, batch.row + first, count},
                            sketch->scores);
        for (int at = 0; at < count * width; at++)
            sketch->values[first * width + at] = (float)sketch->scores[at];
    }
    return (bl_rows){sketch->rows, batch.count, true};
}

bl_sketch *bl_new_sketch(bl_engine *engine, bl_pool *pool, bl_axes axes, int count, bl_picks sample)
{
    const int words = bl_code_words(BL_CODE_INT16, engine->space.width);
    bl_sketch *sketch = BL_NEW(pool, bl_sketch, 1);
    double *scale = BL_NEW(pool, double, count);
    if (!sketch || !scale)
        return NULL;
    *sketch = (bl_sketch){
        .axes = {BL_NEW(pool, int32_t, count * (words + 1)), count, words, BL_CODE_INT16},
        .space = {.columns = count, .scale = scale, .width = count},
        .rows = BL_NEW(pool, bl_row, engine->batch),
        .values = BL_NEW(pool, float, engine->batch *count),
        .scores = BL_NEW(pool, int32_t, SCORED_AT_ONCE * count)};
    bl_engine narrow = *engine;
    narrow.space = sketch->space;
    if (!bl_engine_codes(&narrow, pool, engine->batch, &sketch->codes))
        return NULL;
    for (int j = 0; j < count; j++)
        scale[j] = 1;
    for (int i = 0; i < engine->batch; i++)
        sketch->rows[i].values = sketch->values + i * count;
    const double stretch = pack_axes(engine, axes, sketch);
    /* Bytes cut off what lies outside the sample. Int16 has no room for that, but needs none. */
    sketch->frame = (bl_frame){BL_NEW(pool, double, count), stretch, BL_CODE_INT16};
    const bl_code code = engine->tile->fastest_code;
    bl_extent extent;
    if (!bl_ok(engine->ctx) ||
        (bl_code_is_bytes(code) && !bl_fit_frame(&narrow, pool, project(engine, sketch, sample),
                                                 code, &sketch->frame, &extent)))
        return NULL;
    sketch->gain = stretch / sketch->frame.step;
    return sketch;
}

bl_picks bl_sketch_batch(bl_engine *engine, const bl_sketch *sketch, bl_picks batch)
{
    engine->distance->encode(&sketch->space, &sketch->frame, project(engine, sketch, batch),
                             engine->point, &sketch->codes);
    return (bl_picks){&sketch->codes, engine->identity, batch.count};
}
