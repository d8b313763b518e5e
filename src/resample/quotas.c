#include "resample/quotas.h"

#include <math.h>

#include "base/stretches.h"
#include "comm/collective.h"
#include "resample/split.h"

enum { REFERENCE, MEMBERS, SIDES };

/* Of more cells at one depth, only the heaviest are halved. */
enum { MOST_CELLS = 1 << 15 };

enum { FEWEST_PERMUTED = 64 };

typedef struct cell {
    uint64_t prefix;
    int64_t wanted;
    int64_t rows[SIDES];
    int64_t from[SIDES], to[SIDES]; /* on this rank */
} cell;

typedef struct division {
    bl_pool *pool;
    const bl_grid *grid;
    const bl_gridded *sides[SIDES];
    int64_t wanted;
    bl_stream stream;
    bl_quotas *quotas;
    int bit;      /* that halves the present cells */
    bool numeric; /* it does so in a column of numbers, and not between categories */
} division;

static bool is_final(const division *job, const cell *box, int64_t cells)
{
    return job->bit < 0 || (cells > MOST_CELLS && box->wanted <= job->wanted / MOST_CELLS);
}

static bool settle(const division *job, const cell *box)
{
    bl_quotas *quotas = job->quotas;
    const bl_quota quota = {box->from[MEMBERS], box->to[MEMBERS], box->rows[MEMBERS], box->wanted};
    quotas->repeats += BL_MAX(0, quota.wanted - quota.rows);
    return BL_APPEND(job->pool, quotas->cells, quotas->count, quotas->capacity, quota);
}

/* The bits that the present column has given so far. */
static int slice_of(const division *job, uint64_t prefix)
{
    const int stride = job->grid->numeric_axes;
    int slice = 0;
    for (int bit = job->bit + stride; job->numeric && bit < job->grid->numeric_bits; bit += stride)
        slice = 2 * slice + (int)(prefix >> bit & 1);
    return slice;
}

/* Whether a half that lacks the class is more than a gap that chance leaves. */
static bool is_hole(const division *job, const cell *half)
{
    const double scale = (double)job->sides[MEMBERS]->total / (double)job->sides[REFERENCE]->total;
    return half->rows[MEMBERS] == 0 &&
           (!job->numeric ||
            (double)half->rows[REFERENCE] * fmin(scale, 1) >= BL_NEIGHBORHOOD_ROWS);
}

/* Gives their number, which is 0 between categories. */
static int count_slices(const division *job, bl_slice_rows *slices)
{
    for (const bl_grid_axis *axis = job->grid->axes; job->numeric; axis++) {
        if (axis->categorical || !(axis->key_part[axis->bins - 1] >> job->bit & 1))
            continue;
        for (int b = 0; b < axis->bins; b++)
            slices[slice_of(job, axis->key_part[b])].half[axis->key_part[b] >> job->bit & 1] +=
                axis->reference[b];
        return slice_of(job, UINT64_MAX) + 1;
    }
    return 0;
}

/* `below` has the rows of each side in each cell's lower half. */
static const bl_cell_split *divide(const division *job, bl_pool *pool, const cell *cells,
                                   int64_t count, const int64_t *below)
{
    bl_cell_split *splits = BL_NEW(pool, bl_cell_split, count);
    for (int64_t i = 0; splits && i < count; i++, below += SIDES)
        splits[i] = (bl_cell_split){slice_of(job, cells[i].prefix),
                                    cells[i].wanted,
                                    {below[REFERENCE], cells[i].rows[REFERENCE] - below[REFERENCE]},
                                    {below[MEMBERS], cells[i].rows[MEMBERS] - below[MEMBERS]}};
    bl_slice_rows slices[BL_GRID_BINS / 2] = {0};
    return splits && bl_divide_quotas(pool->ctx, splits, count, slices, count_slices(job, slices),
                                      bl_substream(job->stream, job->bit))
               ? splits
               : NULL;
}

/* Replaces the cells by those of their halves that have a quota; there is room for all. */
static bool halve(const division *job, cell *cells, int64_t *count)
{
    BL_SCRATCH(scratch, job->pool->ctx);
    const int64_t boxes = *count;
    const uint64_t bit = (uint64_t)1 << job->bit;
    const cell *whole = bl_copy(scratch, cells, boxes, sizeof *cells);
    int64_t *own = BL_NEW(scratch, int64_t, SIDES * boxes);
    for (int64_t i = 0; whole && own && i < boxes; i++)
        for (int side = 0; side < SIDES; side++)
            own[SIDES * i + side] =
                bl_keys_below(job->sides[side]->sorted + whole[i].from[side],
                              whole[i].to[side] - whole[i].from[side], whole[i].prefix | bit);
    int64_t *all = whole && own ? bl_copy(scratch, own, SIDES * boxes, sizeof *own) : NULL;
    const bl_cell_split *splits = all && bl_total(scratch->ctx, all, SIDES * boxes)
                                      ? divide(job, scratch, whole, boxes, all)
                                      : NULL;
    if (!splits)
        return false;
    *count = 0;
    for (int64_t i = 0; i < boxes; i++) {
        cell halves[] = {whole[i], whole[i]}, *lower = halves, *upper = halves + 1;
        upper->prefix |= bit;
        for (int side = 0; side < SIDES; side++) {
            lower->to[side] = upper->from[side] = whole[i].from[side] + own[SIDES * i + side];
            lower->rows[side] = all[SIDES * i + side];
            upper->rows[side] -= lower->rows[side];
        }
        lower->wanted = splits[i].lower;
        upper->wanted -= lower->wanted;
        for (const cell *half = lower; half <= upper; half++) {
            job->quotas->uncovered += is_hole(job, half) ? half->rows[REFERENCE] : 0;
            if (half->wanted > 0)
                cells[(*count)++] = *half;
        }
    }
    return true;
}

bool bl_find_quotas(bl_pool *pool, const bl_grid *grid, const bl_gridded *reference,
                    const bl_gridded *members, int64_t wanted, bl_stream stream, bl_quotas *quotas)
{
    BL_SCRATCH(scratch, pool->ctx);
    division job = {pool, grid, {reference, members}, wanted, stream, quotas};
    cell *cells = BL_NEW(scratch, cell, 2 * BL_MIN(wanted, MOST_CELLS));
    *quotas = (bl_quotas){0};
    if (!cells)
        return false;
    cells[0] = (cell){.wanted = wanted,
                      .rows = {reference->total, members->total},
                      .to = {reference->count, members->count}};
    int64_t count = 1;
    for (job.bit = grid->bits - 1;; job.bit--) {
        job.numeric = job.bit < grid->numeric_bits;
        int64_t open = 0;
        for (int64_t i = 0; i < count; i++) {
            if (!is_final(&job, &cells[i], count))
                cells[open++] = cells[i];
            else if (!settle(&job, &cells[i]))
                return false;
        }
        count = open;
        if (count == 0 || !halve(&job, cells, &count))
            return count == 0;
    }
}

/* Per member, in the order of the rows: 1 more than the place of its cell, or 0 if it has none. */
static const int32_t *cells_of_members(bl_pool *pool, const bl_gridded *members,
                                       const bl_quotas *quotas)
{
    BL_SCRATCH(scratch, pool->ctx);
    int32_t *cell_of = BL_NEW(pool, int32_t, members->count);
    int64_t *places = BL_NEW(scratch, int64_t, members->count);
    if (!bl_ok(pool->ctx))
        return NULL;
    for (int64_t c = 0; c < quotas->count; c++)
        for (int64_t i = quotas->cells[c].from; i < quotas->cells[c].to; i++)
            cell_of[i] = (int32_t)c + 1;
    for (int64_t i = 0; i < members->count; i++)
        places[i] = members->sorted[i].id;
    return bl_move_records(pool->ctx, cell_of, sizeof *cell_of, places, members->count) ? cell_of
                                                                                        : NULL;
}

/* A cell's rows in the order of their ids: `extra` of them get one more than `each`. */
typedef struct cursor {
    int64_t place, rows, each, extra;
} cursor;

/* A permutation of few rows is slow, so those only start at a random one. */
static cursor *start_cursors(bl_pool *pool, const bl_quotas *quotas, bl_stream stream)
{
    BL_SCRATCH(scratch, pool->ctx);
    cursor *cursors = BL_NEW(pool, cursor, quotas->count);
    int64_t *before = BL_NEW(scratch, int64_t, quotas->count);
    for (int64_t c = 0; before && c < quotas->count; c++)
        before[c] = quotas->cells[c].to - quotas->cells[c].from;
    if (!bl_ok(pool->ctx) || !bl_total_before(pool->ctx, before, (int)quotas->count))
        return NULL;
    for (int64_t c = 0; c < quotas->count; c++) {
        const int64_t rows = quotas->cells[c].rows, wanted = quotas->cells[c].wanted;
        cursors[c] = (cursor){(before[c] + bl_random_below(stream, c, 0, rows)) % rows, rows,
                              wanted / rows, wanted % rows};
    }
    return cursors;
}

int64_t *bl_fill_quotas(bl_pool *pool, const bl_grid *grid, bl_points points,
                        const bl_gridded *members, const bl_quotas *quotas, bl_stream stream)
{
    BL_SCRATCH(scratch, pool->ctx);
    const int32_t *cell_of = cells_of_members(scratch, members, quotas);
    int64_t *times = BL_NEW(pool, int64_t, points.count);
    cursor *cursors = bl_ok(pool->ctx) ? start_cursors(scratch, quotas, stream) : NULL;
    for (int64_t i = 0, member = 0; cursors && i < points.count; i++) {
        const int32_t c = grid->outside[points.rows[i]] ? -1 : cell_of[member++] - 1;
        if (c < 0)
            continue;
        cursor *at = &cursors[c];
        const int64_t turn = at->rows < FEWEST_PERMUTED
                                 ? at->place
                                 : bl_random_permute(bl_substream(stream, c), at->place, at->rows);
        times[i] = at->each + (turn < at->extra);
        at->place = at->place + 1 < at->rows ? at->place + 1 : 0;
    }
    return cursors ? times : NULL;
}
