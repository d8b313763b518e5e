#include "resample/chain_cost.h"

#include <math.h>

#include "neighbor/search.h"
#include "resample/dedup.h"
#include "resample/draft.h"
#include "resample/strategy.h"

/* Of values that a step computes, stores and hands on. */
static const double VALUE_SECONDS_PER_BYTE = 1.5e-9;

/* Of a continuous label, about so many values are rare. */
static const double RARE_SHARE = 0.15;

/* Rows by group before a step, and what it makes of them. */
typedef struct step_rows {
    double rows[BL_SPARED_ROWS + 1];
    double after;
} step_rows;

/* Each class gets "rows" rows, or at most those of the smallest. */
static void count_equal_classes(const bl_chain_step *step, int classes, int64_t *counts,
                                step_rows *found)
{
    const int64_t asked = (int64_t)bl_step_setting(step, "rows");
    int64_t smallest = INT64_MAX;
    for (int c = 0; c < classes; c++)
        smallest = counts[c] > 0 ? BL_MIN(smallest, counts[c]) : smallest;
    for (int c = 0; c < classes; c++) {
        counts[c] = counts[c] == 0 ? 0 : asked > 0 ? asked : smallest;
        found->after += (double)counts[c];
    }
}

/* counts become those after the step. */
static bool count_step_rows(bl_context *ctx, const bl_chain_step *step, const bl_classes *classes,
                            int64_t *counts, double before, step_rows *found)
{
    BL_SCRATCH(scratch, ctx);
    *found = (step_rows){.rows[BL_ALL_ROWS] = before};
    if (!step->strategy && step->sampler->about.traits & BALLAST_NEEDS_LABELS) {
        count_equal_classes(step, classes->count, counts, found);
        return true;
    }
    if (!step->strategy) {
        found->after = bl_step_setting(step, "rows") > 0 ? bl_step_setting(step, "rows") : before;
        found->after += before * bl_step_setting(step, "ratio");
        found->rows[BL_TARGETED_ROWS] = RARE_SHARE * before;
        return true;
    }
    bl_targets targets;
    if (!bl_resolve_strategy(ctx, scratch, step->sampler, step->strategy, classes, counts,
                             &targets))
        return false;
    for (int c = 0; c < classes->count; c++) {
        found->rows[targets.targeted[c] ? BL_TARGETED_ROWS : BL_SPARED_ROWS] += (double)counts[c];
        counts[c] = targets.count[c];
        found->after += (double)counts[c];
    }
    return true;
}

static bl_need need_of_method(const bl_chain_step *step, const bl_goal *goal, bl_rows_spread table,
                              const step_rows *found)
{
    const bl_sampler *sampler = step->sampler;
    bl_need work = {0};
    if (sampler->cost.base != BL_NO_ROWS)
        work =
            bl_need_beside(0, sampler->cost.passes,
                           bl_need_to_search(bl_with_rows(table, found->rows[sampler->cost.base]),
                                             found->rows[sampler->cost.queries],
                                             fmax(1, fmax(bl_step_setting(step, "k"),
                                                          bl_step_setting(step, "danger-k"))),
                                             goal));
    if (sampler->fitting)
        work =
            bl_need_then(work, sampler->fitting(step->options, table, found->rows[BL_TARGETED_ROWS],
                                                fmax(found->after - table.rows, 0)));
    return bl_need_beside(bl_rows_per_rank(table) * sampler->cost.row_bytes, 1, work);
}

/* Adds the step to cost, beside `held` bytes of earlier steps. */
static void add_step(const bl_chain_step *step, const bl_goal *goal, bl_rows_spread table,
                     const step_rows *found, double held, bl_chain_cost *cost)
{
    double before = bl_rows_per_rank(table);
    double after = bl_rows_per_rank(bl_with_rows(table, found->after));
    double made = bl_step_makes_values(step) && step->sampler->about.kind != BALLAST_OVER_SAMPLER
                      ? after
                      : fmax(0, after - before),
           values = 0;
    if (bl_step_makes_values(step)) {
        values = made * table.columns * sizeof(double);
        /* New rows come last, so on several ranks they are all that the last one has. */
        cost->value_bytes = table.ranks > 1 ? after * table.columns * sizeof(double) : values;
        values += cost->value_bytes;
    }
    bl_need joining = bl_need_per_row(table, 0, 0.1);
    joining = bl_need_then(joining, bl_need_time(values * VALUE_SECONDS_PER_BYTE, 1));
    joining.memory = (fmin(before, after) + made + after) * sizeof(bl_row_recipe) + values;
    bl_need work = bl_need_then(need_of_method(step, goal, table, found), joining);
    cost->need = bl_need_then(cost->need, bl_need_beside(held + 9 * before, 1, work));
}

/* Counts that follow a cleaner, a draw by weight or dropped rows are guesses, so a strategy that
 * they rule out is no failure; the rest of the chain is then taken to leave them alone. */
static bool add_steps(bl_context *ctx, const bl_chain *chain, const bl_shape *input,
                      bl_rows_spread table, int64_t *counts, bl_chain_cost *cost)
{
    bool certain = chain->missing != BL_MISSING_DROP;
    for (int i = 0; i < chain->count; i++) {
        const bl_chain_step *step = &chain->steps[i];
        bl_context guessing = *ctx;
        step_rows found;
        if (!count_step_rows(certain ? ctx : &guessing, step, &input->classes, counts, table.rows,
                             &found)) {
            if (certain)
                return false;
            found = (step_rows){{0, table.rows, table.rows, 0, table.rows}, table.rows};
        }
        found.rows[BL_ROWS_OF_TARGET] = chain->target ? (double)chain->target->rows.total : 0;
        double staged = i == 0 ? 0 : sizeof(bl_row_recipe) + 4 + table.row_bytes;
        add_step(step, chain->goal, table, &found,
                 bl_rows_per_rank(table) * staged + cost->value_bytes, cost);
        if (certain)
            cost->least_memory = fmax(cost->least_memory, bl_fewest_rows(table) * staged);
        const ballast_kind kind = step->sampler->about.kind;
        certain &= kind != BALLAST_MATCHING_SAMPLER || bl_step_setting(step, "rows") > 0;
        cost->least_rows = !certain                  ? 0
                           : kind == BALLAST_CLEANER ? found.rows[BL_SPARED_ROWS]
                                                     : found.after;
        certain &= kind == BALLAST_OVER_SAMPLER || kind == BALLAST_UNDER_SAMPLER;
        table.rows = found.after;
    }
    cost->rows = table.rows;
    return true;
}

bool bl_cost_of_chain(bl_context *ctx, const bl_chain *chain, const bl_shape *input, int ranks,
                      bl_chain_cost *cost)
{
    BL_SCRATCH(scratch, ctx);
    *cost = (bl_chain_cost){0};
    if (!input->counts)
        return true;
    int classes = BL_MAX(input->classes.count, 1);
    int64_t *counts = bl_copy(scratch, input->counts, classes, sizeof *counts);
    bl_rows_spread table = bl_with_rows(bl_spread_of(input, ranks), 0);
    for (int c = 0; c < classes; c++)
        table.rows += (double)input->counts[c];
    if (!chain->reads_features)
        table.row_bytes = 0;
    double passive = fmax(0, (double)input->rows - table.rows);
    double split_off = passive > 0 ? bl_rows_per_rank(table) * (input->held_bytes + 8) : 0;
    const double widening = chain->needs_floats ? bl_widening_bytes(table) : 0;
    table = chain->needs_floats ? bl_widened(table) : table;
    if (!counts || (table.rows > 0 && !add_steps(ctx, chain, input, table, counts, cost)))
        return false;
    cost->rows += passive;
    cost->least_rows += passive;

    /* The last draft and the plan are held together, and a shuffle makes a second draft. */
    table.rows = cost->rows;
    double final_bytes = sizeof(bl_row_recipe) + BL_PLAN_BYTES;
    if (chain->shuffle)
        cost->value_bytes =
            cost->value_bytes > 0 ? bl_rows_per_rank(table) * table.columns * sizeof(double) : 0;
    bl_need planning = bl_need_per_row(table, final_bytes + (chain->count > 1 ? 40 : 8), 0.05);
    planning.memory += cost->value_bytes * (chain->shuffle ? 2 : 1);
    cost->need = bl_need_beside(split_off + widening, 1, bl_need_then(cost->need, planning));
    cost->least_memory = fmax(cost->least_memory,
                              bl_fewest_rows(bl_with_rows(table, cost->least_rows)) * final_bytes);
    return true;
}

/* Features that are not in memory, and all carried data, pass through segments and a scratch file.
 */
void bl_size_resampling(bl_sizing *sizing)
{
    const double segment_bytes = 16 << 20;
    const bl_workload *load = sizing->load;
    bl_chain chain;
    bl_chain_cost planned;
    if (!bl_chain_parse(sizing->options, &chain))
        return;
    chain.target = &(bl_table){.rows.total = load->target.rows};
    if (!bl_cost_of_chain(sizing->pool->ctx, &chain, &load->source, sizing->source.ranks, &planned))
        return;
    const double group_size_bytes = chain.steps->sampler == &bl_dedup_sampler ? sizeof(int64_t) : 0;
    const double row_bytes = load->carried_bytes + BL_PLAN_BYTES + group_size_bytes;
    bl_sizing_output(sizing, planned.rows, row_bytes);
    sizing->cost.least_output_bytes = planned.least_rows * row_bytes;
    sizing->cost.least_memory = planned.least_memory;

    const bool loaded = chain.reads_features && load->widest_carried <= load->source.row_bytes;
    const double gathered = loaded ? 8 : load->widest_carried;
    const double segment = fmin(segment_bytes, bl_rows_per_rank(sizing->source) * gathered);
    const bool spills = segment == segment_bytes && gathered > 8;
    const bl_rows_spread output = bl_with_rows(sizing->source, planned.rows);
    bl_need writing = bl_need_per_row(output, BL_PLAN_BYTES + (spills ? 12 : 0), 0);
    writing.memory += planned.value_bytes + 3e6 + segment;
    if (spills) {
        writing.memory +=
            fmin(segment_bytes, bl_rows_per_rank(output) * gathered) * (output.ranks > 1 ? 2 : 1);
        sizing->cost.scratch_bytes = planned.rows * gathered;
    }
    bl_sizing_add(sizing, bl_need_then(planned.need, writing));
}
