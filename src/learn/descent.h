/* Training one network, of any kind, on mini-batches of shuffled rows. */
#ifndef BL_LEARN_DESCENT_H
#define BL_LEARN_DESCENT_H

#include "learn/shuffled.h"

/* A round is a run of steps, after which the averaged parameters meet the watched rows. */
typedef struct bl_schedule {
    int64_t batch_blocks;
    int round_steps, most_rounds;

    double rate;
    /* If this is above 0, the rate grows for so many steps and then falls evenly to 0 at the last
     * round's end. Otherwise it is halved whenever the watched loss rests. */
    int warm_steps;
    double decay;
    int decay_rounds; /* it grows over these, or it would erase a signal not yet found */

    int patience;      /* it ends after so many idle rounds, */
    int free_rounds;   /* which these first ones never are, */
    int rising_rounds; /* or, unless this is 0, once the loss has risen so often in a row */
} bl_schedule;

/* A network with room for one block of rows. Its functions are local. */
typedef struct bl_trainee {
    const char *name; /* of its random numbers and checkpoints */
    void *network;
    int64_t size;      /* of the parameters */
    int64_t last_bias; /* where those of the outputs begin */
    float *output;
    int output_stride;

    bl_schedule (*schedule)(const bl_task *task, const bl_shuffled_rows *shuffled,
                            const bl_holdout *holdout);
    void (*use)(void *network, const float *parameters);
    void (*forward)(const bl_context *ctx, void *network, const bl_shuffled_rows *shuffled,
                    bl_row_list list);
    /** From the derivatives that have replaced the output. */
    void (*backward)(const bl_context *ctx, void *network, int rows, float *gradient);
} bl_trainee;

/** Collective. Moves the parameters of one member of the task's model from their first values,
 * which give outputs of 0. */
bool bl_descend(bl_context *ctx, const bl_task *task, const bl_shuffled_rows *shuffled,
                const bl_trainee *trainee, int member, float *parameters);

/** Local. Changes the last layer's `count` parameters, whose biases begin at `biases`, as a
 * learner's rescale does. */
void bl_rescale_layer(float *parameters, int64_t count, float *biases, int outputs, double slope,
                      const double *bias);

#endif
