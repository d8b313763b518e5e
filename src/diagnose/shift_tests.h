/* The four questions that tell the kinds of shift apart; the manual derives them. All but
 * `shares` compare the sides' means of a held-out score, which estimates the symmetric KL
 * divergence in question, in nats, and has the same mean on both sides if there is none. */
#ifndef BL_DIAGNOSE_SHIFT_TESTS_H
#define BL_DIAGNOSE_SHIFT_TESTS_H

#include "diagnose/shift_models.h"

typedef struct bl_shift_test {
    bl_figure figure; /* NaN if the question cannot be asked */
    bool differs;     /* by more than chance explains, and by enough to matter */
} bl_shift_test;

typedef struct bl_shift_tests {
    bl_shift_test features; /* p(x) */
    bl_shift_test shares;   /* p(y): the change in the share of moved_class, or in a label's mean */
    bl_shift_test within;   /* p(x | y): what remains once the class shares are matched */
    bl_shift_test rule;     /* p(y | x), where both sides have rows */
    int moved_class;
    double label_mean[BL_SIDES]; /* of a continuous label */
} bl_shift_tests;

/** Collective. */
bool bl_test_shift(bl_context *ctx, const bl_shift_sides *sides, const bl_shift_models *models,
                   bl_shift_tests *tests);

#endif
