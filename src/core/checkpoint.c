#include "core/checkpoint.h"

#include <math.h>
#include <string.h>

#include "core/collective.h"

/* Work that takes less is done again rather than saved, and so is work cheaper than a few saves. */
static const double shortest_seconds = 1, saves_worth = 10;

/* The units that a skipped round would have opened, and the warnings it would have given. */
static void describe_unit(bl_state *state, void *user)
{
    BL_SCRATCH(scratch, state->ctx);
    bl_unit *unit = user;
    const json_t *warnings = state->ctx->warnings;
    size_t count = json_array_size(warnings) - unit->earlier_warnings;
    BL_STATE(state, unit->inner_units);
    BL_STATE(state, count);
    for (size_t i = 0; i < count; i++) {
        const char *text = json_string_value(json_array_get(warnings, unit->earlier_warnings + i));
        text = bl_state_text(state, scratch, text);
        if (state->loading && text)
            bl_warn(state->ctx, "%s", text);
    }
    unit->describe(state, unit->user);
}

bool bl_unit_open_keyed(bl_context *ctx, bl_unit *unit, uint64_t key, bl_describe_fn *describe,
                        void *user)
{
    bl_store *store = ctx->store;
    if (!store)
        return true;
    BL_SCRATCH(scratch, ctx);
    *unit = (bl_unit){ctx, describe,         user,
                      key, store->innermost, .earlier_warnings = json_array_size(ctx->warnings)};
    store->innermost = unit;
    bl_snapshot snapshot = {0};
    if (!store->load(ctx, scratch, key, &snapshot) ||
        (snapshot.shared && !bl_snapshot_restore(scratch, &snapshot, describe_unit, unit)))
        return false;
    ctx->stop_patience = store->patience;
    unit->paused_at = unit->saved_at = MPI_Wtime();
    return true;
}

bool bl_unit_open(bl_context *ctx, bl_unit *unit, const char *name, bl_describe_fn *describe,
                  void *user)
{
    if (!ctx->store)
        return true;
    bl_unit *outer = ctx->store->innermost;
    int64_t place = outer ? outer->inner_units++ : ctx->store->outermost_units++;
    uint64_t key = bl_hash_more(outer ? outer->key : 0, &place, sizeof place);
    return bl_unit_open_keyed(ctx, unit, bl_hash_more(key, name, strlen(name)), describe, user);
}

void bl_unit_close(bl_unit *unit)
{
    if (!unit->ctx)
        return;
    unit->ctx->store->innermost = unit->outer;
    unit->ctx->stop_patience = unit->outer ? unit->ctx->store->patience : 0;
}

static bool save(bl_unit *unit)
{
    bl_context *ctx = unit->ctx;
    BL_SCRATCH(scratch, ctx);
    double started = MPI_Wtime();
    bl_snapshot snapshot;
    if (!bl_snapshot_take(scratch, describe_unit, unit, &snapshot) ||
        !ctx->store->save(ctx, unit->key, &snapshot))
        return false;
    unit->saved_at = MPI_Wtime();
    unit->saving_took = unit->saved_at - started;
    return true;
}

static bool save_if(bl_unit *unit, bool due)
{
    bl_context *ctx = unit->ctx;
    ctx->stop_patience = INFINITY;
    int64_t votes[] = {due, bl_stop_requested(ctx)};
    if (!bl_total(ctx, votes, BL_COUNT(votes)) || (votes[0] + votes[1] > 0 && !save(unit)))
        return false;
    ctx->stop_patience = ctx->store->patience;
    unit->paused_at = MPI_Wtime();
    return votes[1] == 0 || (bl_stop(ctx), bl_agree(ctx));
}

static bool worth_saving(const bl_unit *unit)
{
    return MPI_Wtime() - unit->saved_at >=
           BL_MAX(shortest_seconds, saves_worth * unit->saving_took);
}

bool bl_unit_due(const bl_unit *unit)
{
    return unit->ctx && MPI_Wtime() - unit->saved_at >= unit->ctx->store->interval;
}

bool bl_unit_pause(bl_unit *unit)
{
    if (!unit->ctx)
        return true;
    /* A stop may never reach the next pause: an inner unit takes it, or the round is too long. */
    bool exposed =
        unit->inner_units > 0 || MPI_Wtime() - unit->paused_at > unit->ctx->store->patience / 2;
    return save_if(unit, bl_unit_due(unit) || (exposed && worth_saving(unit)));
}

bool bl_unit_finish(bl_unit *unit)
{
    return !unit->ctx || save_if(unit, bl_unit_due(unit) || worth_saving(unit));
}
