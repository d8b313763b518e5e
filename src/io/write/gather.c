#include "io/write/gather.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "comm/collective.h"
#include "io/hdf5/plain_file.h"

enum { SEGMENT_BYTES = 16 << 20, NARROW_BYTES = 8 };

void bl_gather_release(bl_gather *gather)
{
    if (gather->file >= 0)
        close(gather->file);
    gather->file = -1;
    bl_pool_clear(&gather->pool);
}

static int64_t row_bytes(const bl_gather *gather)
{
    return (int64_t)gather->transfer->transit_bytes;
}

/* A whole number of units, so that segments start where blocks or bands do. */
static int64_t segment_length(const bl_gather *gather, int64_t unit)
{
    int64_t units = SEGMENT_BYTES / row_bytes(gather) / unit;
    return unit * BL_MAX(units, 1);
}

static bool open_scratch_file(bl_gather *gather)
{
    char *path = bl_format(&gather->pool, "%s/rows-XXXXXX", gather->output->workspace);
    if (!path)
        return false;
    gather->file = mkostemp(path, O_CLOEXEC);
    return (gather->file >= 0 && unlink(path) == 0) || bl_fail_output(gather->output);
}

/* In each round the ranks' segments of the input, side by side, form a small table of their own. */
typedef struct schedule {
    bl_bands input;
    int64_t *start; /* rounds + 1 offsets into order */
    int64_t *order; /* positions in the list of ids, ascending within each round */
} schedule;

static int64_t round_of(const bl_context *ctx, bl_bands input, int64_t id, int64_t *id_in_round)
{
    int owner = bl_layout_owner(ctx, input.rows.total, id);
    int64_t row = id - bl_layout_first(ctx, input.rows.total, owner);
    *id_in_round = owner * input.length + row % input.length;
    return row / input.length;
}

static bool plan_rounds(bl_pool *pool, const int64_t *ids, int64_t count, schedule *rounds)
{
    /* Counts are kept one place on, so that filling leaves each offset where it belongs. */
    int64_t *start = BL_NEW(pool, int64_t, rounds->input.rounds + 2);
    rounds->order = BL_NEW(pool, int64_t, count);
    rounds->start = start;
    if (!start || !rounds->order)
        return false;
    int64_t unused;
    for (int64_t i = 0; i < count; i++)
        if (ids[i] >= 0)
            start[round_of(pool->ctx, rounds->input, ids[i], &unused) + 2]++;
    for (int64_t round = 0; round < rounds->input.rounds; round++)
        start[round + 2] += start[round + 1];
    for (int64_t i = 0; i < count; i++)
        if (ids[i] >= 0)
            rounds->order[start[round_of(pool->ctx, rounds->input, ids[i], &unused) + 1]++] = i;
    return true;
}

/* Append rows to the segments of the scratch file that their positions in the list belong to. */
static bool file_rows(bl_gather *gather, const int64_t *positions, const char *const *rows,
                      int64_t count, char *buffer)
{
    int64_t size = row_bytes(gather);
    for (int64_t next = 0; next < count;) {
        int64_t segment = positions[next] / gather->segment_length;
        int64_t end = (segment + 1) * gather->segment_length;
        int64_t offset = (segment * gather->segment_length + gather->filled[segment]) * size;
        int64_t run = 0;
        for (; next < count && positions[next] < end; next++, run++) {
            memcpy(buffer + run * size, rows[next], (size_t)size);
            gather->place[positions[next]] = (int32_t)gather->filled[segment]++;
        }
        if (!bl_write_at(gather->file, buffer, run * size, offset))
            return bl_fail_output(gather->output);
    }
    return true;
}

static bool serve_round(bl_gather *gather, const schedule *rounds, int64_t round,
                        const char *segment)
{
    bl_context *ctx = gather->pool.ctx;
    bl_layout layout = bl_layout_of(ctx, ctx->ranks * rounds->input.length);
    int64_t wanted = rounds->start[round + 1] - rounds->start[round];
    int64_t most = wanted;
    if (!bl_allreduce(ctx, &most, 1, BL_MAX_INT64))
        return false;
    for (int64_t done = 0; done < most; done += gather->segment_length) {
        BL_SCRATCH(scratch, ctx);
        int64_t skipped = BL_MIN(done, wanted);
        int64_t count = BL_MIN(gather->segment_length, wanted - skipped);
        const int64_t *positions = rounds->order + rounds->start[round] + skipped;
        int64_t *ids = BL_NEW(scratch, int64_t, count);
        if (!ids)
            return false;
        for (int64_t i = 0; i < count; i++)
            round_of(ctx, rounds->input, gather->ids[positions[i]], &ids[i]);
        const char **rows =
            bl_locate(ctx, scratch, layout, segment, (size_t)row_bytes(gather), ids, count);
        if (!rows || !file_rows(gather, positions, rows, count, gather->rows))
            return false;
    }
    return true;
}

static bool spill(bl_gather *gather, bl_row_reader *reader, bl_bands input, bl_bands bands)
{
    BL_SCRATCH(scratch, gather->pool.ctx);
    size_t size = (size_t)row_bytes(gather);
    int64_t count = bands.rows.count;
    gather->segment_length = segment_length(gather, bands.length);
    gather->loaded_segment = -1;
    gather->filled = BL_NEW(&gather->pool, int64_t, bl_divide_up(count, gather->segment_length));
    gather->place = BL_NEW(&gather->pool, int32_t, count);
    gather->rows = bl_alloc(&gather->pool, gather->segment_length, size);
    char *segment = bl_alloc(scratch, input.length, size);
    schedule rounds = {input};
    if (!bl_ok(scratch->ctx) || !open_scratch_file(gather) ||
        !plan_rounds(scratch, gather->ids, count, &rounds))
        return false;
    for (int64_t round = 0; round < input.rounds; round++) {
        bl_band band = bl_band_at(input, round);
        if (!bl_transfer_read(gather->transfer, reader, input.rows.first + band.row, band.count,
                              segment) ||
            !serve_round(gather, &rounds, round, segment))
            return false;
        bl_progress(scratch->ctx, round + 1, input.rounds);
    }
    return true;
}

bool bl_gather_start(bl_gather *gather, const bl_output *output, const bl_transfer *transfer,
                     int64_t input_rows, const int64_t *ids, bl_bands bands)
{
    BL_ROW_READER(reader, output->ctx, transfer->dataset);
    gather->output = output;
    gather->transfer = transfer;
    gather->ids = ids;
    bl_bands input = bl_bands_of(output->ctx, input_rows, segment_length(gather, BL_BLOCK_ROWS));
    gather->input = input.rows;
    if (input.rounds > 1 && row_bytes(gather) > NARROW_BYTES)
        return spill(gather, &reader, input, bands);
    gather->rows = bl_alloc(&gather->pool, input.rows.count, transfer->transit_bytes);
    return gather->rows &&
           bl_transfer_read(transfer, &reader, input.rows.first, input.rows.count, gather->rows);
}

const char **bl_gather_band(bl_gather *gather, bl_pool *pool, bl_band band)
{
    int64_t size = row_bytes(gather);
    const int64_t *ids = gather->ids + band.row;
    if (gather->file < 0)
        return bl_locate(pool->ctx, pool, gather->input, gather->rows, (size_t)size, ids,
                         band.count);
    int64_t segment = band.row / gather->segment_length;
    if (band.count > 0 && segment != gather->loaded_segment) {
        gather->loaded_segment = segment;
        if (!bl_read_at(gather->file, gather->rows, gather->filled[segment] * size,
                        segment * gather->segment_length * size)) {
            bl_fail_output(gather->output);
            return NULL;
        }
    }
    const char **rows = BL_NEW(pool, const char *, band.count);
    for (int64_t i = 0; rows && i < band.count; i++)
        if (ids[i] >= 0)
            rows[i] = gather->rows + gather->place[band.row + i] * size;
    return rows;
}
