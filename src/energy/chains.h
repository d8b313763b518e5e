/* A block of Markov chains, moved by Hamiltonian Monte Carlo. All local. */
#ifndef BL_ENERGY_CHAINS_H
#define BL_ENERGY_CHAINS_H

#include "energy/field.h"
#include "energy/mixture.h"

typedef struct bl_positions {
    float *points;
    float *energy, *force;      /* f and its gradient */
    float *start, *start_force; /* the same for the log density of the chains' start, if any */
} bl_positions;

typedef struct bl_chains {
    bl_energy_field *field; /* borrowed */
    bl_gaussians *start;    /* borrowed; only annealing sets it */
    int count;              /* at most BL_BLOCK_ROWS */
    bl_positions now, tried;
    float *momentum;
    uint8_t frame[BL_BLOCK_ROWS]; /* which moves never leave */
} bl_chains;

/* One move leaves exp(f)^share start^(1 - share) as it is. */
typedef struct bl_move {
    float share; /* 1 without a start */
    float step;  /* typical: each chain draws its own around it */
    int leaps;   /* leapfrog steps; with one, the move is Metropolis-adjusted Langevin */
} bl_move;

/** The arrays are in pool. */
bool bl_chains_for(bl_pool *pool, bl_energy_field *field, int count, bl_chains *chains);

/** Sets now.points and frame. */
void bl_chains_start(bl_chains *chains, const float *points, const uint8_t *frame);

/** Call it once now.points and frame are set, and when the field has changed. */
void bl_chains_settle(const bl_context *ctx, bl_chains *chains);

/** One move of each chain, accepted or not by Metropolis's rule. Returns a step for the next move
 * that brings the share accepted nearer to 70%. */
float bl_chains_move(const bl_context *ctx, bl_chains *chains, bl_move move, bl_stream stream);

/** Metropolis's rule for up to BL_BLOCK_ROWS proposals, given the logs of their ratios. One that
 * is NaN is refused. */
void bl_metropolis(const bl_context *ctx, const float *log_ratio, int count, bl_stream stream,
                   bool *accepted);

#endif
