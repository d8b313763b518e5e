/* Every rank compares the whole sample with its own rows. Codes rule out the rows that are provably
 * too far, and the others are measured in float64. */
#include "neighbor/approximate/sample.h"

#include <math.h>

#include "comm/collective.h"
#include "comm/exchange.h"

enum { FEWEST_ROWS = 600, BLOCK_QUERIES = 48 };

/* The search must pass the goal by the sample's error. This size about balances the cost of that
 * against the sample's own. */
double bl_recall_sample_size(double recall, double k)
{
    return ceil(fmax(FEWEST_ROWS, fmax(500 / sqrt((1 - recall) * k), 20 / ((1 - recall) * k))));
}

typedef struct sample_scan {
    const bl_search_task *task;
    const bl_coder *coder;
    bl_rows rows;
    const uint32_t **codes;
    float *errors;
    double *reach; /* per row, in steps: how far its worst neighbour so far is, and its error */
    bl_lists lists;
    int32_t *groups;
} sample_scan;

static void measure(const sample_scan *scan, int64_t query, bl_rows slots, uint64_t near)
{
    const bl_search_task *task = scan->task;
    bl_row_pair pairs[BL_COMPARED_SLOTS];
    double squared[BL_COMPARED_SLOTS];
    int count = 0;
    for (; near; near &= near - 1) {
        const int slot = __builtin_ctzll(near);
        if (slot < slots.count && !(task->place && slots.row[slot].id == scan->rows.row[query].id))
            pairs[count++] = (bl_row_pair){(int32_t)query, slot};
    }
    task->ctx->kernels->distance->squared(&task->space, scan->rows, slots, pairs, count, squared);
    bl_candidate *list = bl_list_at(scan->lists, query);
    for (int i = 0; i < count; i++)
        bl_list_offer(list, scan->lists.k, (bl_candidate){squared[i], 0});
    scan->reach[query] = sqrt(list->key) / bl_coder_step(scan->coder) + (double)scan->errors[query];
}

static void scan_slots(const sample_scan *scan, bl_rows slots, const uint32_t *codes,
                       const float *errors)
{
    const bl_gaps_kernels *kernels = scan->task->ctx->kernels->gaps;
    const bl_code_format format = scan->coder->format;
    int32_t limit[BLOCK_QUERIES], gaps[BLOCK_QUERIES * BL_COMPARED_SLOTS];
    const int32_t unused[BL_COMPARED_SLOTS] = {0};
    uint64_t near[2][BLOCK_QUERIES];
    bl_gap_block block = {.query_limit = limit, unused, gaps, near[0], near[1]};
    const uint32_t *code[BL_COMPARED_SLOTS];
    float error = 0;
    for (int64_t i = 0; i < slots.count; i++) {
        code[i] = codes + i * bl_code_size(format);
        error = BL_MAX(error, errors[i]);
    }
    for (int first = 0; first < slots.count; first += BL_GROUP_SLOTS) {
        int32_t *group = scan->groups + block.groups * bl_group_size(format);
        kernels->pack(format, code + first, (int)slots.count - first, group);
        block.group[block.groups++] = group;
    }
    for (int64_t first = 0; first < scan->rows.count; first += BLOCK_QUERIES) {
        block.query = scan->codes + first;
        block.queries = (int)BL_MIN(BLOCK_QUERIES, scan->rows.count - first);
        for (int q = 0; q < block.queries; q++) {
            const double reach = scan->reach[first + q] + (double)error;
            limit[q] = (int32_t)BL_MIN(reach * reach * 0.50001 + 2, INT32_MAX);
        }
        kernels->compare(format, &block);
        for (int q = 0; q < block.queries; q++)
            if (near[0][q] && bl_list_at(scan->lists, first + q)->key > 0)
                measure(scan, first + q, slots, near[0][q]);
    }
}

/* Rank r merges all ranks' lists of the rows r, r + ranks and so on. */
static bool merge_lists(bl_context *ctx, bl_lists lists, int64_t count, double *kth)
{
    BL_SCRATCH(scratch, ctx);
    int *merger = BL_NEW(scratch, int, count);
    for (int64_t i = 0; merger && i < count; i++)
        merger[i] = (int)(i % ctx->ranks);
    int64_t received = 0;
    const bl_lists all = {merger ? bl_exchange(ctx, scratch, lists.entries, count,
                                               lists.k * sizeof(bl_candidate), merger, &received)
                                 : NULL,
                          lists.k};
    const int64_t own = received / ctx->ranks;
    for (int64_t i = own; all.entries && i < received; i++)
        for (int j = 0; j < lists.k; j++)
            bl_list_offer(bl_list_at(all, i % own), lists.k, bl_list_at(all, i)[j]);
    for (int64_t i = 0; all.entries && i < own; i++)
        kth[i * ctx->ranks + ctx->rank] = bl_list_at(all, i)->key;
    return bl_allreduce(ctx, kth, count * (int64_t)sizeof *kth, BL_OR_BYTES);
}

bool bl_search_sample(const bl_search_task *task, bl_pool *pool, const bl_coder *coder,
                      const uint32_t *codes, const float *errors, bl_recall_sample *sample)
{
    bl_context *ctx = task->ctx;
    BL_SCRATCH(scratch, ctx);
    const int k = task->search->k, size = bl_code_size(coder->format);
    int64_t count = (int64_t)bl_recall_sample_size(task->search->goal->recall, k);
    if (!bl_draw_shared_rows(task, pool, task->queries, task->query_layout,
                             bl_substream(task->stream, -2), count, &sample->rows))
        return false;
    count = sample->rows.count;
    uint32_t *own = BL_NEW(scratch, uint32_t, count * size);
    const sample_scan scan = {
        task,
        coder,
        sample->rows,
        BL_NEW(scratch, const uint32_t *, count),
        BL_NEW(scratch, float, count),
        BL_NEW(scratch, double, count),
        {BL_NEW(scratch, bl_candidate, count * k), k},
        BL_NEW(scratch, int32_t, BL_COMPARED_GROUPS * (int64_t)bl_group_size(coder->format))};
    sample->kth = BL_NEW(pool, double, count);
    if (!bl_ok(ctx) || !bl_code_rows(task, coder, sample->rows, own, scan.errors))
        return false;
    for (int64_t i = 0; i < count; i++) {
        scan.codes[i] = own + i * size;
        scan.reach[i] = INFINITY;
        bl_list_reset(bl_list_at(scan.lists, i), k, INFINITY);
    }
    for (int64_t first = 0; first < task->base.count && bl_go_on(ctx); first += BL_COMPARED_SLOTS)
        scan_slots(
            &scan,
            bl_rows_part(task->base, first, BL_MIN(BL_COMPARED_SLOTS, task->base.count - first)),
            codes + first * size, errors + first);
    return bl_ok(ctx) && merge_lists(ctx, scan.lists, count, sample->kth);
}

bool bl_measure_recall(bl_context *ctx, const bl_recall_sample *sample, bl_lists lists,
                       bl_measured_recall *recall)
{
    int64_t sums[2] = {0};
    for (int64_t i = 0, own = 0; i < sample->rows.count; i++) {
        if (sample->rows.row[i].place < 0)
            continue;
        const bl_candidate *list = bl_list_at(lists, own++);
        int64_t missed = 0;
        for (int j = 0; j < lists.k; j++)
            missed += list[j].key > sample->kth[i];
        sums[0] += missed;
        sums[1] += missed * missed;
    }
    if (!bl_total(ctx, sums, BL_COUNT(sums)))
        return false;
    /* One more miss is counted in the spread, which a sample without any would put at 0. */
    const double count = (double)sample->rows.count, mean = (double)sums[0] / count;
    const double variance = (double)(sums[1] + 1) / count - mean * mean;
    *recall = (bl_measured_recall){1 - mean / lists.k, sqrt(variance / count) / lists.k};
    return true;
}
