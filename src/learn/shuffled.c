#include "learn/shuffled.h"

#include <string.h>

#include "base/random.h"
#include "base/stretches.h"
#include "comm/exchange.h"
#include "table/band.h"

enum { ROUND_BYTES = 8 << 20 };

typedef struct sent_row {
    int64_t position; /* on the rank that it is dealt to */
    bl_training_row example;
    char values[];
} sent_row;

typedef struct shuffler {
    bl_row_encoder encoder;
    bl_stream stream;
    int64_t total;
    size_t record_bytes;
    /* Streamed rows are stored as they arrive, and go to these positions in the end. */
    int64_t *positions, arrived;

    /* The part being dealt. */
    const bl_part *part;
    const bl_table *table;
    const bl_training_row *examples;
    int64_t rows_before; /* in earlier parts */
} shuffler;

static bool deal_rows(bl_context *ctx, shuffler *d, int64_t first, int64_t count,
                      bl_shuffled_rows *shuffled)
{
    BL_SCRATCH(scratch, ctx);
    char *records = bl_alloc(scratch, count + 1, d->record_bytes);
    int *destination = BL_NEW(scratch, int, count);
    if (!records || !destination)
        return false;
    d->encoder.encode(ctx, d->encoder.user, d->table, first, count, ((sent_row *)records)->values,
                      d->record_bytes);
    const int64_t block_rows = shuffled->block_rows;
    for (int64_t i = 0; i < count; i++) {
        int64_t id = d->rows_before + d->table->rows.first + first + i;
        int64_t place = bl_random_permute(d->stream, id, d->total), block = place / block_rows;
        sent_row *next = (sent_row *)(records + (size_t)i * d->record_bytes);
        next->position = block / ctx->ranks * block_rows + place % block_rows;
        next->example = d->examples[first + i];
        if (shuffled->step > shuffled->bytes)
            memcpy(next->values + shuffled->bytes, &(float){bl_part_response(d->part, first + i)},
                   sizeof(float));
        destination[i] = (int)(block % ctx->ranks);
    }

    int64_t received;
    records = bl_exchange(ctx, scratch, records, count, d->record_bytes, destination, &received);
    if (!records)
        return false;
    for (int64_t i = 0; i < received; i++) {
        const sent_row *next = (const sent_row *)(records + (size_t)i * d->record_bytes);
        const int64_t at = d->positions ? d->arrived++ : next->position;
        if (d->positions)
            d->positions[at] = next->position;
        shuffled->examples[at] = next->example;
        memcpy(shuffled->values + (size_t)at * shuffled->step, next->values, shuffled->step);
    }
    return true;
}

static bool deal_part(bl_context *ctx, shuffler *d, bl_shuffled_rows *shuffled)
{
    const int64_t step = BL_MAX(ROUND_BYTES / (int64_t)d->record_bytes, 1);
    const bl_bands bands = bl_bands_of(ctx, d->table->rows.total, step);
    for (int64_t round = 0; round < bands.rounds; round++) {
        const bl_band band = bl_band_at(bands, round);
        if (!deal_rows(ctx, d, band.row, band.count, shuffled))
            return false;
    }
    return true;
}

bool bl_shuffle_rows(bl_context *ctx, bl_pool *pool, const bl_task *task, bl_row_encoder encoder,
                     int block_rows, bl_shuffled_rows *shuffled)
{
    BL_SCRATCH(scratch, ctx);
    const size_t step = encoder.bytes + (bl_regresses(task) ? sizeof(float) : 0);
    int32_t count;
    shuffler d = {.encoder = encoder,
                  .stream = bl_stream_for(task->seed, "deck.shuffle"),
                  .total = bl_task_rows(task),
                  .record_bytes = sizeof(sent_row) + (step + 7) / 8 * 8,
                  .examples = bl_examples_of(ctx, scratch, task, &count)};
    if (!d.examples)
        return false;
    *shuffled = (bl_shuffled_rows){block_rows, bl_divide_up(d.total, block_rows),
                                   .bytes = encoder.bytes, .step = step};
    shuffled->count =
        (int32_t)(bl_divide_up(shuffled->blocks - ctx->rank, ctx->ranks) * block_rows);
    shuffled->values = bl_alloc(pool, shuffled->count, step);
    shuffled->examples = BL_NEW(pool, bl_training_row, shuffled->count);
    d.positions = bl_streams(ctx) ? BL_NEW(scratch, int64_t, shuffled->count) : NULL;
    if (!bl_ok(ctx))
        return false;
    for (int p = 0; p < task->parts; p++) {
        d.part = &task->part[p];
        d.table = d.part->table;
        if (!deal_part(ctx, &d, shuffled))
            return false;
        d.examples += d.table->rows.count;
        d.rows_before += d.table->rows.total;
    }
    return !d.positions || (bl_move_records(ctx, shuffled->values, step, d.positions, d.arrived) &&
                            bl_move_records(ctx, shuffled->examples, sizeof(bl_training_row),
                                            d.positions, d.arrived));
}
