#include "learn/deck.h"

#include <string.h>

#include "core/collective.h"
#include "core/exchange.h"
#include "core/random.h"

enum { ROUND_BYTES = 8 << 20 };

typedef struct card {
    int64_t position; /* on the rank that it is dealt to */
    bl_training_row example;
    float values[];
} card;

typedef struct dealer {
    const bl_encoding *encoding;
    bl_stream stream;
    int64_t total;
    size_t card_bytes;

    /* The part being dealt. */
    const bl_table *table;
    const bl_training_row *examples;
    int64_t rows_before; /* in earlier parts */
} dealer;

static bool deal_rows(bl_context *ctx, const dealer *d, int64_t first, int64_t count, bl_deck *deck)
{
    BL_SCRATCH(scratch, ctx);
    char *cards = bl_alloc(scratch, count + 1, d->card_bytes);
    int *destination = BL_NEW(scratch, int, count);
    if (!cards || !destination)
        return false;
    bl_encode_rows(ctx, d->encoding, d->table, first, count, ((card *)cards)->values,
                   (int64_t)(d->card_bytes / sizeof(float)));
    for (int64_t i = 0; i < count; i++) {
        int64_t id = d->rows_before + d->table->rows.first + first + i;
        int64_t place = bl_random_permute(d->stream, id, d->total), block = place / BL_BLOCK_ROWS;
        card *next = (card *)(cards + (size_t)i * d->card_bytes);
        next->position = block / ctx->ranks * BL_BLOCK_ROWS + place % BL_BLOCK_ROWS;
        next->example = d->examples[first + i];
        destination[i] = (int)(block % ctx->ranks);
    }

    int64_t received;
    cards = bl_exchange(ctx, scratch, cards, count, d->card_bytes, destination, &received);
    if (!cards)
        return false;
    for (int64_t i = 0; i < received; i++) {
        const card *next = (const card *)(cards + (size_t)i * d->card_bytes);
        deck->examples[next->position] = next->example;
        memcpy(deck->values + next->position * deck->inputs, next->values,
               (size_t)deck->inputs * sizeof(float));
    }
    return true;
}

static bool deal_part(bl_context *ctx, const dealer *d, bl_deck *deck)
{
    const int64_t own = d->table->rows.count;
    const int64_t step = BL_MAX(ROUND_BYTES / (int64_t)d->card_bytes, 1);
    int64_t most = own;
    if (!bl_allreduce(ctx, &most, 1, MPI_INT64_T, MPI_MAX))
        return false;
    for (int64_t done = 0; done < most; done += step) {
        int64_t first = BL_MIN(done, own);
        if (!deal_rows(ctx, d, first, BL_MIN(step, own - first), deck))
            return false;
    }
    return true;
}

bool bl_deal_deck(bl_context *ctx, bl_pool *pool, const bl_task *task, const bl_encoding *encoding,
                  bl_deck *deck)
{
    BL_SCRATCH(scratch, ctx);
    int32_t count;
    dealer d = {.encoding = encoding,
                .stream = bl_stream_for(task->seed, "deck.shuffle"),
                .total = bl_task_rows(task),
                .card_bytes = sizeof(card) + (size_t)bl_divide_up(encoding->inputs, 2) * 8,
                .examples = bl_examples_of(ctx, scratch, task, &count)};
    if (!d.examples)
        return false;
    *deck = (bl_deck){.blocks = bl_divide_up(d.total, BL_BLOCK_ROWS), .inputs = encoding->inputs};
    deck->count = (int32_t)(bl_divide_up(deck->blocks - ctx->rank, ctx->ranks) * BL_BLOCK_ROWS);
    deck->values = BL_NEW(pool, float, (int64_t)deck->count * deck->inputs);
    deck->examples = BL_NEW(pool, bl_training_row, deck->count);
    if (!deck->values || !deck->examples)
        return false;
    for (int p = 0; p < task->parts; p++) {
        d.table = task->part[p].table;
        if (!deal_part(ctx, &d, deck))
            return false;
        d.examples += d.table->rows.count;
        d.rows_before += d.table->rows.total;
    }
    return true;
}
