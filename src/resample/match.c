/* Every class gets the same number of rows, with the joint spectrum that a reference class has in
 * some columns. grid.h bins the rows, and quotas.h says how many each part gives. */
#include <inttypes.h>
#include <math.h>

#include "comm/collective.h"
#include "resample/draw.h"
#include "resample/quotas.h"
#include "resample/spectra.h"
#include "resample/step.h"
#include "table/classes.h"
#include "table/column_list.h"

enum { PLOTTED_CLASSES = 5, WARNED_CLASSES = 5, FEWEST_PARTS = 4, PARTS = 16 };

/* Shares of a class's rows that are repeats, and of the reference that it does not cover. */
static const double USUAL_REPEATS = 0.1, WARNED_GAP = 0.01, REFUSED_GAP = 0.5;

/* A sample of n rows has a KS distance above this, over the root of n, once in a hundred times. */
static const double KS_OF_CHANCE = 1.63;

static const ballast_option on_option =
    BL_TEXT_OPTION("on", NULL, BALLAST_LIST, NULL,
                   "the features whose joint spectrum is matched, by name or index; default all");
static const ballast_option reference_option =
    BL_TEXT_OPTION("reference", NULL, BALLAST_TEXT, "CLASS",
                   "the class whose spectrum all get; default the smallest");
static const ballast_option rows_option = BL_INTEGER_OPTION(
    "rows", "auto", 1, BL_MAX_DRAWS,
    "rows of each class; auto is the smallest class's count, or down to a quarter of it so that at "
    "most a tenth are repeats",
    .words = "auto");

typedef struct matching {
    bl_step *step;
    bl_table table; /* of the matched columns alone */
    int reference;
    int64_t wanted;
    bl_grid grid;
    bl_gridded *gridded;    /* per class */
    const double *spectrum; /* the reference's */
    json_t *figures, *plots;
    int plotted, warned;
} matching;

static bl_points class_points(const matching *job, int label)
{
    bl_points points = bl_step_class(job->step, label);
    points.table = &job->table;
    return points;
}

static bool choose_reference(matching *job)
{
    const bl_step *step = job->step;
    const char *name = bl_option_text(step->settings->options, &reference_option);
    job->reference = name ? bl_class_named(step->ctx, &job->table.classes, "reference", name)
                          : step->targets.minority;
    return job->reference >= 0 &&
           (step->count[job->reference] > 0 ||
            bl_fail(step->ctx, BALLAST_ERR_INPUT,
                    "class %s has no rows to resample; name another with {reference}", name));
}

static bool refuse_gap(const matching *job, int label, double uncovered)
{
    return bl_fail(job->step->ctx, BALLAST_ERR_UNCORRECTABLE,
                   "class %s has no rows where %.0f%% of the reference class %s lies; cut the "
                   "classes to a range that they share, or match fewer columns with {on}",
                   bl_step_class_name(job->step, label), 100 * uncovered,
                   bl_step_class_name(job->step, job->reference));
}

static bool sort_classes(matching *job)
{
    bl_step *step = job->step;
    job->gridded = BL_NEW(step->pool, bl_gridded, job->table.classes.count);
    for (int c = 0; job->gridded && c < job->table.classes.count; c++) {
        if (step->count[c] == 0)
            continue;
        if (!bl_grid_sort(step->pool, &job->grid, class_points(job, c), &job->gridded[c]))
            return false;
        if (job->gridded[c].total == 0)
            return refuse_gap(job, c, 1);
    }
    return job->gridded != NULL;
}

static bool find_quotas(const matching *job, bl_pool *pool, int label, int64_t wanted,
                        bl_quotas *quotas)
{
    return bl_find_quotas(pool, &job->grid, &job->gridded[job->reference], &job->gridded[label],
                          wanted, bl_step_stream(job->step, "match.round", label), quotas);
}

static int64_t parts_of_smallest(const bl_step *step, int parts)
{
    return bl_divide_up(step->count[step->targets.minority] * parts, PARTS);
}

static bool repeats_too_many(const matching *job, int label, int parts)
{
    BL_SCRATCH(scratch, job->step->ctx);
    const int64_t wanted = parts_of_smallest(job->step, parts);
    bl_quotas quotas;
    return find_quotas(job, scratch, label, wanted, &quotas) &&
           (double)quotas.repeats > USUAL_REPEATS * (double)wanted;
}

static int64_t usual_rows(const matching *job)
{
    int most = PARTS;
    for (int c = 0; c < job->table.classes.count; c++) {
        if (c == job->reference || job->step->count[c] == 0)
            continue;
        for (int least = FEWEST_PARTS, tried = most; least < most; tried = (least + most + 1) / 2) {
            if (repeats_too_many(job, c, tried))
                most = tried - 1;
            else
                least = tried;
        }
    }
    return parts_of_smallest(job->step, most);
}

static void warn_of_gaps(matching *job, int label, double uncovered, const double *ks)
{
    const bl_step *step = job->step;
    int worst = 0;
    for (int j = 1; j < job->grid.axis_count; j++)
        worst = ks[j] > ks[worst] ? j : worst;
    const double rows = (double)BL_MIN(job->wanted, step->count[job->reference]);
    const bool differs = ks[worst] > fmax(WARNED_GAP, KS_OF_CHANCE / sqrt(rows));
    if (!(uncovered > WARNED_GAP || differs) || job->warned++ >= WARNED_CLASSES)
        return;
    if (uncovered > WARNED_GAP)
        bl_warn(step->ctx,
                "class %s has no rows where %.1f%% of the reference lies, so rows beside that part "
                "stand in; cut the classes to a range that they share",
                bl_step_class_name(step, label), 100 * uncovered);
    else
        bl_warn(step->ctx,
                "class %s still differs from the reference in column %s, by a KS distance of %.3f; "
                "it has too few rows there, or {on} has too many columns",
                bl_step_class_name(step, label), job->table.column[worst].name, ks[worst]);
}

static void add_figure(const matching *job, const char *key, json_t *value)
{
    json_array_append_new(json_object_get(job->figures, key), value);
}

static bool account_for(matching *job, int label, const int64_t *times, int64_t repeats,
                        double uncovered)
{
    BL_SCRATCH(scratch, job->step->ctx);
    const bl_points points = class_points(job, label);
    const int axes = job->grid.axis_count;
    const double *spectra[] = {bl_spectrum_of(scratch, &job->grid, points, NULL),
                               bl_spectrum_of(scratch, &job->grid, points, times)};
    double *ks = BL_NEW(scratch, double, axes), most_copies = 0;
    for (int64_t i = 0; i < points.count; i++)
        most_copies = BL_MAX(most_copies, (double)times[i]);
    if (!bl_ok(scratch->ctx) || !bl_allreduce(scratch->ctx, &most_copies, 1, BL_MAX_DOUBLE))
        return false;
    const bool plotted = label == job->reference || ++job->plotted < PLOTTED_CLASSES;
    for (int after = 0; after < 2; after++) {
        bl_spectrum_distances(&job->grid, spectra[after], job->spectrum, ks);
        add_figure(job, after ? "ks_after" : "ks_before", bl_json_reals(ks, axes));
        if (plotted)
            bl_plot_spectrum(job->plots, &job->grid, after ? "after" : "before",
                             bl_step_class_name(job->step, label), spectra[after]);
    }
    add_figure(job, "repeats", json_integer(repeats));
    add_figure(job, "most_copies", json_integer((json_int_t)most_copies));
    add_figure(job, "uncovered", bl_json_real(uncovered));
    warn_of_gaps(job, label, uncovered, ks);
    return true;
}

static bool match_class(matching *job, int label)
{
    bl_step *step = job->step;
    BL_SCRATCH(scratch, step->ctx);
    bl_quotas quotas;
    if (!find_quotas(job, scratch, label, job->wanted, &quotas))
        return false;
    const double uncovered = (double)quotas.uncovered / (double)step->count[job->reference];
    if (uncovered > REFUSED_GAP)
        return refuse_gap(job, label, uncovered);
    int64_t *times =
        bl_fill_quotas(scratch, &job->grid, class_points(job, label), &job->gridded[label], &quotas,
                       bl_step_stream(step, "match.keep", label));
    bl_release(step->pool, label == job->reference ? NULL : job->gridded[label].sorted);
    return times && account_for(job, label, times, quotas.repeats, uncovered) &&
           bl_step_repeat(step, bl_step_class(step, label), times);
}

static const char *const per_class[] = {"ks_before", "ks_after", "repeats", "most_copies",
                                        "uncovered"};

static void start_figures(matching *job)
{
    json_t *on = json_array();
    for (int j = 0; j < job->table.columns; j++)
        json_array_append_new(on, bl_json_text(job->table.column[j].name));
    json_object_set_new(job->figures, "on", on);
    json_object_set_new(job->figures, "reference",
                        bl_json_text(bl_step_class_name(job->step, job->reference)));
    json_object_set_new(job->figures, "rows", json_integer(job->wanted));
    for (int i = 0; i < BL_COUNT(per_class); i++)
        json_object_set_new(job->figures, per_class[i], json_array());
}

static bool run(bl_step *step)
{
    matching job = {step};
    if (!bl_table_of_listed(step->pool, step->table, on_option.name, step->settings->columns,
                            &job.table) ||
        !choose_reference(&job))
        return false;
    const bl_points reference = class_points(&job, job.reference);
    if (!bl_grid_for(step->pool, reference, bl_step_stream(step, "match.edges", 0), &job.grid) ||
        !sort_classes(&job) ||
        !(job.spectrum = bl_spectrum_of(step->pool, &job.grid, reference, NULL)))
        return false;
    job.wanted = bl_option_integer(step->settings->options, &rows_option);
    job.wanted = job.wanted > 0 ? job.wanted : usual_rows(&job);
    json_auto_t *figures = job.figures = json_object();
    json_auto_t *plots = job.plots = bl_spectrum_plots(&job.grid, &job.table);
    start_figures(&job);
    for (int c = 0; c < job.table.classes.count; c++) {
        for (int i = 0; step->count[c] == 0 && i < BL_COUNT(per_class); i++)
            add_figure(&job, per_class[i], json_null());
        if (step->count[c] > 0 && !match_class(&job, c))
            return false;
    }
    json_object_set(step->figures, "match", figures);
    json_object_set_new(step->figures, "plots", json_pack("{sO}", "spectra", plots));
    return true;
}

static bl_need need(bl_options *options, bl_rows_spread table, double targeted_rows,
                    double added_rows)
{
    (void)targeted_rows, (void)added_rows;
    const char *on = bl_option_value(options, &on_option);
    double columns = on ? 1 : table.columns;
    for (; on && *on; on++)
        columns += *on == ',';
    const double seconds = fmin(0.05 * table.classes, 1e-6 * table.rows);
    const bl_need quotas = {fmin(20e6, 400 * table.rows), seconds, 5 * seconds};
    const bl_need rows = bl_need_per_row(table, 40 + 8 * columns, 0.1 + 0.03 * columns);
    return bl_need_then(bl_need_beside(rows.memory, 1, quotas), rows);
}

const bl_sampler bl_match_sampler = {
    {"match", BALLAST_MATCHING_SAMPLER, "give all classes one class's spectrum in some features",
     BALLAST_NEEDS_LABELS, BL_OPTIONS(&on_option, &reference_option, &rows_option)},
    .run = run,
    .columns = &on_option,
    .fitting = need};
