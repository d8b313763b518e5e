/* Selection towards a target, without replacement.
 *
 * A row's unlikeness estimates the log ratio of the table's density to the target's, from two
 * sides. Its distance to the nearest target row follows any shape, but is noisy among many columns.
 * A linear discriminant uses all target rows at once, and discounts what the whole table shares. */
#include <inttypes.h>
#include <math.h>

#include "base/elementary.h"
#include "comm/collective.h"
#include "comm/exchange.h"
#include "neighbor/linkage.h"
#include "resample/discriminant.h"
#include "resample/draw.h"
#include "resample/step.h"
#include "stats/repeats.h"
#include "stats/sample.h"

static const ballast_option rows_option =
    BL_INTEGER_OPTION("rows", NULL, 1, BL_MAX_DRAWS, "rows to keep");
static const ballast_option pick_option = BL_CHOICE_OPTION(
    "pick", "auto", "auto|spread|typical",
    "spread gives each target row its share, so the rows follow the target's distribution; typical "
    "takes the most target-like rows wherever they are; auto is spread for up to 32 features");

enum { PICK_AUTO, PICK_SPREAD };

/* Beyond so many columns, the rows nearest to an odd target row have little in common with it. */
enum { MOST_SPREAD_COLUMNS = 32 };

/* A density falls with this power of the distance, if there are as many columns. */
enum { MOST_DIMENSIONS = 8 };

enum { HEAVIEST_SHARE = 1 << 24 };

/* A target row that is nearest to few rows loses its turns, which would favour the table's dense
 * parts. So spread samples a large target, to give each row several turns and a long queue. */
enum { TURNS = 4, FEWEST_QUEUES = 64, USUAL_QUEUES = 256 };

typedef struct selection {
    bl_step *step;
    bl_table target;  /* distinct rows, with positive weights */
    int64_t *nearest; /* per row: a row of the target */
    double *unlikeness;
} selection;

static bool find_heaviest(bl_context *ctx, const bl_table *target, double *heaviest)
{
    double most[] = {0, 0}; /* of the weights, and of their negatives */
    for (int64_t row = 0; row < target->rows.count; row++) {
        const double weight = bl_row_weight(target, row);
        most[weight < 0] = fmax(most[weight < 0], fabs(weight));
    }
    if (!bl_allreduce(ctx, most, BL_COUNT(most), BL_MAX_DOUBLE))
        return false;
    *heaviest = most[0];
    if (most[1] > 0)
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "select cannot follow negative weights of the target; leave out those rows, "
                       "or {target-weight}");
    return most[0] > 0 ||
           bl_fail(ctx, BALLAST_ERR_INPUT,
                   "the target has no row%s; give select the rows that it is to look for",
                   target->weight ? " of positive weight" : "s");
}

/* Copies add their weights, as whole numbers so that the order cannot matter. */
static bool merge_target(selection *work)
{
    const bl_step *step = work->step;
    bl_context *ctx = step->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_table *given = step->target;
    const bl_layout rows = given->rows;
    double heaviest = 0, *weight = BL_NEW(scratch, double, rows.count);
    int64_t *own = BL_NEW(scratch, int64_t, rows.count),
            *all = BL_NEW(scratch, int64_t, rows.count);
    uint8_t *counts = BL_NEW(scratch, uint8_t, rows.count);
    if (!find_heaviest(ctx, given, &heaviest))
        return false;
    for (int64_t row = 0; row < rows.count; row++)
        own[row] = (int64_t)ceil(bl_row_weight(given, row) / heaviest * HEAVIEST_SHARE);
    const int64_t *first = bl_link_rows(scratch, given, step->metric, 0);
    if (!first || !bl_add_at(ctx, rows, all, first, own, rows.count))
        return false;
    for (int64_t row = 0; row < rows.count; row++) {
        weight[row] = (double)all[row] / HEAVIEST_SHARE;
        counts[row] = all[row] > 0;
    }
    const bl_table weighted = {rows,          given->columns,          given->type,
                               given->values, .column = given->column, .weight = weight};
    return bl_table_filter(ctx, step->pool, &weighted, counts, &work->target);
}

/* Leaves at most about `queues` rows in the target. */
static bool measure_unlikeness(selection *work, int64_t queues)
{
    const bl_step *step = work->step;
    const bl_table *table = step->table;
    const uint64_t seed = bl_step_stream(step, "select.sample", 0).key;
    double *score = bl_discriminant_scores(step->pool, table, &work->target, seed);
    const bl_search search = {{&work->target}, {table}, step->metric, 1, .goal = step->goal};
    bl_neighbors found;
    if (!score ||
        !bl_sample_by_weight(step->ctx, step->pool, &work->target, seed, queues, NULL,
                             &work->target, NULL) ||
        !bl_find_neighbors(step->ctx, step->pool, &search, &found))
        return false;
    const double power = BL_MIN(table->columns, MOST_DIMENSIONS) / 2.0;
    for (int64_t row = 0; row < table->rows.count; row++)
        score[row] = power * bl_log(fmax(found.squared_distance[row], 1e-300)) - score[row];
    bl_release(step->pool, found.squared_distance);
    work->nearest = found.id;
    work->unlikeness = score;
    return true;
}

/* Per row: the weight of its nearest target row, as a key. */
static int64_t *weights_of_nearest(const selection *work, bl_pool *pool)
{
    BL_SCRATCH(scratch, pool->ctx);
    const bl_layout rows = work->target.rows;
    const int64_t count = work->step->table->rows.count;
    int64_t *own = BL_NEW(scratch, int64_t, rows.count), *out = BL_NEW(pool, int64_t, count);
    for (int64_t row = 0; own && row < rows.count; row++)
        own[row] = (int64_t)bl_key_of_double(bl_row_weight(&work->target, row));
    return own && out && bl_fetch_repeated(pool->ctx, rows, own, work->nearest, count, out) ? out
                                                                                            : NULL;
}

static int bits_for(int64_t count)
{
    return 64 - __builtin_clzll((uint64_t)count | 1);
}

/* The rows by their nearest target row, and then by unlikeness. The bits of an id above the row's
 * own are random, to settle ties. */
static bl_keyed *sort_into_queues(const selection *work, bl_pool *pool)
{
    BL_SCRATCH(scratch, pool->ctx);
    const bl_layout rows = work->step->table->rows;
    const bl_stream ties = bl_step_stream(work->step, "select.ties", 0);
    const int queue_bits = bits_for(work->target.rows.total), id_bits = bits_for(rows.total);
    bl_keyed *entries = BL_NEW(scratch, bl_keyed, rows.count);
    for (int64_t row = 0; entries && row < rows.count; row++) {
        const int64_t id = rows.first + row;
        entries[row] =
            (bl_keyed){(uint64_t)work->nearest[row] << (64 - queue_bits) |
                           bl_key_of_double(work->unlikeness[row]) >> queue_bits,
                       (int64_t)(bl_random_bits(ties, id, 0) >> (id_bits + 1) << id_bits) | id};
    }
    return entries ? bl_sort(pool->ctx, pool, entries, rows.count, &(bl_layout){0}) : NULL;
}

/* Per row: how many better ones have the same nearest target row. */
static int64_t *places_in_queues(const selection *work, bl_pool *pool)
{
    bl_context *ctx = pool->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_layout rows = work->step->table->rows, queues = work->target.rows;
    const bl_keyed *sorted = sort_into_queues(work, scratch);
    int64_t *head = BL_NEW(scratch, int64_t, queues.count),
            *out = BL_NEW(pool, int64_t, rows.count);
    int64_t *ids = BL_NEW(scratch, int64_t, rows.count),
            *place = BL_NEW(scratch, int64_t, rows.count);
    if (!bl_ok(ctx))
        return NULL;
    for (int64_t q = 0; q < queues.count; q++)
        head[q] = INT64_MAX;
    for (int64_t i = 0; i < rows.count; i++) {
        ids[i] = (int64_t)(sorted[i].key >> (64 - bits_for(queues.total)));
        place[i] = rows.first + i;
    }
    if (!bl_lower_at(ctx, queues, head, ids, place, rows.count) ||
        !bl_fetch_repeated(ctx, queues, head, ids, rows.count, place))
        return NULL;
    for (int64_t i = 0; i < rows.count; i++) {
        place[i] = rows.first + i - place[i];
        ids[i] = sorted[i].id & ((INT64_C(1) << bits_for(rows.total)) - 1);
    }
    return bl_scatter(ctx, place, sizeof *place, ids, rows.count, rows, out) ? out : NULL;
}

/* The target's rows take turns, each as often as its weight says and from a random start. */
static uint64_t *rank_rows(const selection *work, bool spread)
{
    const bl_step *step = work->step;
    BL_SCRATCH(scratch, step->ctx);
    const bl_stream starts = bl_step_stream(step, "select.start", 0);
    const int64_t *place = spread ? places_in_queues(work, scratch) : NULL;
    const int64_t *share = bl_ok(step->ctx) ? weights_of_nearest(work, scratch) : NULL;
    uint64_t *key = share ? BL_NEW(step->pool, uint64_t, step->table->rows.count) : NULL;
    for (int64_t row = 0; key && row < step->table->rows.count; row++) {
        const double weight = bl_double_of_key((uint64_t)share[row]);
        key[row] = bl_key_of_double(
            place ? ((double)place[row] + bl_random_uniform(starts, work->nearest[row], 0)) / weight
                  : work->unlikeness[row] - bl_log(weight));
    }
    return key;
}

static bool describe(const selection *work, bool spread)
{
    const bl_step *step = work->step;
    BL_SCRATCH(scratch, step->ctx);
    const bl_layout rows = work->target.rows;
    int64_t *served = BL_NEW(scratch, int64_t, rows.count), kept = 0, matched = 0;
    for (int64_t row = 0; row < step->table->rows.count; row++) {
        work->nearest[kept] = work->nearest[row];
        kept += step->keep[row];
    }
    if (!served || !bl_add_at(step->ctx, rows, served, work->nearest, NULL, kept))
        return false;
    for (int64_t row = 0; row < rows.count; row++)
        matched += served[row] > 0;
    matched = bl_total_of(step->ctx, matched);
    json_object_set_new(step->figures, "selection",
                        json_pack("{s:s, s:I, s:I}", "pick", spread ? "spread" : "typical",
                                  "target_rows", (json_int_t)rows.total, "target_rows_matched",
                                  (json_int_t)matched));
    return bl_ok(step->ctx);
}

static bool run(bl_step *step)
{
    const bl_table *table = step->table;
    const int64_t wanted = bl_option_integer(step->settings->options, &rows_option);
    const int pick = bl_option_choice(step->settings->options, &pick_option);
    const bool spread =
        pick == PICK_AUTO ? table->columns <= MOST_SPREAD_COLUMNS : pick == PICK_SPREAD;
    if (wanted > table->rows.total)
        return bl_fail(step->ctx, BALLAST_ERR_INPUT,
                       "select takes no row twice, and has only %" PRId64 " to choose %" PRId64
                       " from; ask for fewer {rows}",
                       table->rows.total, wanted);
    const int64_t queues =
        BL_MAX(BL_MAX(wanted / TURNS, FEWEST_QUEUES), BL_MIN(wanted, USUAL_QUEUES));
    selection work = {step};
    const uint64_t *key =
        merge_target(&work) && measure_unlikeness(&work, spread ? queues : INT64_MAX)
            ? rank_rows(&work, spread)
            : NULL;
    return key && bl_step_keep_lowest(step, (bl_points){table}, key, wanted) &&
           describe(&work, spread);
}

static bl_need need(bl_options *options, bl_rows_spread table, double targeted_rows,
                    double added_rows)
{
    (void)options, (void)targeted_rows, (void)added_rows;
    return bl_need_then(bl_need_to_discriminate(table), bl_need_per_row(table, 64, 0.3));
}

const bl_sampler bl_select_sampler = {
    {"select", BALLAST_MATCHING_SAMPLER, "keep so many distinct rows that look like a target",
     BALLAST_NEEDS_TARGET | BALLAST_NEEDS_COMPLETE_ROWS, BL_OPTIONS(&rows_option, &pick_option)},
    .run = run,
    .cost = {BL_ROWS_OF_TARGET, BL_ALL_ROWS, 1, 16},
    .fitting = need};
