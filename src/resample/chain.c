#include "resample/chain.h"

#include <string.h>

#include "learn/crossfit.h"
#include "neighbor/space.h"

enum { MAX_STEPS = 64 };

const ballast_option bl_methods_option = BL_TEXT_OPTION(
    "methods", NULL, BALLAST_CHAIN, "METHOD[,METHOD...]",
    "a method, or a chain that runs left to right and has at most one step that makes new rows",
    .methods = BL_AMONG(bl_samplers), .flags = BALLAST_OPERAND);
const ballast_option bl_strategy_option = BL_TEXT_OPTION(
    "strategy", "auto", BALLAST_LIST, "S",
    "which classes change, and how far: auto, minority, majority, all, not-minority, not-majority, "
    "a ratio such as 0.5, or CLASS=COUNT,...; for cleaners also CLASS,...");
const ballast_option bl_shuffle_option =
    BL_SWITCH_OPTION("shuffle", "shuffle all rows by the seed");

static const char *text_before(bl_pool *pool, const char *text, const char *stops)
{
    return bl_phrase(pool, "%.*s", (int)strcspn(text, stops), text);
}

/* NULL if a step of this method cannot have it. */
static const ballast_option *step_option(const ballast_method *method, const char *name)
{
    return bl_takes_strategy(method) && strcmp(name, bl_strategy_option.name) == 0
               ? &bl_strategy_option
               : ballast_find_option(method, name);
}

bool bl_step_ends_in_list(bl_pool *pool, const char *text)
{
    const ballast_method *method = bl_method_named(bl_samplers, text_before(pool, text, ":"));
    const char *setting = strrchr(text, ':');
    const ballast_option *option =
        method && setting ? step_option(method, text_before(pool, setting + 1, "=")) : NULL;
    return option && option->type == BALLAST_LIST;
}

double bl_step_setting(const bl_chain_step *step, const char *name)
{
    const ballast_option *option = bl_own_option(&step->sampler->about, name);
    return option ? bl_option_number(step->options, option) : 0;
}

/* Commas part the steps, but also the items of a list: "under:strategy=0=9,1=5,tomek". */
static char **split_steps(bl_pool *pool, const char *methods, int *count)
{
    int pieces = 0;
    char **piece = bl_split(pool, methods, ',', &pieces);
    *count = 0;
    for (int i = 0; piece && i < pieces; i++) {
        if (*count > 0 && bl_step_ends_in_list(pool, piece[*count - 1]) &&
            !bl_method_named(bl_samplers, text_before(pool, piece[i], ":")))
            piece[*count - 1] = bl_format(pool, "%s,%s", piece[*count - 1], piece[i]);
        else
            piece[(*count)++] = piece[i];
        if (!bl_ok(pool->ctx))
            return NULL;
    }
    return piece;
}

static bool refuse_method(bl_context *ctx, const char *name)
{
    if (name[0] == '\0')
        return bl_fail(ctx, BALLAST_ERR_INPUT,
                       "a method's name is missing; write it as in smote or smote,tomek");
    if (strstr(name, "smote-n") == name || strstr(name, "smoten") == name)
        return bl_fail(
            ctx, BALLAST_ERR_INPUT,
            "there is no method '%s'; smote itself votes on the columns that {categorical} names",
            name);
    return bl_fail(
        ctx, BALLAST_ERR_INPUT,
        "there is no method '%s'; the nearest name is %s, and the help on resample lists them all",
        name, bl_nearest_method(bl_samplers, name));
}

static bool check_settings(const bl_options *own, const ballast_method *method)
{
    bl_pool *pool = own->pool;
    const char *names = "";
    for (int i = 0; method->options && method->options[i]; i++)
        names = bl_phrase(pool, "%s, %s", names, method->options[i]->name);
    if (step_option(method, bl_strategy_option.name))
        names = bl_phrase(pool, "%s, %s", names, bl_strategy_option.name);
    for (int64_t i = 0; i < own->count && bl_ok(pool->ctx); i++)
        if (!step_option(method, own->entries[i].name))
            return bl_fail(pool->ctx, BALLAST_ERR_INPUT, "%s has no setting '%s'; it takes%s",
                           method->name, own->entries[i].name, names + 1);
    return bl_ok(pool->ctx);
}

/* Options that the first step does not take stay unread, for bl_options_finish to refuse. */
static bool pass_to_first(bl_options *job, const ballast_method *method, bl_options *own)
{
    const bl_options written = *own;
    for (bl_entry *each = job->entries; each < job->entries + job->count; each++) {
        const ballast_option *option = step_option(method, each->name);
        if (option && bl_option_given(&written, option))
            return bl_fail(job->pool->ctx, BALLAST_ERR_INPUT,
                           "%s is given twice for %s; the job's options go to the first step, and "
                           "later steps take their own, as in smote,enn:k=3",
                           each->name, method->name);
        each->read |= option && bl_options_add(own, each->name, each->value);
    }
    /* Job scripts give this to every command. */
    if (bl_option_given(job, &bl_folds_option) && !step_option(method, bl_folds_option.name) &&
        bl_option_text(job, &bl_folds_option))
        bl_warn(job->pool->ctx, "{folds} has no effect on %s", method->name);
    return bl_ok(job->pool->ctx);
}

static const char *write_out(const bl_chain_step *step)
{
    const ballast_method *method = &step->sampler->about, *owner;
    const ballast_option *option;
    const char *text = method->name;
    for (int i = 0; (option = ballast_option_at(method, i, &owner)); i++) {
        if (owner != method && (!bl_option_given(step->options, option) ||
                                option != ballast_find_option(method, option->name)))
            continue;
        const char *value = option->type != BALLAST_SWITCH ? bl_option_text(step->options, option)
                            : bl_option_switch(step->options, option) ? "true"
                                                                      : "false";
        if (value)
            text = bl_phrase(step->options->pool, "%s:%s=%s", text, option->name, value);
    }
    return step->strategy ? bl_format(step->options->pool, "%s:strategy=%s", text, step->strategy)
                          : text;
}

/* A count without a default must be given. */
static bool check_counts_given(const bl_options *own, const ballast_method *method, bool first)
{
    for (const ballast_option *const *each = method->options; each && *each; each++)
        if ((*each)->type == BALLAST_INTEGER && !bl_option_value(own, *each))
            return bl_fail(
                own->pool->ctx, BALLAST_ERR_INPUT, "%s needs the number of %s; %s", method->name,
                (*each)->help,
                first ? bl_phrase(own->pool, "add {%s=N}", (*each)->name)
                      : bl_phrase(own->pool, "write %s:%s=N", method->name, (*each)->name));
    return true;
}

static bool parse_step(bl_options *job, const char *text, bool first, bool after_adding,
                       bl_chain_step *step)
{
    char **words = bl_split(job->pool, text, ':', NULL);
    const ballast_method *method = words ? bl_method_named(bl_samplers, words[0]) : NULL;
    if (!method)
        return words && refuse_method(job->pool->ctx, words[0]);
    bl_options *own = bl_options_open(job->pool, method, (const char *const *)words + 1);
    if (!own || !check_settings(own, method) || (first && !pass_to_first(job, method, own)) ||
        !check_counts_given(own, method, first))
        return false;
    /* Once rows are added there is no minority left to spare. */
    if (after_adding && method->kind == BALLAST_CLEANER && bl_takes_strategy(method))
        bl_options_default(own, &bl_strategy_option, "all");
    bl_options_take(own, method);
    *step = (bl_chain_step){(const bl_sampler *)method, own};
    if (bl_takes_strategy(method))
        step->strategy = bl_option_text(own, &bl_strategy_option);
    if (step->sampler->columns)
        step->columns = bl_option_text(own, step->sampler->columns);
    return bl_options_finish(own, method->name) && (step->text = write_out(step));
}

static bool parse_steps(bl_options *options, bl_chain *chain)
{
    bl_context *ctx = options->pool->ctx;
    const char *methods = bl_option_text(options, &bl_methods_option);
    char **texts = split_steps(options->pool, methods ? methods : "", &chain->count);
    if (!texts)
        return false;
    if (chain->count > MAX_STEPS)
        return bl_fail(ctx, BALLAST_ERR_INPUT, "the chain has %d steps; use at most %d",
                       chain->count, MAX_STEPS);
    chain->steps = BL_NEW(options->pool, bl_chain_step, chain->count);
    const ballast_method *maker = NULL;
    for (int i = 0; chain->steps && i < chain->count; i++) {
        if (!parse_step(options, texts[i], i == 0, maker && maker->kind == BALLAST_OVER_SAMPLER,
                        &chain->steps[i]))
            return false;
        const ballast_method *method = &chain->steps[i].sampler->about;
        const bool makes_rows =
            method->kind == BALLAST_OVER_SAMPLER || bl_step_makes_values(&chain->steps[i]);
        if (maker && makes_rows)
            return bl_fail(ctx, BALLAST_ERR_INPUT,
                           "%s and %s both make new rows, and a chain may have one such step; run "
                           "them as two jobs",
                           maker->name, method->name);
        maker = makes_rows ? method : maker;
        chain->reads_features |= method->traits & BALLAST_NEEDS_COMPLETE_ROWS;
        chain->needs_floats |=
            method->traits & BALLAST_NEEDS_COMPLETE_ROWS && !chain->steps[i].sampler->takes_bytes;
        chain->needs_target |= method->traits & BALLAST_NEEDS_TARGET;
        chain->needs_response |= method->traits & BALLAST_NEEDS_CONTINUOUS_LABELS;
        chain->needs_labels |= method->traits & BALLAST_NEEDS_LABELS;
    }
    return bl_ok(ctx);
}

static void narrow_to_listed(bl_chain *chain)
{
    bl_chain_step *listing = NULL;
    for (bl_chain_step *step = chain->steps; step < chain->steps + chain->count; step++) {
        chain->reads_features |= listing && step->sampler->columns;
        listing = step->sampler->columns ? step : listing;
    }
    if (!listing || chain->reads_features)
        return;
    chain->columns_option = listing->sampler->columns;
    chain->columns = listing->columns;
    listing->columns = NULL;
}

bool bl_chain_parse(bl_options *options, bl_chain *chain)
{
    *chain = (bl_chain){0};
    if (!parse_steps(options, chain))
        return false;
    narrow_to_listed(chain);
    chain->seed = bl_option_seed(options);
    chain->standardize = bl_option_standardize(options);
    chain->goal = bl_option_goal(options);
    chain->shuffle = bl_option_switch(options, &bl_shuffle_option);
    chain->missing = bl_option_missing(options, false);
    if (!chain->reads_features && !chain->columns_option && chain->missing == BL_MISSING_REFUSE)
        chain->missing = BL_MISSING_KEEP;
    return bl_options_finish(options, chain->steps[0].sampler->about.name);
}
