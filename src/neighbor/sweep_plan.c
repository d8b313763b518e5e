#include "neighbor/sweep_plan.h"

enum { TRIAL_MEMBERS = 2048, NARROWEST_SKETCHED = 64, FITTED_SKETCHES = 256 };

/* A trial has the bounds with which a search ends. On the way, so many times as many pairs pass. */
static const double LOOSENESS = 2;

/* A tree's leaves are short, and each query is gathered for each. */
static const double TREE_OVERHEAD = 1.2;

/* Sketches are tried if those of half the width would save so many times what their axes take. */
static const double AXES_REPAID = 7;

double bl_pruning_cycles(const bl_engine *engine, const bl_index *index, const bl_tree_trial *trial)
{
    double filtering = 0;
    for (int64_t n = 0; n < index->tree.node_count; n++) {
        const bl_node *node = index->tree.nodes[n];
        if (!node->child)
            filtering += engine->tile->pair_cycles(node->panel.code, node->panel.words) *
                         (double)node->rows.count / (double)index->rows.count;
    }
    return TREE_OVERHEAD * filtering * trial->filtered +
           LOOSENESS * engine->k * bl_measuring_cycles(engine);
}

typedef struct contest {
    bl_engine *engine;
    const bl_tree_trial *trial;
    bl_rows members;  /* a sample */
    double met;       /* members, by each query */
    double sides;     /* of a pair, whose bounds may let it pass */
    double encodings; /* for each query, with those of the members */
    bl_sweep best;
    double cycles;
} contest;

static double filter_cycles(const bl_engine *engine, bl_code code, int width)
{
    return engine->tile->pair_cycles(code, bl_code_words(code, width));
}

/* True if it is the best so far. */
static bool enter(contest *all, bl_sweep form)
{
    bl_engine *engine = all->engine;
    BL_SCRATCH(scratch, engine->ctx);
    const bl_rows queries = all->trial->queries;
    const int width = engine->space.width;
    bl_sweep small = form;
    if (!bl_sweep_pack(engine, scratch, all->members, &small))
        return false;
    const bl_survivors left = bl_sweep_try(engine, &small, queries, all->trial->lists);
    const double later = (double)left.sifted * (60 + width / 6.0) +
                         (double)left.measured * bl_measuring_cycles(engine);
    const double per_pair =
        engine->tile->pair_cycles(small.panel.code, small.panel.words) +
        LOOSENESS * all->sides * later / (double)(queries.count * all->members.count);
    const int axes = form.sketch ? form.sketch->space.width : 0;
    const double encoding = 4 * (width + axes) + axes * filter_cycles(engine, BL_CODE_INT16, width);
    const double cycles = all->met * per_pair + all->encodings * encoding;
    if (!(cycles < all->cycles))
        return false;
    all->best = form;
    all->cycles = cycles;
    return true;
}

static int longest_sketch(const bl_engine *engine)
{
    return (int)BL_MIN(bl_panel_slots(engine->space.width * 5 / 8), engine->batch);
}

/* Ever shorter ones, until they get worse. */
static void enter_sketches(contest *all, bl_pool *pool, bl_rows rows, bl_frame frame)
{
    bl_engine *engine = all->engine;
    BL_SCRATCH(scratch, engine->ctx);
    contest sketches = *all;
    sketches.cycles = INFINITY;
    bl_axes axes;
    if (!bl_principal_axes(engine, scratch, &frame, rows, longest_sketch(engine), &axes))
        return;
    const bl_rows fitted = bl_sample_rows(scratch, rows, BL_MIN(rows.count, FITTED_SKETCHES), 0);
    int best = 0;
    for (int count = longest_sketch(engine); fitted.row && count > 0;
         count = count * 7 / 8 / BL_PANEL_GROUP * BL_PANEL_GROUP) {
        BL_SCRATCH(attempt, engine->ctx);
        const bl_sketch *sketch =
            bl_new_sketch(engine, attempt, axes, count, bl_engine_encode(engine, &frame, fitted));
        if (!sketch || !enter(&sketches, (bl_sweep){{frame, true}, sketch}))
            break;
        best = count;
    }
    if (best == 0 || sketches.cycles >= all->cycles)
        return;
    all->cycles = sketches.cycles;
    all->best = (bl_sweep){
        {frame, true},
        bl_new_sketch(engine, pool, axes, best, bl_engine_encode(engine, &frame, fitted))};
}

double bl_plan_sweep(bl_engine *engine, bl_pool *pool, const bl_index *index,
                     const bl_tree_trial *trial, double queries, bool paired, double to_beat,
                     bl_sweep *sweep)
{
    BL_SCRATCH(scratch, engine->ctx);
    const bl_rows rows = index->rows;
    const int width = engine->space.width;
    const bool fits_bytes = width <= BL_WIDEST_BYTES;
    const bl_code fastest = fits_bytes ? engine->tile->fastest_code : BL_CODE_INT16;
    bl_engine quiet = *engine;
    quiet.silent = true;
    contest all = {&quiet,
                   trial,
                   .met = (double)rows.count / (1 + paired),
                   .sides = 1 + paired,
                   .encodings = 1 + (1 + paired) * (double)rows.count / queries,
                   .cycles = INFINITY};
    const double whole = all.met * filter_cycles(engine, fastest, width);
    const double shortest = all.met * filter_cycles(engine, fastest, width / 4);
    const double half_saves =
        whole - all.met * filter_cycles(engine, fastest, width / 2) -
        all.encodings * width / 2 * filter_cycles(engine, BL_CODE_INT16, width);
    const bool sketched =
        fits_bytes && width >= NARROWEST_SKETCHED &&
        queries * half_saves > AXES_REPAID * bl_axes_cycles(width, longest_sketch(engine));
    if ((sketched ? shortest : whole) + all.encodings * 4 * width >= to_beat)
        return INFINITY;

    all.members = bl_sample_rows(scratch, rows, BL_MIN(TRIAL_MEMBERS, rows.count / 8 + 1), 0.5);
    bl_frame frame;
    bl_extent extent;
    if (!all.members.row || !bl_fit_frame(engine, pool, rows, BL_CODE_INT16, &frame, &extent))
        return INFINITY;
    if (bl_code_is_bytes(fastest))
        enter(&all, (bl_sweep){{bl_frame_round(frame.origin, extent, fastest, width), true}});
    if (all.met * filter_cycles(engine, frame.code, width) < all.cycles)
        enter(&all, (bl_sweep){{frame, true}});
    if (sketched)
        enter_sketches(&all, pool, rows,
                       bl_frame_round(frame.origin, extent, BL_CODE_INT16, width));
    *sweep = all.best;
    return all.cycles;
}
