/* Adam with decoupled weight decay and a running average of the parameters. Gradients are summed in
 * fixed point, so a step has the same bits however its blocks are spread over ranks. */
#ifndef BL_LEARN_ADAM_H
#define BL_LEARN_ADAM_H

#include "kernel/neural.h"
#include "table/state.h"

/* They may change from step to step. */
typedef struct bl_adam_settings {
    double rate;
    double decay;        /* a step shrinks the parameters by rate times this */
    double average_span; /* the running average remembers about so many steps */
} bl_adam_settings;

typedef struct bl_adam {
    int64_t size;
    bl_adam_arrays arrays;
    int64_t steps;
    int64_t *gradient; /* summed since the last step */
    double scale;      /* to fixed point */
    int64_t *incoming; /* another rank's gradient */
    int holder;        /* of the only current state, or negative if every rank has it */
} bl_adam;

/** Local. The state, all zeros, is in pool; the caller then sets arrays.parameters. size is a
 * multiple of BL_MATRIX_LANES. A step's gradient is the sum of up to `terms` terms on all ranks. */
bool bl_adam_for(bl_pool *pool, int64_t size, int64_t terms, bl_adam *adam);

/** Local. Sets the running average to the parameters, for a caller that reads it before a step. */
void bl_adam_start_average(bl_adam *adam);

/** Local. Add one term, the gradient of one block. Entries should be of order 1 at most, and are
 * cut off at +-1024. */
void bl_adam_add(const bl_context *ctx, bl_adam *adam, const float *gradient);

/** Collective. Move the parameters, and start a new sum. */
bool bl_adam_update(bl_context *ctx, bl_adam *adam, bl_adam_settings settings);

/** Local. Name its part of a saved state, between steps. */
void bl_adam_describe(bl_state *state, bl_adam *adam);

/* A step whose terms lie on a few ranks can leave the others out. Its first worker then holds the
 * state. Every rank calls bl_agree, then the next two for each step with nothing that can fail in
 * between, and at last bl_adam_share. The result is that of bl_adam_update. */
enum { BL_MAX_WORKERS = 8, BL_MAX_HANDED_SIZE = 1 << 26 /* parameters, for one message */ };

typedef struct bl_workers {
    int count;
    int rank[BL_MAX_WORKERS]; /* distinct */
} bl_workers;

/** Before the workers add their terms: brings them the parameters. */
void bl_adam_hand_over(bl_context *ctx, bl_adam *adam, const bl_workers *workers);
void bl_adam_update_holder(bl_context *ctx, bl_adam *adam, const bl_workers *workers,
                           bl_adam_settings settings);

/** Collective, after one such step or more. Gives every rank the state again. */
bool bl_adam_share(bl_context *ctx, bl_adam *adam);

#endif
