#include <math.h>

#include "check.h"
#include "kernel/residuals.h"

enum { ROWS = 20011, FIRST = 7, LEAVES = 3 };

static float probability[2 * ROWS], weight[ROWS];
static int16_t label[ROWS];
static uint32_t place[ROWS];
static int32_t leaf[ROWS];
static const double scale = 0x1p30;

static void check_sums(const bl_kernels *set, const bl_residuals *of, bl_pair *sums)
{
    double expected[LEAVES][2] = {{0}};
    for (int64_t row = FIRST; row < ROWS; row++) {
        const double p = probability[row * of->stride];
        expected[leaf[row]][0] += weight[row] * (p - (label[row] == of->own));
        expected[leaf[row]][1] += weight[row] * p * (1 - p);
    }
    set->residuals->sum(of, FIRST, ROWS - FIRST, leaf + FIRST, scale, sums);
    for (int n = 0; n < LEAVES; n++)
        for (int i = 0; i < 2; i++)
            CHECK(fabs((double)sums[n][i] / scale - expected[n][i]) < 1e-3);
}

/* Over a whole turn of the circle, the samples' sums average to those of all rows. */
static bl_pair mean_of_samples(const bl_kernels *set, const bl_residuals *of)
{
    enum { TURNS = 64 };
    static int32_t rows[ROWS];
    static bl_pair pairs[ROWS];
    bl_pair sum = {0, 0};
    for (uint32_t turn = 0; turn < TURNS; turn++) {
        const int32_t count = set->residuals->draw(
            of, FIRST, ROWS - FIRST, (bl_lottery){place, turn << 26, 1}, scale, rows, pairs);
        CHECK(count < ROWS / 2);
        for (int32_t i = 0; i < count; i++) {
            CHECK(rows[i] > (i ? rows[i - 1] : FIRST - 1) && weight[rows[i]] > 0);
            sum += pairs[i];
        }
    }
    return sum / TURNS;
}

static void test_all(const bl_kernels *set, const bl_kernels *portable)
{
    for (int stride = 1; stride <= 2; stride++) {
        const bl_residuals of = {probability, stride, weight, label, 2};
        bl_pair sums[LEAVES] = {{0}}, again[LEAVES] = {{0}};
        check_sums(set, &of, sums);
        check_sums(portable, &of, again);
        const bl_pair mean = mean_of_samples(set, &of), same = mean_of_samples(portable, &of);
        const bl_pair total = sums[0] + sums[1] + sums[2];
        for (int i = 0; i < 2; i++)
            CHECK(mean[i] == same[i] && sums[0][i] == again[0][i] &&
                  fabs((double)mean[i] / (double)total[i] - 1) < 0.002);
    }
}

int main(void)
{
    uint64_t state = 1;
    for (int i = 0; i < 2 * ROWS; i++)
        probability[i] = (float)(next_value(&state) + 1) / 2;
    for (int i = 0; i < ROWS; i++) {
        weight[i] = fmaxf((float)(2 * next_value(&state) + 0.5), 0);
        place[i] = (uint32_t)((next_value(&state) + 1) * 0x1.fffp30);
        label[i] = (int16_t)(i % 5);
        leaf[i] = i % LEAVES;
    }
    return check_every_set(test_all);
}
