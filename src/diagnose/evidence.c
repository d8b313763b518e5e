/* Each finding's evidence: one figure with its error, and a sentence. */
#include <inttypes.h>
#include <math.h>

#include "diagnose/diagnosis.h"

/* text is in the pool that the function was given, and NULL on failure. */
typedef struct evidence {
    bl_figure figure;
    const char *text;
} evidence;

static evidence without_figure(const char *text)
{
    return (evidence){{NAN, NAN}, text};
}

static evidence of_covariate(bl_pool *pool, const bl_diagnosis *diagnosis)
{
    const bl_shift_diagnosis *shift = diagnosis->shift;
    const bl_figure auc = {shift->models.domain.auc, shift->models.domain.auc_se};
    const char *reading = "which is chance, or too near it to matter";
    if (bl_found(diagnosis, BL_FINDING_COVARIATE))
        reading = "so the features have moved";
    else if (diagnosis->status[BL_FINDING_COVARIATE] == BL_STATUS_EXPLAINED)
        reading = shift->apart ? "as the sides lie apart" : "but the class shares explain that";
    return (evidence){
        auc, bl_format(pool, "A classifier tells target from source with AUC %.3f +- %.3f, %s.",
                       auc.value, auc.se, reading)};
}

static const char *reading_of_shares(bl_pool *pool, const bl_diagnosis *diagnosis)
{
    const bl_shift_diagnosis *shift = diagnosis->shift;
    const bl_figure within = shift->tests.within.figure;
    switch (diagnosis->status[BL_FINDING_LABEL]) {
    case BL_STATUS_FOUND:
        return bl_format(pool,
                         "With the shares matched, no difference remains (%.3f +- %.3f nats).",
                         within.value, within.se);
    case BL_STATUS_EXPLAINED:
        return shift->tests.within.differs
                   ? bl_format(pool,
                               "That is a side effect: the classes themselves have changed (%.3f "
                               "+- %.3f nats).",
                               within.value, within.se)
                   : "The sides lie too far apart for class weights to join them.";
    case BL_STATUS_ABSENT:
        return "That is noise, or too little to matter.";
    default:
        return "The features say too little about the classes to tell.";
    }
}

static evidence of_label_mean(bl_pool *pool, const bl_diagnosis *diagnosis)
{
    const bl_shift_tests *tests = &diagnosis->shift->tests;
    if (!bl_has_target_labels(diagnosis))
        return without_figure(
            "For a continuous label it cannot be seen without labels on both sides.");
    const bl_figure move = tests->shares.figure;
    return (evidence){
        move,
        bl_format(
            pool,
            "The label's mean is %.5g in the source and %.5g in the target (%+.3g +- %.2g). %s",
            tests->label_mean[BL_SOURCE], tests->label_mean[BL_TARGET], move.value, move.se,
            tests->shares.differs ? "The other findings account for that."
                                  : "That is noise, or too little to matter.")};
}

static evidence of_label(bl_pool *pool, const bl_diagnosis *diagnosis)
{
    const bl_shift_diagnosis *shift = diagnosis->shift;
    const bl_shift_tests *tests = &shift->tests;
    const bool counted = bl_has_target_labels(diagnosis);
    if (diagnosis->continuous)
        return of_label_mean(pool, diagnosis);
    if (!shift->sides.shares[BL_SOURCE])
        return without_figure("It cannot be seen without two or more classes in the source.");
    if (!shift->models.target_shares)
        return without_figure("The features do not tell the classes apart, so their shares in the "
                              "target cannot be estimated.");
    if (!counted && shift->apart)
        return without_figure("The class shares cannot be estimated so far from the source.");
    if (!counted && tests->within.differs)
        return without_figure(bl_format(
            pool,
            "No mix of the source's classes looks like the target (%.3f +- %.3f nats remain).",
            tests->within.figure.value, tests->within.figure.se));
    const int k = tests->moved_class;
    const char *reading = reading_of_shares(pool, diagnosis);
    const char *unseen = shift->sides.unseen.value > 0
                             ? bl_format(pool, "Leaving out the %.3g%% in new classes, class",
                                         100 * shift->sides.unseen.value)
                             : "Class";
    if (!reading || !unseen)
        return without_figure(NULL);
    const bl_figure change = tests->shares.figure;
    return (evidence){
        change,
        bl_format(
            pool,
            "%s %s is %.3g%% of the source and %s%.3g%% of the target (%+.3g +- %.2g points). %s",
            unseen, shift->sides.labelled[BL_SOURCE].classes.names[k],
            100 * shift->sides.shares[BL_SOURCE][k].value, counted ? "" : "an estimated ",
            100 * shift->models.target_shares[k].value, 100 * change.value, 100 * change.se,
            reading)};
}

static evidence of_concept(bl_pool *pool, const bl_diagnosis *diagnosis)
{
    const bl_figure rule = diagnosis->shift->tests.rule.figure;
    if (!bl_has_target_labels(diagnosis))
        return without_figure("It cannot be seen without labels on both sides.");
    if (diagnosis->status[BL_FINDING_CONCEPT] == BL_STATUS_UNKNOWN)
        return without_figure("It cannot be seen: the sides have too few rows in common.");
    const char *reading = "which is noise, or too little to matter";
    if (bl_found(diagnosis, BL_FINDING_CONCEPT))
        reading = "so the rule that links them has changed";
    else if (diagnosis->status[BL_FINDING_CONCEPT] == BL_STATUS_EXPLAINED)
        reading = "but the class shares explain that";
    return (evidence){rule, bl_format(pool,
                                      "Given the same features, the sides' labels differ by %.3f "
                                      "+- %.3f nats, %s.",
                                      rule.value, rule.se, reading)};
}

static evidence of_groups(bl_pool *pool, const bl_imbalance *groups, const char *noun)
{
    const int large = groups->largest, small = groups->smallest;
    return (evidence){groups->ratio,
                      bl_format(pool,
                                "The largest %s, %s, outweighs the smallest, %s, by %.1f to 1 "
                                "(%" PRId64 " and %" PRId64 " rows).",
                                noun, groups->groups.names[large], groups->groups.names[small],
                                groups->ratio.value, groups->rows[large], groups->rows[small])};
}

static evidence of_tails(bl_pool *pool, bl_figure tails)
{
    if (isnan(tails.value))
        return without_figure("The label has only one value.");
    return (evidence){tails, bl_format(pool,
                                       "Labels more than %d sd from the mean make up %.0f%% of its "
                                       "variance; a normal label's make up 3%%.",
                                       BL_TAIL_SDS, 100 * tails.value)};
}

static evidence of_imbalance(bl_pool *pool, const bl_diagnosis *diagnosis)
{
    if (diagnosis->continuous)
        return of_tails(pool, diagnosis->tails);
    if (diagnosis->status[BL_FINDING_IMBALANCE] == BL_STATUS_UNKNOWN)
        return without_figure(
            diagnosis->classes.shares
                ? "The source has only one class."
                : bl_phrase(
                      pool,
                      "No labels were read. Name them with {label}; ballast inspect finds them."));
    return of_groups(pool, &diagnosis->classes, "class");
}

static evidence of_volume(bl_pool *pool, const bl_diagnosis *diagnosis)
{
    if (diagnosis->status[BL_FINDING_VOLUME] == BL_STATUS_UNKNOWN)
        return without_figure(
            bl_phrase(pool, "There is one source; several {input}, or {group}, name more."));
    return of_groups(pool, &diagnosis->sources, "source");
}

static evidence of_overlap(bl_pool *pool, const bl_diagnosis *diagnosis)
{
    const bl_shift_diagnosis *shift = diagnosis->shift;
    const bool new_classes = shift->sides.unseen.value > shift->overlap.out_of_support;
    return (evidence){shift->outside,
                      bl_format(pool, "%.1f%% +- %.1f%% of the target %s%s.",
                                100 * shift->outside.value, 100 * shift->outside.se,
                                new_classes ? "is in classes that the source lacks"
                                            : "lies where the source has next to no rows",
                                shift->apart && !new_classes
                                    ? ", and hardly a row could pass for one of the other side"
                                    : "")};
}

static const struct {
    const char *name, *measure;
    bool takes_target;
    evidence (*describe)(bl_pool *pool, const bl_diagnosis *diagnosis);
    const char *continuous_measure; /* if that is another */
} FINDINGS[BL_FINDINGS] = {
    [BL_FINDING_COVARIATE] = {"covariate", "domain AUC", true, of_covariate},
    [BL_FINDING_LABEL] = {"label", "change in a class's share", true, of_label,
                          "change in the label's mean"},
    [BL_FINDING_CONCEPT] = {"concept", "divergence of y given x, in nats", true, of_concept},
    [BL_FINDING_IMBALANCE] = {"imbalance", "largest class over smallest", false, of_imbalance,
                              "the tails' share of the label's variance"},
    [BL_FINDING_VOLUME] = {"volume", "largest source over smallest", false, of_volume},
    [BL_FINDING_NO_OVERLAP] = {"no_overlap", "share of the target out of support", true,
                               of_overlap}};

bool bl_summarize_evidence(bl_context *ctx, const bl_diagnosis *diagnosis, bl_result *result)
{
    static const char *const STATUSES[] = {[BL_STATUS_UNKNOWN] = "unknown",
                                           [BL_STATUS_ABSENT] = "absent",
                                           [BL_STATUS_EXPLAINED] = "explained",
                                           [BL_STATUS_FOUND] = "found"};
    BL_SCRATCH(scratch, ctx);
    json_t *found = json_array(), *list = json_array();
    for (bl_finding f = 0; f < BL_FINDINGS; f++) {
        const evidence e = FINDINGS[f].takes_target && !diagnosis->shift
                               ? without_figure("It cannot be seen without a target.")
                               : FINDINGS[f].describe(scratch, diagnosis);
        const char *measure = diagnosis->continuous && FINDINGS[f].continuous_measure
                                  ? FINDINGS[f].continuous_measure
                                  : FINDINGS[f].measure;
        if (bl_found(diagnosis, f))
            json_array_append_new(found, json_string(FINDINGS[f].name));
        json_array_append_new(list, json_pack("{ss ss ss so so so}", "finding", FINDINGS[f].name,
                                              "status", STATUSES[diagnosis->status[f]], "measure",
                                              measure, "value", bl_json_real(e.figure.value), "se",
                                              bl_json_real(e.figure.se), "text",
                                              bl_json_text(e.text ? e.text : "")));
    }
    bl_result_set(result, "findings", found);
    bl_result_set(result, "evidence", list);
    return bl_ok(ctx);
}
