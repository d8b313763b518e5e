/* From the tests to the simplest account that fits them. */
#include <math.h>

#include "diagnose/diagnosis.h"

static const double OUTSIDE_ERRORS = 2;
/* Estimated shares with this error say nothing. */
static const double VAGUE_SHARE = 0.15;

static double errors_of(bl_shift_test test)
{
    return test.figure.se > 0 ? test.figure.value / test.figure.se : 0;
}

static bl_finding_status status_of(bl_shift_test test, bool found)
{
    if (found)
        return BL_STATUS_FOUND;
    if (test.differs)
        return BL_STATUS_EXPLAINED;
    return isnan(test.figure.se) ? BL_STATUS_UNKNOWN : BL_STATUS_ABSENT;
}

void bl_account_for_shift(bl_shift_diagnosis *shift, bl_finding_status status[BL_FINDINGS])
{
    const bl_shift_tests *tests = &shift->tests;
    const bool continuous = shift->sides.labelled[BL_TARGET].response != NULL;
    const bool labelled = continuous || shift->sides.labelled[BL_TARGET].label;
    const bool beyond = shift->outside.value > BL_MOST_OUTSIDE;
    /* The mean of a continuous label can only move with the features, or with the rule. */
    const bool label = !continuous && tests->shares.differs && !tests->within.differs && !beyond;
    const bool separable =
        bl_sides_lie_apart(shift->overlap, shift->models.domain.auc, shift->divergence.mean_ratio);
    shift->apart = beyond || (separable && tests->features.differs && !label);

    const bool open = !label && !shift->apart;
    bool covariate = open && tests->features.differs, concept = open && tests->rule.differs;
    /* More than the shares has moved, so p(x) or p(y | x) must have, though neither shows alone. */
    if (open && tests->shares.differs && !covariate && !concept) {
        concept = labelled && errors_of(tests->rule) > errors_of(tests->features);
        covariate = !concept;
    }
    status[BL_FINDING_COVARIATE] = status_of(tests->features, covariate);
    status[BL_FINDING_LABEL] = status_of(tests->shares, label);
    status[BL_FINDING_CONCEPT] = shift->apart ? BL_STATUS_UNKNOWN : status_of(tests->rule, concept);
    /* Estimated shares rest on label shift, and mean nothing where that is ruled out. */
    if (!labelled && !label && tests->within.differs && !shift->apart)
        status[BL_FINDING_LABEL] = BL_STATUS_ABSENT;
    else if (!labelled && !label && (shift->apart || tests->shares.figure.se > VAGUE_SHARE))
        status[BL_FINDING_LABEL] = BL_STATUS_UNKNOWN;

    const bool outside =
        shift->outside.value - OUTSIDE_ERRORS * shift->outside.se > BL_SOME_OUTSIDE;
    status[BL_FINDING_NO_OVERLAP] = shift->apart || outside ? BL_STATUS_FOUND : BL_STATUS_ABSENT;
}
