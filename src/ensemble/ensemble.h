/* Ensembles for rare classes: several fits of one learner, each on a balanced draw of the rows.
 *
 * An ensemble is stored as one model of that learner's name. Member i's arrays are called "i/NAME",
 * and "member_weight" has one entry per member. */
#ifndef BL_ENSEMBLE_ENSEMBLE_H
#define BL_ENSEMBLE_ENSEMBLE_H

#include "base/random.h"
#include "learn/learner.h"

typedef struct bl_signed_weight {
    double positive, negative; /* the sums of the sizes of the weights of each sign */
} bl_signed_weight;

/* What the members take of one class. */
typedef struct bl_class_plan {
    int64_t rows;
    bl_signed_weight weight;
    int64_t drawn;   /* rows in a random draw */
    int64_t hardest; /* rows in a choice of the hardest */
} bl_class_plan;

/* An ensemble being built. */
typedef struct bl_builder {
    bl_context *ctx;
    bl_pool *pool;
    const bl_table *table; /* without rows of weight 0 */
    const bl_learner *learner;
    uint64_t seed;
    int wanted;       /* members, at most */
    bool independent; /* the members are, and so may each be noisier */

    const double *shares; /* per class: its part of a member's weight */
    const bl_class_plan *plan;
    int minority; /* the smallest class that has rows */
    bool plain;   /* equal rows of each class have those shares without weights */

    bl_model *model;
    int members;
    int rejected; /* draws for the next member that came to nothing */
    double *member_weight;
} bl_builder;

/* What the members so far say about the rows of a table. Arrays are rows x classes. */
typedef struct bl_tally {
    const bl_model *model;
    int64_t rows;
    int member, members;
    double weight;  /* of this member */
    double *scores; /* this member's log-probabilities, which may be overwritten */
    double *total;
    double *memory; /* zero at first, and the ensemble's to use from one member to the next */
} bl_tally;

typedef struct bl_ensemble {
    ballast_method about; /* with BL_MEMBERS among its options */
    double boost_effort;  /* if its members of boost are not whole fits, the share of one that each
                             takes */
    bool calibrated;      /* its probabilities are those of classes with equal rows */
    bool (*build)(bl_builder *builder);
    /** Local. Adds one member's scores to the total, which ends as the ensemble's logits. */
    bool (*count)(bl_context *ctx, const bl_tally *tally);
} bl_ensemble;

#define BL_MEMBERS(fallback)                                                                       \
    BL_OWN(BL_INTEGER_OPTION("members", fallback, 1, 10000, "the most fits"))

extern const ballast_method *const bl_ensembles[];

/* How an ensemble grows. A round adds one member, counts a rejected one, or lowers
 * builder->wanted to end early. */
typedef struct bl_rounds {
    bool (*run)(bl_builder *builder, void *user);
    bl_describe_fn *describe; /* what rounds pass on besides the builder; may be NULL */
    void *user;
} bl_rounds;

/** Collective. Runs rounds until the ensemble is full, with checkpoints between them. */
bool bl_run_rounds(bl_builder *builder, bl_rounds rounds);

/** Collective. The members weigh the classes by `shares`, which are equal unless there are costs.
 * The weights of a class that has rows add up to more than 0. The model is in pool. */
bool bl_ensemble_fit(bl_context *ctx, bl_pool *pool, const bl_ensemble *ensemble,
                     const bl_learner *learner, const bl_table *table, const double *shares,
                     uint64_t seed, int members, bl_model *model);

/** Local. rows x classes probabilities, in pool; NULL on failure. */
double *bl_ensemble_probabilities(bl_context *ctx, bl_pool *pool, const bl_ensemble *ensemble,
                                  const bl_model *model, const bl_table *table);

/* For the ensembles themselves. Collective unless marked local. */

/** A seeded draw for the next member, by the plan and in proportion to the table's weights, among
 * the rows with eligible[row] set (NULL means all). drawn[row] becomes the weight that the row
 * stands for, or 0. */
bool bl_draw_balanced(const bl_builder *builder, const bl_table *table, const uint8_t *eligible,
                      double *drawn);

/** The drawn rows with those weights, in pool or borrowed. */
bool bl_take_drawn(bl_context *ctx, bl_pool *pool, const bl_table *table, const double *drawn,
                   bl_table *rows);

/** Gives rows new weights, in pool, with which the classes have the ensemble's shares. */
bool bl_balance_classes(const bl_builder *builder, bl_pool *pool, bl_table *rows);

/** Per class, over the rows with among[row] set (NULL means all), in pool; NULL on failure. */
bl_signed_weight *bl_signed_class_weights(bl_context *ctx, bl_pool *pool, const bl_table *table,
                                          const uint8_t *among);

/** Local. The seed of the next member. */
uint64_t bl_member_seed(const bl_builder *builder);

/** Fit the learner on the drawn rows, in pool, and add it with a weight of 1. */
bool bl_fit_member(bl_builder *builder, bl_pool *pool, const double *drawn, bl_model *member);

/** Local. Copies member's arrays. */
bool bl_add_member(bl_builder *builder, const bl_model *member, double weight);

#endif
