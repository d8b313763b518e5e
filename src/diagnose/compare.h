/* Cross-validating remedies for rare classes or values: measure, rank, advise. */
#ifndef BL_DIAGNOSE_COMPARE_H
#define BL_DIAGNOSE_COMPARE_H

#include "diagnose/remedy.h"
#include "learn/crossfit.h"
#include "table/job.h"

typedef struct bl_tried_remedy {
    const bl_remedy *remedy;
    const char *failure;     /* why it is left out, or NULL */
    const char *note;        /* the first warning of its fits, or NULL */
    double *scores;          /* per split */
    double aside[BL_ASIDES]; /* summed over the splits */
    bool outclassed;         /* in the first deal, and so spared the later ones */
    int spared;              /* splits, which are the last ones */

    double mean, se, behind, behind_se;
    double interval_t; /* so many errors to each side make a 95% interval */
    bool tied_with_best, above_chance, below_chance;
} bl_tried_remedy;

/* The same on every rank, but for the table. */
typedef struct bl_comparison {
    const bl_objective *objective;
    bl_training training;
    int repeats;
    bl_missing missing;
    const char *weighing; /* for a target, the method of its weights; else NULL */
    bl_table ratios;      /* and their factor on each row of the table, as one column */
    bl_goal *goal;

    bl_table table;                /* without dropped rows */
    const int64_t *counts, *units; /* per class */
    int rarest, commonest;
    int64_t second_largest; /* class, in units, which limits what folds can show; for a continuous
                               label, all units */

    int splits;     /* those of folds x repeats that could be used */
    double *chance; /* per split */
    bl_tried_remedy *candidates;
    int count;

    int ranked; /* the candidates not left out, which come first and in order */
    double mean_chance, critical_t;
} bl_comparison;

/** Collective. Gives each candidate its scores, or the reason why it is left out, in pool. */
bool bl_cross_validate(bl_context *ctx, bl_pool *pool, bl_comparison *all);

/** Local. Marks the candidates whose verdict the splits so far leave in no doubt: they lose. */
void bl_mark_outclassed(bl_comparison *all);

/** Local. Orders the candidates, of which one at least has its scores, and judges their gaps. */
void bl_rank_candidates(bl_comparison *all);

/** Collective. Sets "recommended", "verdict", "advice" and "steps" in the summary. */
bool bl_advise_remedy(bl_context *ctx, const bl_comparison *comparison, bl_result *result);

/* With a target, the remedies are weights for it. */
#define BL_WEIGHTINGS "none,tempered,full"

extern const ballast_option bl_weighing_option;

/** Local. bl_parse_remedies for a list such as "none,tempered:power=0.25,full". */
bl_remedy *bl_parse_weightings(bl_pool *pool, const char *list, const bl_learner *learner,
                               int *count);

/** Collective. Runs weigh covariate as all->weighing says, and sets all->ratios, in pool, and
 * "weights" in the summary. */
bool bl_weigh_for_target(bl_pool *pool, const ballast_inputs *inputs, const bl_options *options,
                         bl_comparison *all, bl_result *result);

/** Local. Adds what that takes. */
void bl_size_weighing(bl_sizing *sizing);

/** Local. bl_advise_remedy for such a comparison. */
bool bl_advise_weighting(bl_context *ctx, const bl_comparison *all, bl_result *result);

#endif
