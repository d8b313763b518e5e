/* Ensembles for rare classes: several fits of one learner, each on a balanced draw of the rows.
 *
 * An ensemble is stored as one model of that learner's name. Member i's arrays are called "i/NAME",
 * and "member_weight" has one entry per member. */
#ifndef BL_ENSEMBLE_ENSEMBLE_H
#define BL_ENSEMBLE_ENSEMBLE_H

#include "core/random.h"
#include "learn/learner.h"

/* An ensemble being built. */
typedef struct bl_committee {
    bl_context *ctx;
    bl_pool *pool;
    const bl_table *table;
    const bl_learner *learner;
    uint64_t seed;
    int wanted;       /* members, at most */
    bool independent; /* the members are, and so may each be noisier */

    const int64_t *class_rows;
    int minority; /* the smallest class that has rows */

    bl_model *model;
    int members;
    double *member_weight;
} bl_committee;

/* What the members so far say about the rows of a table. Arrays are rows x classes. */
typedef struct bl_tally {
    const bl_model *model;
    int64_t rows;
    int member, members;
    double weight;   /* of this member */
    double *opinion; /* this member's log-probabilities, which may be overwritten */
    double *total;
    double *memory; /* zero at first, and the ensemble's to use from one member to the next */
} bl_tally;

typedef struct bl_ensemble {
    const char *name, *summary;
    int members;     /* the default */
    bool calibrated; /* its probabilities are those of classes with equal rows */
    bool (*build)(bl_committee *committee);
    /** Local. Adds one member's opinion to the total, which ends as the ensemble's logits. */
    bool (*count)(bl_context *ctx, const bl_tally *tally);
} bl_ensemble;

extern const bl_ensemble bl_easy_ensemble, bl_cascade_ensemble, bl_rusboost_ensemble,
    bl_hard_negatives_ensemble;

/** Local. The table of ensembles; NULL past its end, or for an unknown name. */
const bl_ensemble *bl_ensemble_at(int index);
const bl_ensemble *bl_ensemble_named(const char *name);

/* How an ensemble grows. A round adds one member, or lowers committee->wanted to end early. */
typedef struct bl_rounds {
    bool (*run)(bl_committee *committee, void *user);
    bl_describe_fn *describe; /* what rounds pass on besides the committee; may be NULL */
    void *user;
} bl_rounds;

/** Collective. Runs rounds until the committee is full, with checkpoints between them. */
bool bl_fill_committee(bl_committee *committee, bl_rounds rounds);

/** Collective. The model is in pool. */
bool bl_ensemble_fit(bl_context *ctx, bl_pool *pool, const bl_ensemble *ensemble,
                     const bl_learner *learner, const bl_table *table, uint64_t seed, int members,
                     bl_model *model);

/** Local. rows x classes probabilities, in pool; NULL on failure. */
double *bl_ensemble_probabilities(bl_context *ctx, bl_pool *pool, const bl_ensemble *ensemble,
                                  const bl_model *model, const bl_table *table);

/* For the ensembles themselves. Collective unless marked local. */

/** A seeded draw, for the next member, of as many rows of each class as the minority has, among
 * those with eligible[row] set (NULL means all). Marks them in chosen. */
bool bl_draw_balanced(const bl_committee *committee, const uint8_t *eligible, uint8_t *chosen);

/** Local. The seed of the next member. */
uint64_t bl_member_seed(const bl_committee *committee);

/** Fit the learner on the chosen rows, in pool, and add it with a weight of 1. */
bool bl_fit_member(bl_committee *committee, bl_pool *pool, const uint8_t *chosen, bl_model *member);

/** Local. Copies member's arrays. */
bool bl_add_member(bl_committee *committee, const bl_model *member, double weight);

#endif
