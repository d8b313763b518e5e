/* The approximate search's codes, gaps and lists against their definitions. */
#include <math.h>
#include <string.h>

#include "check.h"
#include "kernel/gaps.h"

enum { ROWS = BL_COMPARED_SLOTS, QUERIES = 13, MOST_WORDS = 70, MOST_WIDTH = 4 * MOST_WORDS };

typedef struct problem {
    bl_code_format format;
    int32_t factor;
    int16_t point[ROWS][MOST_WIDTH];
    uint32_t code[ROWS][MOST_WORDS + 1];
    int32_t rounded[ROWS][MOST_WIDTH];
    float error[ROWS];
    int32_t groups[BL_COMPARED_GROUPS][(MOST_WORDS + 6) * BL_GROUP_SLOTS];
} problem;

/* Rows grow longer, and the last ones have one sign: the most that 16-bit sums must hold. */
static void make_problem(const bl_gaps_kernels *kernels, problem *p, bl_code_format format)
{
    const int width = bl_code_width(format);
    uint64_t state = (uint64_t)width;
    *p = (problem){format, format.narrow ? 5000 : 1 << 16};
    for (int i = 0; i < ROWS; i++) {
        const double limit =
            (format.narrow ? 1200 : BL_INT16_RADIUS / sqrt(width)) * (i + 1) / ROWS;
        for (int j = 0; j < width; j++)
            p->point[i][j] =
                (int16_t)(limit * (i >= ROWS - 4 ? i % 2 * 2 - 1 : next_value(&state)));
        p->error[i] = kernels->encode(format, p->point[i], p->factor, p->code[i]);
        kernels->add(format, p->code[i], p->rounded[i]);
    }
}

static int64_t squared_distance(const problem *p, int a, int b)
{
    int64_t sum = 0;
    for (int j = 0; j < MOST_WIDTH; j++)
        sum +=
            (int64_t)(p->rounded[a][j] - p->rounded[b][j]) * (p->rounded[a][j] - p->rounded[b][j]);
    return sum;
}

static void check_codes(const problem *p)
{
    const double scale = p->factor * 0x1p-16;
    for (int j = 0; j < MOST_WIDTH; j++)
        CHECK(fabs(p->rounded[9][j] - p->point[9][j] * scale) <= 0.5);
    for (int a = 1; a < ROWS; a++) {
        double squared = 0;
        for (int j = 0; j < MOST_WIDTH; j++)
            squared += pow((p->point[a][j] - p->point[a - 1][j]) * scale, 2);
        CHECK(sqrt((double)squared_distance(p, a, a - 1)) <=
              sqrt(squared) + p->error[a] + p->error[a - 1]);
    }
}

static void check_gaps(const bl_gaps_kernels *kernels, problem *p, int groups)
{
    const uint32_t *slot[ROWS], *query[QUERIES];
    int32_t limit[ROWS], gaps[QUERIES * ROWS];
    uint64_t near_query[QUERIES], near_slot[QUERIES];
    bl_gap_block block = {{0}, groups, query, QUERIES, limit, limit, gaps, near_query, near_slot};
    for (int i = 0; i < ROWS; i++) {
        slot[i] = p->code[ROWS - 1 - i];
        limit[i] = (int32_t)(squared_distance(p, ROWS - 1 - i, i / 2) / 2);
    }
    for (int q = 0; q < QUERIES; q++)
        query[q] = slot[5 * q];
    for (int g = 0; g < groups; g++) {
        kernels->pack(p->format, slot + g * BL_GROUP_SLOTS, BL_GROUP_SLOTS, p->groups[g]);
        block.group[g] = p->groups[g];
    }
    kernels->compare(p->format, &block);
    for (int q = 0; q < QUERIES; q++) {
        for (int s = 0; s < groups * BL_GROUP_SLOTS; s++) {
            const int64_t gap = gaps[q * ROWS + s];
            const int64_t excess = 2 * gap - squared_distance(p, ROWS - 1 - 5 * q, ROWS - 1 - s);
            CHECK(excess >= 0 && excess <= 2);
            CHECK(s % 5 != 0 || 5 * q >= groups * BL_GROUP_SLOTS ||
                  gap == gaps[s / 5 * ROWS + 5 * q]);
            CHECK((near_query[q] >> s & 1) == (gap <= limit[q]));
            CHECK((near_slot[q] >> s & 1) == (gap <= limit[s]));
        }
    }
}

static void test(const bl_kernels *set, const bl_kernels *portable)
{
    static problem own, plain;
    for (int words = 2; words <= MOST_WORDS; words += 17) {
        for (int narrow = 0; narrow < 2; narrow++) {
            make_problem(set->gaps, &own, (bl_code_format){words, narrow});
            make_problem(portable->gaps, &plain, own.format);
            check_codes(&own);
            for (int groups = 1; groups <= BL_COMPARED_GROUPS; groups++)
                check_gaps(set->gaps, &own, groups);
            check_gaps(portable->gaps, &plain, BL_COMPARED_GROUPS);
            CHECK(memcmp(own.groups, plain.groups, sizeof own.groups) == 0);
        }
    }
}

int main(void)
{
    return check_every_set(test);
}
