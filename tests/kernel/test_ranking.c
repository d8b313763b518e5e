/* Lists and votes against sorting and counting. */
#include <math.h>
#include <string.h>

#include "check.h"
#include "kernel/ranking.h"

enum { SLOTS = 64, LONGEST = 72, FIRST_LABEL = 0x7FFFFFF0, NAMES = 90 };

static int ascending(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* However often and in whatever way keys are offered, a list keeps the lowest once each. */
static void check_lists(const bl_ranking_kernels *kernels, int length)
{
    uint64_t state = 1, all[LONGEST + 1], list[3][LONGEST + 1];
    int32_t gaps[SLOTS];
    void *lists[SLOTS];
    for (int i = 0; i <= LONGEST; i++)
        all[i] = list[0][i] = list[1][i] = list[2][i] = BL_EMPTY_KEY;
    for (unsigned i = 0; i < SLOTS; i++) {
        gaps[i] = (int32_t)(11 * fabs(next_value(&state))) * (i % 3 ? 1 : 205000000);
        all[i] = bl_label_key(gaps[i], FIRST_LABEL + i);
        lists[i] = list[1];
        CHECK(bl_key_gap(all[i]) == gaps[i]);
    }
    qsort(all, SLOTS, sizeof *all, ascending);
    kernels->take(list[0], length, gaps, 0x5555555555555555U, FIRST_LABEL);
    kernels->take(list[2], length, gaps, ~(uint64_t)0x11111111, FIRST_LABEL);
    kernels->merge(list[2], list[0], length);
    kernels->take(list[0], length, gaps, UINT64_MAX, FIRST_LABEL);
    for (unsigned i = 0; i < 2 * SLOTS; i++)
        kernels->give(lists, length, gaps, (uint64_t)1 << i % SLOTS, FIRST_LABEL + i % SLOTS);
    for (int i = 0; i < 3; i++)
        CHECK(memcmp(list[i], all, length * sizeof *all) == 0 && list[i][length] == BL_EMPTY_KEY);
}

/* With this multiplier no two of the names share an entry. */
static void check_votes(const bl_ranking_kernels *kernels, const bl_ranking_kernels *portable,
                        int wanted)
{
    static bl_tally tally = {(1U << (32 - BL_TALLY_BITS)) + 1, 3 * BL_VOTE_STEP};
    const uint32_t barred[] = {3, 40, 1000};
    uint64_t state = (uint64_t)wanted;
    int total[NAMES] = {0}, named = 0;
    for (int i = 0; i < tally.votes; i++) {
        tally.name[i] = i % 11 ? (uint32_t)(NAMES * pow(next_value(&state), 2)) : UINT32_MAX;
        tally.weight[i] = (int16_t)(20 + 50 * (i % 3));
        if (tally.name[i] < NAMES && tally.name[i] != barred[0] && tally.name[i] != barred[1]) {
            named += total[tally.name[i]] == 0;
            total[tally.name[i]] += tally.weight[i];
        }
    }
    uint32_t elected[NAMES], plain[NAMES];
    const int count = kernels->elect(&tally, barred, 3, wanted, elected);
    CHECK(count == (wanted < named ? wanted : named));
    CHECK(portable->elect(&tally, barred, 3, wanted, plain) == count);
    CHECK(memcmp(elected, plain, count * sizeof *plain) == 0);
    int lowest = INT16_MAX;
    for (int i = 0; i < count; i++) {
        CHECK(elected[i] < NAMES && total[elected[i]] > 0);
        lowest = total[elected[i]] < lowest ? total[elected[i]] : lowest;
        total[elected[i]] = 0;
    }
    for (int name = 0; name < NAMES; name++)
        CHECK(total[name] <= lowest);
}

static void test(const bl_kernels *set, const bl_kernels *portable)
{
    for (int length = BL_LIST_STEP; length <= LONGEST; length += BL_LIST_STEP)
        check_lists(set->ranking, length);
    for (int wanted = 1; wanted < NAMES; wanted += 7)
        check_votes(set->ranking, portable->ranking, wanted);
}

int main(void)
{
    return check_every_set(test);
}
