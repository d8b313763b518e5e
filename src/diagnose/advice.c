/* The verdict, what to do about it, and the commands that do it. */
#include <inttypes.h>
#include <string.h>

#include "diagnose/diagnosis.h"

enum { FEW_RARE_ROWS = 100, MOST_LISTED_SHARES = 30 };

static const double FEW_KEPT = 0.1;

typedef struct adviser {
    bl_pool *pool;
    const bl_diagnosis *diagnosis;
    const char *text; /* NULL after a failure */
    json_t *remedies;
} adviser;

static void say(adviser *a, const char *sentence)
{
    a->text = a->text && sentence
                  ? bl_format(a->pool, "%s%s%s", a->text, *a->text ? " " : "", sentence)
                  : NULL;
}

static void suggest(adviser *a, const char *command)
{
    json_array_append_new(a->remedies, json_string(command));
}

static void state_verdict(adviser *a)
{
    static const char *const PHRASES[BL_FINDINGS] = {
        [BL_FINDING_COVARIATE] = "Covariate shift: the features have moved.",
        [BL_FINDING_LABEL] = "Label shift: the class shares have moved.",
        [BL_FINDING_CONCEPT] = "Concept shift: the same features now lead to other labels.",
        [BL_FINDING_IMBALANCE] = "The classes are imbalanced.",
        [BL_FINDING_VOLUME] = "The sources are of very unequal size.",
        [BL_FINDING_NO_OVERLAP] = "Part of the target lies outside the source."};
    const bl_diagnosis *d = a->diagnosis;
    const bool apart = d->shift && d->shift->apart;
    if (apart)
        say(a, "Source and target barely overlap.");
    else if (d->shift && !bl_found(d, BL_FINDING_COVARIATE) && !bl_found(d, BL_FINDING_LABEL) &&
             !bl_found(d, BL_FINDING_CONCEPT) && !bl_found(d, BL_FINDING_NO_OVERLAP))
        say(a, "No shift found.");
    for (bl_finding f = 0; f < BL_FINDINGS; f++)
        if (bl_found(d, f) && !(apart && f == BL_FINDING_NO_OVERLAP))
            say(a, f == BL_FINDING_IMBALANCE && d->continuous
                       ? "The label has rare, extreme values."
                       : PHRASES[f]);
    if (a->text && !*a->text)
        say(a, "Nothing found in the source alone.");
}

static void advise_on_overlap(adviser *a)
{
    const bl_shift_diagnosis *shift = a->diagnosis->shift;
    const bl_table *source = &shift->sides.whole[BL_SOURCE];
    const int column = shift->overlap.separating_column;
    say(a, shift->apart ? "No weights can make this source stand for the target: collect labelled "
                          "rows where the target is."
                        : "No weights can stand in for the part of the target that the source "
                          "lacks: collect labelled rows there.");
    if (column >= 0 && source->columns > 1) {
        say(a, bl_phrase(a->pool,
                         "By itself, %s separates the sides; if it is a counter, a date or the "
                         "like, leave it out with {exclude} and diagnose again.",
                         bl_describe_column(a->pool, source, column)));
        suggest(a, "diagnose");
    }
    if (shift->apart && bl_has_target_labels(a->diagnosis)) {
        say(a, "The target has labels, so ballast train can learn from it directly.");
        suggest(a, "train");
    }
}

static void mention_cost(adviser *a)
{
    const double kept = a->diagnosis->shift->kept_share;
    say(a, bl_format(a->pool, "The weighted rows will count as about %.0f%% of their number%s.",
                     100 * kept, kept < FEW_KEPT ? ", so expect a noisy model" : ""));
}

static bool fit_in_a_flag(const bl_classes *classes)
{
    for (int k = 0; k < classes->count; k++)
        if (strpbrk(classes->names[k], ",="))
            return false;
    return classes->count <= MOST_LISTED_SHARES;
}

static void advise_on_label_shift(adviser *a)
{
    if (bl_has_target_labels(a->diagnosis) &&
        fit_in_a_flag(&a->diagnosis->shift->sides.labelled[BL_SOURCE].classes)) {
        say(a, "Give the source the target's counted class shares with ballast weigh class, and "
               "train with those weights; for a target without labels, ballast weigh label "
               "estimates the shares.");
        suggest(a, "weigh class");
    } else {
        say(a, "Give the source the target's class shares with ballast weigh label, and train "
               "with those weights.");
        suggest(a, "weigh label");
    }
    mention_cost(a);
}

static void advise_on_shift(adviser *a)
{
    const bl_diagnosis *d = a->diagnosis;
    if (bl_found(d, BL_FINDING_CONCEPT)) {
        say(a, "Weights on the features cannot mend concept shift: train on labelled target rows "
               "with ballast train, and check whether the labels are defined as before.");
        suggest(a, "train");
    }
    if (bl_found(d, BL_FINDING_COVARIATE)) {
        say(a, bl_found(d, BL_FINDING_CONCEPT)
                   ? "If the source must serve, ballast weigh covariate corrects the features' "
                     "part alone."
                   : "Weigh the source's rows with ballast weigh covariate, and train with those "
                     "weights.");
        suggest(a, "weigh covariate");
        mention_cost(a);
    }
    if (bl_found(d, BL_FINDING_LABEL))
        advise_on_label_shift(a);
    if (bl_found(d, BL_FINDING_NO_OVERLAP))
        advise_on_overlap(a);
    if (a->text && !*a->text)
        say(a, "The source needs no weights to stand for the target.");
    if (!bl_has_target_labels(d) && !d->shift->apart)
        say(a, "Concept shift cannot be seen without labels on both sides, and weights would "
               "not mend it: label a sample of the target to check.");
}

static void advise_on_imbalance(adviser *a)
{
    if (a->diagnosis->continuous) {
        say(a, "Check that the extreme labels are real. If they matter more than their number "
               "says, let ballast compare try the remedies.");
        suggest(a, "compare");
        return;
    }
    const bl_imbalance *classes = &a->diagnosis->classes;
    const int64_t rows = classes->rows[classes->smallest];
    if (rows < FEW_RARE_ROWS)
        say(a, bl_format(a->pool,
                         "Class %s has only %" PRId64 " rows; more of them would help more than "
                         "any rebalancing.",
                         classes->groups.names[classes->smallest], rows));
    say(a, "Imbalance often needs only a moved threshold: let ballast compare try the remedies "
           "before you resample.");
    suggest(a, "compare");
}

bool bl_summarize_advice(bl_context *ctx, const bl_diagnosis *diagnosis, bl_result *result)
{
    BL_SCRATCH(scratch, ctx);
    adviser verdict = {scratch, diagnosis, ""}, advice = {scratch, diagnosis, "", json_array()};
    state_verdict(&verdict);
    if (diagnosis->shift)
        advise_on_shift(&advice);
    if (bl_found(diagnosis, BL_FINDING_IMBALANCE))
        advise_on_imbalance(&advice);
    if (bl_found(diagnosis, BL_FINDING_VOLUME)) {
        say(&advice, "If the small sources matter as much as the large, give them their say with "
                     "ballast weigh volume; if they are only pieces of one set, do nothing.");
        suggest(&advice, "weigh volume");
    }
    if (!diagnosis->shift)
        say(&advice,
            bl_phrase(advice.pool,
                      "To look for shift, add {target} with rows that the model will meet."));
    bl_result_set(result, "verdict", bl_json_text(verdict.text ? verdict.text : ""));
    bl_result_set(result, "advice", bl_json_text(advice.text ? advice.text : ""));
    bl_result_set(result, "remedies", advice.remedies);
    return bl_ok(ctx);
}
