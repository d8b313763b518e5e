#include "neighbor/approximate/coder.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "stats/sort.h"

enum { FITTED_ROWS = 256, BATCH_ROWS = 32 };

/* So many of the fitted rows keep within the range of narrow codes. int16 codes reach farther. */
static const double SHARE_INSIDE = 0.9, WIDE_REACH = 8;

bool bl_draw_shared_rows(const bl_search_task *task, bl_pool *pool, bl_rows rows, bl_layout layout,
                         bl_stream stream, int64_t count, bl_rows *drawn)
{
    const size_t bytes = bl_space_row_bytes(&task->space, rows.single);
    count = BL_MIN(count, layout.total);
    char *values = bl_alloc(pool, count, bytes);
    int64_t *ids = BL_NEW(pool, int64_t, count);
    *drawn = (bl_rows){BL_NEW(pool, bl_row, count), count, rows.single};
    if (!values || !ids || !drawn->row)
        return false;
    for (int64_t i = 0; i < count; i++) {
        const int64_t number = bl_random_permute(stream, i, layout.total);
        const int64_t place = bl_layout_holds(layout, number) ? number - layout.first : -1;
        drawn->row[i] = (bl_row){values + i * bytes, 0, place};
        if (place >= 0) {
            memcpy(values + i * bytes, rows.row[place].values, bytes);
            ids[i] = rows.row[place].id;
        }
    }
    if (!bl_allreduce(task->ctx, values, count * (int64_t)bytes, BL_OR_BYTES) ||
        !bl_total(task->ctx, ids, count))
        return false;
    for (int64_t i = 0; i < count; i++)
        drawn->row[i].id = ids[i];
    return true;
}

/* One batch of rows as int16 coordinates. */
typedef struct wide_rows {
    bl_codes codes;
    double *point;
} wide_rows;

static bool open_wide_rows(const bl_search_task *task, bl_pool *pool, int count, wide_rows *wide)
{
    const int64_t width = bl_space_padded(task->space.width);
    *wide = (wide_rows){{.words = BL_NEW(pool, uint32_t, count * width / 2),
                         .stride = width / 2,
                         .norm = BL_NEW(pool, int32_t, count),
                         .error = BL_NEW(pool, float, count),
                         .outside = BL_NEW(pool, double, count)},
                        BL_NEW(pool, double, width)};
    return bl_ok(task->ctx);
}

static const int16_t *coordinates(const wide_rows *wide, int64_t row)
{
    return (const int16_t *)(wide->codes.words + row * wide->codes.stride);
}

static double quantile(double *values, int64_t count, double share)
{
    bl_sort_doubles(values, count);
    return values[(int64_t)(share * (double)(count - 1))];
}

/* The length of a unit, in those of the int16 code, at which a row just fits a narrow code. */
static double least_narrow_step(const int16_t *point, int width)
{
    double step = 1;
    for (int first = 0; first < width; first += 4 * BL_NARROW_RUN) {
        double squared[2] = {0};
        for (int j = first; j < BL_MIN(width, first + 4 * BL_NARROW_RUN); j++) {
            squared[j / 2 % 2] += point[j] * point[j];
            step = fmax(step, fabs((double)point[j]) / BL_NARROW_LIMIT);
        }
        step = fmax(step, sqrt(fmax(squared[0], squared[1])) / BL_NARROW_RADIUS);
    }
    return step;
}

/* The medians of the columns. */
static double *find_origin(const bl_search_task *task, bl_pool *pool, bl_rows rows)
{
    double *origin = BL_NEW(pool, double, bl_space_padded(task->space.columns)), each[FITTED_ROWS];
    for (int j = 0; origin && j < task->space.columns; j++) {
        for (int i = 0; i < rows.count; i++)
            each[i] = bl_row_value(rows.row[i].values, rows.single, j);
        origin[j] = quantile(each, rows.count, 0.5);
    }
    return origin;
}

/* The range must hold both the members and the strangers, which may lie elsewhere. */
bool bl_fit_coder(const bl_search_task *task, bl_pool *pool, bl_coder *coder)
{
    BL_SCRATCH(scratch, task->ctx);
    const bl_distance_kernels *distance = task->ctx->kernels->distance;
    const bl_space *space = &task->space;
    const int kinds = task->stranger_layout.total > 0 ? 2 : 1,
              width = bl_space_padded(space->width);
    const bl_stream stream = bl_substream(task->stream, -1);
    bl_rows rows[2];
    wide_rows wide;
    if (!open_wide_rows(task, scratch, FITTED_ROWS, &wide) ||
        !bl_draw_shared_rows(task, scratch, task->base, task->base_layout, stream, FITTED_ROWS,
                             &rows[0]) ||
        !bl_draw_shared_rows(task, scratch, task->strangers, task->stranger_layout, stream,
                             FITTED_ROWS, &rows[1]))
        return false;
    const double *origin = find_origin(task, pool, rows[0]);
    if (!origin)
        return false;
    double each[FITTED_ROWS], squared = 0, step = 1;
    for (const bl_rows *some = rows; some < rows + kinds; some++) {
        for (int i = 0; i < some->count; i++)
            each[i] = distance->extent(space, origin, bl_rows_part(*some, i, 1), wide.point)
                          .squared_length;
        squared = fmax(squared, quantile(each, some->count, SHARE_INSIDE));
    }
    const bl_frame frame = {origin, fmax(WIDE_REACH * sqrt(squared) / BL_INT16_RADIUS, 1e-150),
                            BL_CODE_INT16};
    for (const bl_rows *some = rows; some < rows + kinds; some++) {
        distance->encode(space, &frame, *some, wide.point, &wide.codes);
        for (int i = 0; i < some->count; i++)
            each[i] = least_narrow_step(coordinates(&wide, i), width);
        step = fmax(step, quantile(each, some->count, SHARE_INSIDE));
    }
    *coder = (bl_coder){{width / 4, true}, frame, (int32_t)(0x1p16 / step)};
    return true;
}

bl_coder bl_widen_coder(const bl_search_task *task, bl_coder coder)
{
    return (bl_coder){{bl_space_padded(task->space.width) / 2, false}, coder.frame, 1 << 16};
}

bool bl_code_rows(const bl_search_task *task, const bl_coder *coder, bl_rows rows, uint32_t *codes,
                  float *errors)
{
    BL_SCRATCH(scratch, task->ctx);
    const bl_kernels *kernels = task->ctx->kernels;
    wide_rows wide;
    if (!open_wide_rows(task, scratch, BATCH_ROWS, &wide))
        return false;
    for (int64_t first = 0; first < rows.count; first += BATCH_ROWS) {
        const bl_rows batch = bl_rows_part(rows, first, BL_MIN(BATCH_ROWS, rows.count - first));
        kernels->distance->encode(&task->space, &coder->frame, batch, wide.point, &wide.codes);
        for (int64_t i = 0; i < batch.count; i++) {
            const float error =
                kernels->gaps->encode(coder->format, coordinates(&wide, i), coder->factor,
                                      codes + (first + i) * bl_code_size(coder->format));
            if (errors)
                errors[first + i] = error + wide.codes.error[i] * 0x1p-16F * (float)coder->factor;
        }
    }
    return bl_go_on(task->ctx);
}

double *bl_coding_noise(const bl_search_task *task, bl_pool *pool, const bl_coder *coder,
                        bl_rows rows)
{
    BL_SCRATCH(scratch, task->ctx);
    const bl_kernels *kernels = task->ctx->kernels;
    const int width = bl_code_width(coder->format);
    double *noise = BL_NEW(pool, double, rows.count);
    uint32_t *code = BL_NEW(scratch, uint32_t, bl_code_size(coder->format));
    int32_t *rounded = BL_NEW(scratch, int32_t, width);
    wide_rows wide;
    if (!open_wide_rows(task, scratch, 1, &wide))
        return NULL;
    for (int64_t i = 0; i < rows.count; i++) {
        kernels->distance->encode(&task->space, &coder->frame, bl_rows_part(rows, i, 1), wide.point,
                                  &wide.codes);
        kernels->gaps->encode(coder->format, coordinates(&wide, 0), coder->factor, code);
        memset(rounded, 0, (size_t)width * sizeof *rounded);
        kernels->gaps->add(coder->format, code, rounded);
        double squared = width / 12.0; /* of the int16 code, in its own steps */
        for (int j = 0; j < width; j++) {
            const double moved = rounded[j] * 0x1p16 / coder->factor - coordinates(&wide, 0)[j];
            squared += moved * moved;
        }
        noise[i] = (sqrt(squared) * coder->frame.step + wide.codes.outside[0]) / sqrt(width);
    }
    return noise;
}
