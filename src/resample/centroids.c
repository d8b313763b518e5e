/* Cluster centroids: a class gives way to its k-means centres or, by hard voting, to a row near
 * each of them. */
#include "comm/collective.h"
#include "comm/exchange.h"
#include "neighbor/kmeans.h"
#include "resample/step.h"

enum { MAX_CHOICES = 256 };

/* Centre i claims the row wanted[i]. Each row goes to its first claimant, and is kept. Gives each
 * claim's place in the queue, 0 for the winner. */
static bool claim_rows(bl_step *step, const int64_t *wanted, int64_t count, int64_t *place)
{
    bl_context *ctx = step->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_layout rows = step->table->rows;
    bl_route route;
    int64_t *claims = bl_route_to_owners(ctx, scratch, rows, wanted, count, &route);
    int64_t *queue = BL_NEW(scratch, int64_t, rows.count);
    if (!claims || !queue)
        return false;
    for (int64_t i = 0; i < route.received; i++) {
        int64_t row = claims[i];
        step->keep[row] = 1;
        claims[i] = queue[row]++;
    }
    return bl_route_reply(ctx, &route, claims, sizeof *claims, place);
}

/* One round: each waiting centre skips as many free rows as it has rivals ahead of it, so that a
 * crowd of equal centres is served together. `ahead` is -1 for a centre that has its row. */
static bool serve_centres(bl_step *step, bl_points members, const bl_table *centres, int k,
                          int64_t *ahead)
{
    BL_SCRATCH(scratch, step->ctx);
    uint8_t *is_free = BL_NEW(scratch, uint8_t, members.count);
    uint8_t *waits = BL_NEW(scratch, uint8_t, centres->rows.count);
    int64_t *place = BL_NEW(scratch, int64_t, centres->rows.count);
    if (!bl_ok(step->ctx))
        return false;
    for (int64_t i = 0; i < members.count; i++)
        is_free[i] = !step->keep[members.rows[i]];
    for (int64_t i = 0; i < centres->rows.count; i++)
        waits[i] = ahead[i] >= 0;
    bl_search search = {.base = bl_points_where(scratch, members, is_free),
                        .queries = bl_points_where(scratch, (bl_points){.table = centres}, waits),
                        .metric = step->metric,
                        .k = k};
    bl_neighbors found;
    if (!bl_ok(step->ctx) || !bl_find_neighbors(step->ctx, scratch, &search, &found))
        return false;
    for (int64_t i = 0; i < found.count; i++)
        found.id[i] = found.id[i * k + ahead[search.queries.rows[i]] % k];
    if (!claim_rows(step, found.id, found.count, place))
        return false;
    for (int64_t i = 0; i < found.count; i++)
        ahead[search.queries.rows[i]] = place[i] - 1;
    return true;
}

static bool keep_nearest_rows(bl_step *step, bl_points members, const bl_table *centres)
{
    BL_SCRATCH(scratch, step->ctx);
    int64_t *ahead = BL_NEW(scratch, int64_t, centres->rows.count);
    while (ahead) {
        int64_t choices = 0;
        for (int64_t i = 0; i < centres->rows.count; i++)
            choices = BL_MAX(choices, ahead[i] + 1);
        if (!bl_allreduce(step->ctx, &choices, 1, BL_MAX_INT64))
            return false;
        if (choices == 0)
            return true;
        if (!serve_centres(step, members, centres, (int)BL_MIN(choices, MAX_CHOICES), ahead))
            return false;
    }
    return false;
}

/* A centre's parent is the nearest row of the class. */
static bool add_centres(bl_step *step, bl_points members, const bl_table *centres, int label)
{
    BL_SCRATCH(scratch, step->ctx);
    bl_search search = {members, {.table = centres}, step->metric, .k = 1};
    bl_neighbors found;
    if (!bl_find_neighbors(step->ctx, scratch, &search, &found))
        return false;
    bl_draft *draft = bl_step_append(step, centres->rows.total, NULL, centres->columns);
    if (!draft)
        return false;
    bl_table_rows(centres, 0, centres->rows.count, draft->values);
    for (int64_t i = 0; i < centres->rows.count; i++)
        draft->recipe[i] = (bl_row_recipe){found.id[i], -1, 0, label, BL_ORIGIN_MADE};
    return true;
}

static const ballast_option voting_option =
    BL_CHOICE_OPTION("voting", "soft", "soft|hard", "keep the centres, or the rows nearest them");

static bool keeps_centres(bl_options *options)
{
    return bl_option_choice(options, &voting_option) == 0;
}

static bool sample(bl_step *step, int label)
{
    BL_SCRATCH(scratch, step->ctx);
    bl_points members = bl_step_class(step, label);
    for (int64_t i = 0; i < members.count; i++)
        step->keep[members.rows[i]] = 0;
    if (step->targets.count[label] == 0)
        return true;
    bl_clusters clusters;
    if (!bl_kmeans(step->ctx, scratch, members, step->metric, step->targets.count[label],
                   bl_step_stream(step, "centroids.clusters", label), &clusters))
        return false;
    return keeps_centres(step->settings->options)
               ? add_centres(step, members, &clusters.centres, label)
               : keep_nearest_rows(step, members, &clusters.centres);
}

const bl_sampler bl_centroids_sampler = {{"centroids", BALLAST_UNDER_SAMPLER,
                                          "replace a class by its k-means centres",
                                          BL_FEATURES_AND_LABELS, BL_OPTIONS(&voting_option)},
                                         .each_class = sample,
                                         .makes_values = keeps_centres,
                                         .cost = {BL_SPARED_ROWS, BL_TARGETED_ROWS, 30, 24}};
