/* Label shift: the target's class shares, from a classifier's output on both tables. */
#ifndef BL_WEIGH_LABEL_SHIFT_H
#define BL_WEIGH_LABEL_SHIFT_H

#include "base/catalogue.h"
#include "weigh/confusion.h"

/* Arrays have one entry per class unless stated. */
typedef struct bl_label_shift {
    bl_confusion confusion;
    double *source_prior, *target_prior;
    double *class_weight; /* their ratio, but see bl_spare_uncertain_classes */
    double *error;        /* the standard error of target_prior */
    double *change_error; /* that of its difference from source_prior, were there none */
    bool *moved;          /* that difference is beyond noise */
    double *interval;     /* 95%: a lower and an upper end per class */
    double residual;      /* the part of the target's mean prediction that the shares miss */
    double temperature;   /* 0 if the method does not calibrate */
    bool shifted;         /* the shares differ from the source's by more than noise */
    int steps;            /* of EM; 0 for other methods */
} bl_label_shift;

typedef struct bl_label_method {
    ballast_method about;
    bool calibrates; /* and so needs scores */
    bool shrinks;    /* on purpose, towards the source's shares */
    /** Collective. Fills target_prior from the confusion and source_prior. The target's scores are
     * probabilities. */
    bool (*estimate)(bl_context *ctx, const bl_predictions *target, bl_label_shift *shift);
} bl_label_method;

extern const ballast_method *const bl_label_methods[];

/** Collective. The source's predictions are held out, and its table has passed
 * bl_classes_for_shift. Scores are logits, bl_outputs(classes) per row, and are overwritten. Fails
 * as uncorrectable if the predictions cannot tell some classes apart. Arrays in pool. */
bool bl_estimate_label_shift(bl_context *ctx, bl_pool *pool, const bl_label_method *method,
                             bl_predictions source, bl_predictions target, bl_label_shift *shift);

/** Collective. The same without errors and intervals. The scores become probabilities, in pool. */
bool bl_estimate_class_weights(bl_context *ctx, bl_pool *pool, const bl_label_method *method,
                               bl_predictions *source, bl_predictions *target,
                               bl_label_shift *shift);

/** Local. Gives the weight 1 to the classes of which the rows cannot say whether they have vanished
 * or doubled, scales the others' to match, and warns of those and of classes left without weight.
 */
bool bl_spare_uncertain_classes(bl_context *ctx, const bl_classes *classes, bl_label_shift *shift);

/** Collective. A view of source, in pool, without the classes that have no rows, which get a
 * warning. Fails unless two or more remain, each of positive weight. */
bool bl_classes_for_shift(bl_context *ctx, bl_pool *pool, const bl_table *source, bl_table *out);

#endif
