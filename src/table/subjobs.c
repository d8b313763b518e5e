#include "table/subjobs.h"

#include <math.h>
#include <string.h>

#include "base/json.h"
#include "comm/collective.h"
#include "comm/groups.h"
#include "comm/recall.h"
#include "table/checkpoint.h"

/* Subjobs differ in length, and the slowest group keeps the others waiting. */
static const double unevenness = 1.15;

/* In rows that one rank works through. */
static double time_of_subjob(const bl_subjobs *subjobs, double rows, int ranks)
{
    int doublings = 0;
    while (((int64_t)1 << doublings) < ranks)
        doublings++;
    return rows / ranks + subjobs->doubling_rows * doublings;
}

bl_subjob_plan bl_plan_subjobs(const bl_subjobs *subjobs, int ranks, double room)
{
    const int count = subjobs->setups * subjobs->steps;
    const int most =
        BL_MIN(subjobs->most_groups ? BL_MIN(subjobs->most_groups, count) : count, ranks);
    double rows = 0, bytes = 0;
    for (const bl_marked_table *each = subjobs->rows; each < subjobs->rows + subjobs->tables;
         each++) {
        const double total = (double)each->table.rows.total;
        rows += total;
        bytes += total * ((double)bl_copied_row_bytes(*each) + subjobs->row_bytes);
    }
    const double together = time_of_subjob(subjobs, rows, ranks);
    bl_subjob_plan best = {1, 0};
    double least = count * together;
    for (int groups = 2; groups <= most; groups++) {
        const int size = ranks / groups, rounds = count / groups, rest = count % groups;
        const double apart = unevenness * time_of_subjob(subjobs, rows, size);
        const double time = rounds * apart + fmin(rest * together, apart);
        if (bytes / size <= room && time < least) {
            best = (bl_subjob_plan){groups, rest * together < apart ? rest : 0};
            least = time;
        }
    }
    return best;
}

typedef struct runner {
    bl_context *ctx;
    const bl_subjobs *subjobs;
    int count;
    bl_subjob_plan plan;
    uint64_t key;     /* of the checkpoints */
    json_t *warnings; /* by subjob, until they can be given in order */

    /* The first subjob that failed, or count. Those before it may still have to be run. */
    int failed;
    ballast_status status;
    char message[BL_MESSAGE_BYTES];

    int subjob; /* at hand */
    bool loaded;
    double began;

    ballast_progress_fn *report; /* the context's own */
    void *report_user;
    int done, own; /* subjobs that this rank has run, and takes part in */
} runner;

/* Subjobs of like length are dealt in turn. Those that are left over belong to no group, -1. */
static int group_of(const runner *r, int subjob)
{
    const bl_subjobs *e = r->subjobs;
    const int turn = e->steps_differ ? subjob % e->steps * e->setups + subjob / e->steps : subjob;
    return turn < r->count - r->plan.left_over ? turn % r->plan.groups : -1;
}

static void report_progress(void *user, const char *phase, double fraction)
{
    const runner *r = user;
    r->report(r->report_user, phase, (r->done + fraction) / r->own);
}

static void describe_result(bl_state *state, void *user)
{
    runner *r = user;
    const bl_subjobs *e = r->subjobs;
    r->loaded = state->loading;
    e->describe(state, e->user, r->subjob / e->steps, r->subjob % e->steps);
}

static void keep_warning(runner *r, int subjob, const char *text)
{
    if (json_array_append_new(json_array_get(r->warnings, (size_t)subjob), bl_json_text(text)) != 0)
        bl_record_failure(r->ctx, BALLAST_ERR_MEMORY, "out of memory; use more nodes");
}

static bool run_subjob(runner *r, bl_pool *pool, const bl_marked_table *rows, int *prepared)
{
    const bl_subjobs *e = r->subjobs;
    const int setup = r->subjob / e->steps;
    BL_LOOP(loop);
    r->loaded = false;
    if (!bl_loop_open_keyed(r->ctx, &loop, bl_hash_more(r->key, &r->subjob, sizeof r->subjob),
                            describe_result, r))
        return false;
    if (r->loaded)
        return true;
    /* Many short subjobs are worth saving as much as a long one. */
    loop.saved_at = r->began;
    if (*prepared != setup) {
        bl_pool_clear(pool);
        *prepared = setup;
        if (!e->prepare(e->user, pool, rows, setup))
            return false;
    }
    return e->run(e->user, setup, r->subjob % e->steps) && bl_loop_finish(&loop);
}

static bool collect(const runner *r)
{
    const bl_subjobs *e = r->subjobs;
    ballast_progress_fn *report = r->ctx->report;
    r->ctx->report = NULL;
    const bool done =
        !e->collect || e->collect(e->user, r->subjob / e->steps, r->subjob % e->steps);
    r->ctx->report = report;
    return done;
}

static bool is_fault_of_data(ballast_status status)
{
    return status == BALLAST_ERR_INPUT || status == BALLAST_ERR_UNCORRECTABLE;
}

/* Whether a failure has left nothing worth doing. */
static bool has_ended(const runner *r)
{
    return r->failed < r->count && !is_fault_of_data(r->status);
}

static void put_failure_aside(runner *r, int subjob)
{
    if (!has_ended(r)) {
        r->failed = subjob;
        r->status = r->ctx->status;
        memcpy(r->message, r->ctx->message, sizeof r->message);
    }
    bl_recover(r->ctx);
}

/* Collective. The subjobs of one group, up to the first failure. */
static void run_share(runner *r, const bl_marked_table *rows, int group)
{
    bl_context *ctx = r->ctx;
    BL_SCRATCH(pool, ctx);
    const size_t earlier = json_array_size(ctx->warnings);
    int prepared = -1;
    for (r->subjob = 0; r->subjob < r->failed; r->subjob++) {
        if (group_of(r, r->subjob) != group)
            continue;
        if (run_subjob(r, pool, rows, &prepared) && (rows != r->subjobs->rows || collect(r)))
            bl_progress(ctx, 1, 1);
        r->done++;
        for (; json_array_size(ctx->warnings) > earlier; json_array_remove(ctx->warnings, earlier))
            keep_warning(r, r->subjob, json_string_value(json_array_get(ctx->warnings, earlier)));
        if (!bl_agree(ctx))
            put_failure_aside(r, r->subjob);
    }
}

/* Collective. A stop may only be the echo of another failure, and a fault of the data stops nobody.
 */
static bool agree_on_failure(runner *r)
{
    bl_context *ctx = r->ctx;
    const int64_t urgency = has_ended(r) ? 1 + (r->status != BALLAST_STOPPED) : 0;
    int64_t claim = (urgency * (r->count + 1) + r->count - r->failed) * ctx->ranks + ctx->rank;
    if (!bl_allreduce(ctx, &claim, 1, BL_MAX_INT64))
        return false;
    const int teller = (int)(claim % ctx->ranks);
    r->failed = r->count - (int)(claim / ctx->ranks % (r->count + 1));
    return r->failed == r->count || (bl_broadcast(ctx, &r->status, sizeof r->status, teller) &&
                                     bl_broadcast(ctx, r->message, sizeof r->message, teller));
}

static void describe_report(bl_state *state, runner *r)
{
    BL_SCRATCH(scratch, r->ctx);
    json_t *warnings = json_array_get(r->warnings, (size_t)r->subjob);
    size_t count = json_array_size(warnings);
    BL_STATE(state, count);
    if (state->loading)
        json_array_clear(warnings);
    for (size_t i = 0; i < count && bl_ok(r->ctx); i++) {
        const char *text =
            bl_state_text(state, scratch, json_string_value(json_array_get(warnings, i)));
        if (state->loading && text)
            keep_warning(r, r->subjob, text);
    }
    if (r->subjob < r->failed)
        describe_result(state, r);
}

/* Collective. The first rank of a group reports on the subjob at hand. */
static bool share_result(runner *r, int reporter)
{
    bl_context *ctx = r->ctx;
    BL_SCRATCH(scratch, ctx);
    bl_snapshot report = {0};
    if (ctx->rank == reporter)
        describe_report(&(bl_state){ctx, false, scratch, &report}, r);
    if (!bl_broadcast(ctx, &report.shared_bytes, sizeof report.shared_bytes, reporter))
        return false;
    if (ctx->rank != reporter)
        report.shared = BL_NEW(scratch, char, report.shared_bytes);
    if (!bl_broadcast(ctx, report.shared, report.shared_bytes, reporter))
        return false;
    if (ctx->rank != reporter)
        describe_report(&(bl_state){ctx, true, scratch, &report}, r);
    return bl_ok(ctx);
}

static bool share_results(runner *r)
{
    for (r->subjob = 0; r->subjob < BL_MIN(r->failed + 1, r->count); r->subjob++) {
        const int group = group_of(r, r->subjob);
        if (group >= 0 && (!share_result(r, bl_group_first(r->ctx->ranks, r->plan.groups, group)) ||
                           (r->subjob < r->failed && !collect(r))))
            return false;
    }
    return bl_agree(r->ctx);
}

static bool run_in_groups(runner *r)
{
    bl_context *ctx = r->ctx;
    const bl_subjobs *e = r->subjobs;
    const int groups = r->plan.groups;
    BL_SCRATCH(scratch, ctx);
    bl_marked_table copies[BL_MAX_SUBJOB_TABLES];
    for (int t = 0; t < e->tables; t++)
        if (!bl_copy_to_groups(scratch, groups, e->rows[t], &copies[t]))
            return false;
    bl_recall *recall = bl_recall_begin(scratch, groups);
    if (!recall)
        return false;
    {
        BL_IN_GROUP(group, ctx, groups);
        if (bl_ok(ctx))
            run_share(r, copies, group.index);
    }
    if (!bl_ok(ctx))
        put_failure_aside(r, 0);
    bl_recall_end(recall, has_ended(r));
    bl_pool_clear(scratch);
    return agree_on_failure(r) &&
           (has_ended(r) || (bl_pool_store_tallies(ctx) && share_results(r)));
}

/* Copies are a convenience, and must never be why a job runs out of memory. */
static double room_for_copies(const bl_ledger *ledger)
{
    return ledger && ledger->room > 0
               ? fmin(BL_SUBJOB_BYTES, (double)(ledger->room - ledger->held) / 2)
               : BL_SUBJOB_BYTES;
}

static bool run_all(runner *r)
{
    bl_context *ctx = r->ctx;
    for (int i = 0; i < r->count; i++)
        if (json_array_append_new(r->warnings, json_array()) != 0)
            return bl_fail(ctx, BALLAST_ERR_MEMORY, "out of memory; use more nodes");
    /* Failures are put aside from here on, so no rank may be on its way out. */
    double room = room_for_copies(ctx->ledger);
    if (!bl_allreduce(ctx, &room, 1, BL_MIN_DOUBLE))
        return false;
    r->plan = bl_plan_subjobs(r->subjobs, ctx->ranks, room);
    const int group = bl_group_of(ctx->ranks, r->plan.groups, ctx->rank);
    for (int i = 0; i < r->count; i++)
        r->own += group_of(r, i) == group || group_of(r, i) < 0;
    if (r->plan.groups > 1 && !run_in_groups(r))
        return false;
    if (!has_ended(r))
        run_share(r, r->subjobs->rows, r->plan.groups > 1 ? -1 : 0);
    for (int i = 0; i <= r->failed; i++) {
        const json_t *warnings = json_array_get(r->warnings, (size_t)i);
        for (size_t w = 0; w < json_array_size(warnings); w++)
            bl_warn(ctx, "%s", json_string_value(json_array_get(warnings, w)));
    }
    return r->failed == r->count ? bl_ok(ctx) : bl_fail(ctx, r->status, "%s", r->message);
}

bool bl_run_subjobs(bl_context *ctx, const bl_subjobs *subjobs)
{
    json_auto_t *warnings = json_array();
    const int count = subjobs->setups * subjobs->steps;
    runner r = {.ctx = ctx,
                .subjobs = subjobs,
                .count = count,
                .key = bl_loop_place(ctx, "subjobs"),
                .warnings = warnings,
                .failed = count,
                .began = bl_now(),
                .report = ctx->report,
                .report_user = ctx->report_user};
    /* Ranks that named different phases could not compare their times. */
    const bool held = ctx->phase_held;
    ctx->phase_held = true;
    ctx->report = r.report ? report_progress : NULL;
    ctx->report_user = &r;
    const bool done = run_all(&r);
    ctx->report = r.report;
    ctx->report_user = r.report_user;
    ctx->phase_held = held;
    return done;
}
