#include "table/checkpoint.h"

#include <math.h>
#include <string.h>

#include "comm/collective.h"

/* Raise this when jobs come to open other loops, so that none finds the state of another. */
enum { NUMBERING = 5 };

/* Work that takes less is done again rather than saved, and so is work cheaper than a few saves. */
static const double shortest_seconds = 1, saves_worth = 10;

/* The loops that a skipped round would have opened, and the warnings it would have given. */
static void describe_loop(bl_state *state, void *user)
{
    BL_SCRATCH(scratch, state->ctx);
    bl_loop *loop = user;
    const json_t *warnings = state->ctx->warnings;
    size_t count = json_array_size(warnings) - loop->earlier_warnings;
    BL_STATE(state, loop->inner_loops);
    BL_STATE(state, count);
    for (size_t i = 0; i < count; i++) {
        const char *text = json_string_value(json_array_get(warnings, loop->earlier_warnings + i));
        text = bl_state_text(state, scratch, text);
        if (state->loading && text)
            bl_warn(state->ctx, "%s", text);
    }
    loop->describe(state, loop->user);
}

bool bl_loop_open_keyed(bl_context *ctx, bl_loop *loop, uint64_t key, bl_describe_fn *describe,
                        void *user)
{
    bl_store *store = ctx->store;
    if (!store)
        return true;
    BL_SCRATCH(scratch, ctx);
    *loop = (bl_loop){ctx, describe,         user,
                      key, store->innermost, .earlier_warnings = json_array_size(ctx->warnings)};
    store->innermost = loop;
    bl_snapshot snapshot = {0};
    if (!store->load(ctx, scratch, key, &snapshot) ||
        (snapshot.shared && !bl_snapshot_restore(scratch, &snapshot, describe_loop, loop)))
        return false;
    ctx->stop_patience = store->patience;
    loop->paused_at = loop->saved_at = bl_now();
    return true;
}

uint64_t bl_loop_place(bl_context *ctx, const char *name)
{
    if (!ctx->store)
        return 0;
    bl_loop *outer = ctx->store->innermost;
    int64_t place = outer ? outer->inner_loops++ : ctx->store->outermost_loops++;
    uint64_t key = bl_hash_more(outer ? outer->key : NUMBERING, &place, sizeof place);
    return bl_hash_more(key, name, strlen(name));
}

bool bl_loop_open(bl_context *ctx, bl_loop *loop, const char *name, bl_describe_fn *describe,
                  void *user)
{
    return bl_loop_open_keyed(ctx, loop, bl_loop_place(ctx, name), describe, user);
}

bool bl_pool_store_tallies(bl_context *ctx)
{
    return !ctx->store || ctx->store->pool_tallies(ctx);
}

void bl_loop_close(bl_loop *loop)
{
    if (!loop->ctx)
        return;
    loop->ctx->store->innermost = loop->outer;
    loop->ctx->stop_patience = loop->outer ? loop->ctx->store->patience : 0;
}

static bool save(bl_loop *loop)
{
    bl_context *ctx = loop->ctx;
    BL_SCRATCH(scratch, ctx);
    double started = bl_now();
    bl_snapshot snapshot;
    if (!bl_snapshot_take(scratch, describe_loop, loop, &snapshot) ||
        !ctx->store->save(ctx, loop->key, &snapshot))
        return false;
    loop->saved_at = bl_now();
    loop->saving_took = loop->saved_at - started;
    return true;
}

static bool save_if(bl_loop *loop, bool due)
{
    bl_context *ctx = loop->ctx;
    ctx->stop_patience = INFINITY;
    int64_t votes[] = {due, bl_stop_requested(ctx)};
    if (!bl_total(ctx, votes, BL_COUNT(votes)) || (votes[0] + votes[1] > 0 && !save(loop)))
        return false;
    ctx->stop_patience = ctx->store->patience;
    loop->paused_at = bl_now();
    return votes[1] == 0 || (bl_stop(ctx), bl_agree(ctx));
}

static bool worth_saving(const bl_loop *loop)
{
    return bl_now() - loop->saved_at >= BL_MAX(shortest_seconds, saves_worth * loop->saving_took);
}

bool bl_loop_due(const bl_loop *loop)
{
    return loop->ctx && bl_now() - loop->saved_at >= loop->ctx->store->interval;
}

bool bl_loop_pause(bl_loop *loop)
{
    if (!loop->ctx)
        return true;
    /* A stop may never reach the next pause: an inner loop takes it, or the round is too long. */
    bool exposed =
        loop->inner_loops > 0 || bl_now() - loop->paused_at > loop->ctx->store->patience / 2;
    return save_if(loop, bl_loop_due(loop) || (exposed && worth_saving(loop)));
}

bool bl_loop_finish(bl_loop *loop)
{
    return !loop->ctx || save_if(loop, bl_loop_due(loop) || worth_saving(loop));
}
