/* A diagnosis's figures, as JSON. */
#include <math.h>

#include "diagnose/diagnosis.h"
#include "stats/sort.h"
#include "table/classes.h"

/* That of a normal mean which moves by 0.1 sd. */
static const double LEAST_KS = 0.04;

static json_t *figure_json(bl_figure figure)
{
    return json_pack("{so so}", "value", bl_json_real(figure.value), "se", bl_json_real(figure.se));
}

static json_t *test_json(bl_shift_test test)
{
    json_t *object = figure_json(test.figure);
    json_object_set_new(object, "differs", json_boolean(test.differs));
    return object;
}

static json_t *loss_json(const bl_loss_split *loss)
{
    return json_pack("{so so so so so so so}", "source", bl_json_real(loss->mean[BL_SOURCE].value),
                     "target", bl_json_real(loss->mean[BL_TARGET].value), "change",
                     figure_json(loss->change), "x", figure_json(loss->x), "y_given_x",
                     figure_json(loss->y_given_x), "source_to_shared",
                     figure_json(loss->source_to_shared), "shared_to_target",
                     figure_json(loss->shared_to_target));
}

static bool summarize_features(bl_context *ctx, const bl_shift_diagnosis *shift, bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    const bl_table *source = &shift->sides.whole[BL_SOURCE];
    bl_keyed *order = BL_NEW(scratch, bl_keyed, source->columns);
    for (int j = 0; order && j < source->columns; j++)
        order[j] = (bl_keyed){~bl_key_of_double(shift->gaps[j].ks), j};
    if (!order || !bl_sort_local(ctx, order, source->columns))
        return false;
    json_t *list = json_array();
    for (int place = 0; place < source->columns; place++) {
        const int j = (int)order[place].id;
        const char *name = source->column[j].name;
        json_array_append_new(
            list, json_pack("{si so so so sb}", "index", j, "name",
                            name ? bl_json_text(name) : json_null(), "smd",
                            bl_json_real(shift->mean_gaps[j].before), "ks",
                            bl_json_real(shift->gaps[j].ks), "moved",
                            shift->gaps[j].ks >
                                fmax(bl_ks_by_chance(shift->gaps[j], source->columns), LEAST_KS)));
    }
    bl_result_set(result, "features", list);
    return true;
}

static void summarize_classes(const bl_diagnosis *diagnosis, bl_result *result)
{
    const bl_shift_diagnosis *shift = diagnosis->shift;
    const bl_classes *classes = &shift->sides.labelled[BL_SOURCE].classes;
    const bl_figure *source = shift->sides.shares[BL_SOURCE], *target = shift->models.target_shares;
    json_t *before = json_array(), *after = json_array(), *errors = json_array();
    for (int k = 0; k < classes->count; k++) {
        json_array_append_new(before, bl_json_real(source[k].value));
        json_array_append_new(after, bl_json_real(target[k].value));
        json_array_append_new(errors, bl_json_real(target[k].se));
    }
    bl_result_set(result, "classes", bl_classes_json(classes));
    bl_result_set(result, "source_prior", before);
    bl_result_set(result, "target_prior", after);
    bl_result_set(result, "target_prior_se", errors);
}

static bool summarize_shift(bl_context *ctx, const bl_diagnosis *diagnosis, bl_result *result)
{
    const bl_shift_diagnosis *shift = diagnosis->shift;
    const bl_shift_tests *tests = &shift->tests;
    const bool labelled = bl_has_target_labels(diagnosis);
    bl_result_set(result, "target_labels", json_boolean(labelled));
    bl_result_set(result, "sample_rows",
                  json_pack("[II]", (json_int_t)shift->sides.sample[BL_SOURCE].rows.total,
                            (json_int_t)shift->sides.sample[BL_TARGET].rows.total));
    bl_result_set(result, "tests",
                  json_pack("{so so so so}", "features", test_json(tests->features), "shares",
                            test_json(tests->shares), "within_classes", test_json(tests->within),
                            "rule", test_json(tests->rule)));
    if (shift->overlap.separating_column >= 0)
        bl_result_set(result, "separating_feature", json_integer(shift->overlap.separating_column));
    /* Estimated shares are worth showing only where label shift fits. */
    if (shift->models.target_shares && (labelled || (!tests->within.differs && !shift->apart)))
        summarize_classes(diagnosis, result);
    if (labelled && !shift->apart)
        bl_result_set(result, "loss", loss_json(&shift->loss));
    return summarize_features(ctx, shift, result);
}

static void summarize_groups(const bl_imbalance *groups, const char *names_key,
                             const char *shares_key, bl_result *result)
{
    if (!groups->shares)
        return;
    bl_result_set(result, names_key, bl_classes_json(&groups->groups));
    bl_result_set(result, shares_key, bl_json_reals(groups->shares, groups->groups.count));
}

bool bl_summarize_figures(bl_context *ctx, const bl_diagnosis *diagnosis, bl_result *result)
{
    const bl_shift_diagnosis *shift = diagnosis->shift;
    bl_result_set(result, "auc", bl_json_real(shift ? shift->models.domain.auc : NAN));
    bl_result_set(result, "auc_se", bl_json_real(shift ? shift->models.domain.auc_se : NAN));
    bl_result_set(result, "kl", bl_json_real(shift ? shift->divergence.kl : NAN));
    bl_result_set(result, "kl_se", bl_json_real(shift ? shift->divergence.kl_se : NAN));
    bl_result_set(result, "out_of_support",
                  bl_json_real(shift ? shift->overlap.out_of_support : NAN));
    bl_result_set(result, "features", json_array());
    if (diagnosis->continuous)
        bl_result_set(result, "continuous", json_true());
    summarize_groups(&diagnosis->classes, "classes", "source_prior", result);
    summarize_groups(&diagnosis->sources, "groups", "group_shares", result);
    return !shift || summarize_shift(ctx, diagnosis, result);
}
