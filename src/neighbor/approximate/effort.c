#include "neighbor/approximate/effort.h"

#include <math.h>

#include "base/elementary.h"

/* The exact search prunes narrower rows well. */
enum { FEWEST_COORDINATES = 16, MOST_SAMPLE_ROWS = 1 << 14, MOST_VISITS = 1 << 11 };

/* Nodes and cells have 32-bit names. */
static const double MOST_NODES = 0x1p31;

/* A pair costs about so many of an exact search's, which has nothing to choose or to fetch. */
static const double PAIR_PRICE = 3;

/* A round adds to the visits a share within these bounds. It is lean if it makes under a share of
 * those that it may, and flat if it leaves a share of the misses. */
static const double LEAST_GROWTH = 0.15, MOST_GROWTH = 1.3, LEAN_SHARE = 0.4, FLAT_SHARE = 0.95;

/* The true recall is below the sample's by more than so many errors once in 40 times. */
static const double SAFE_ERRORS = 2;

bl_effort bl_effort_for(bl_search_size size)
{
    if (size.recall >= 1 || size.queries == 0 || size.members + size.strangers > MOST_NODES)
        return (bl_effort){0};
    const double sample = bl_recall_sample_size(size.recall, size.k);
    const double shortest = size.recall <= 0.9 ? 24 : size.recall <= 0.99 ? 32 : 48;
    /* With narrow rows, most of a visit's cost is in choosing it. */
    const double cell_rows = fmin(32 + 6000 / size.width, 72);
    bl_effort effort = {(int)(BL_LIST_STEP * ceil(fmax(1.2 * size.k + 8, shortest) / BL_LIST_STEP)),
                        (int)fmin(cell_rows + size.k / 2, 128)};
    effort.first_visits = 7 + effort.list_length / effort.cell_rows;
    const double own = size.queries - size.strangers;
    const double exact_pairs = size.queries * size.members - own * own / 2;
    const double visits = (exact_pairs - sample * size.members) /
                          (PAIR_PRICE * effort.cell_rows * (size.members + size.strangers));
    if (size.width >= FEWEST_COORDINATES && sample <= MOST_SAMPLE_ROWS &&
        visits >= 6 * effort.first_visits)
        effort.most_visits = (int)fmin(visits, MOST_VISITS);
    return effort;
}

static double usual_visits(bl_search_size size, bl_effort effort)
{
    const double usual =
        effort.first_visits * sqrt(sqrt(size.members / 1e5)) * 1.5 / sqrt(1 - size.recall);
    return fmin(usual, effort.most_visits);
}

bl_need bl_need_to_approximate(bl_search_size size, bl_rows_spread base)
{
    const bl_effort effort = bl_effort_for(size);
    const double visits = usual_visits(size, effort);
    const double nodes = bl_rows_per_rank(bl_with_rows(base, size.members + size.strangers));
    const double asked = bl_rows_per_rank(bl_with_rows(base, size.queries));
    const double bytes = 2.2 * size.width + 10 * effort.list_length + 8 * visits + 100;
    const double pair_us = 2e-3 + 6e-6 * size.width;
    const double seconds =
        1e-6 * (nodes * (3 + 0.01 * size.width + visits * effort.cell_rows * pair_us) +
                asked * size.k * (0.05 + 4e-4 * size.width));
    const double answering = nodes * 8 * effort.list_length + asked * (32 * size.k + 40);
    return (bl_need){fmax(nodes * bytes, answering) + fmin(nodes * 200, 4e7), seconds, seconds};
}

bool bl_goal_is_met(bl_measured_recall measured, double recall)
{
    return measured.mean - SAFE_ERRORS * measured.error >= recall;
}

static double log_missed(bl_measured_recall measured)
{
    return bl_log(1 - measured.mean + SAFE_ERRORS * measured.error);
}

/* The logarithm of the share that is missed falls about as the root of the visits grows. */
int bl_next_visits(bl_effort effort, const bl_course *course, double recall)
{
    const double made = course->made[0], most = effort.most_visits;
    double growth = INFINITY; /* that would meet the goal */
    if (course->made[1] > 0) {
        const double gain = log_missed(course->recall[1]) - log_missed(course->recall[0]);
        const double slope = gain / fmax(1 - sqrt(course->made[1] / made), 0.01);
        const double root =
            1 + (log_missed(course->recall[0]) - bl_log(1 - recall)) / fmax(slope, 0.1);
        growth = root * root;
    }
    const bool has_shown_its_pace = made >= fmax(most / 5, 4 * effort.first_visits);
    if (made >= most || course->flat_rounds >= 2 ||
        (has_shown_its_pace && made > 1.5 * course->made[1] && growth * made > 2 * most))
        return 0;
    const double more = ceil(made * fmin(fmax(growth - 1, LEAST_GROWTH), MOST_GROWTH));
    return (int)fmin(more, MOST_VISITS - course->allowed);
}

/* Few voters name few cells for a node whose neighbours know each other, and so spare it visits. */
bl_voters bl_next_voters(bl_effort effort, const bl_course *course, int k, int visits)
{
    const int total = course->allowed + visits;
    const int wanted = (total <= 3 * effort.first_visits ? 16 : 24) +
                       BL_LIST_STEP * (course->lean_rounds + k / 32);
    const int count = BL_MIN(wanted, BL_MIN(effort.list_length, BL_MOST_VOTERS));
    return (bl_voters){count, BL_MAX(count, k)};
}

void bl_advance_course(bl_course *course, int allowed, double made, bl_measured_recall recall)
{
    const bool flat = course->allowed > 0 && 2 * allowed >= course->made[0] &&
                      1 - recall.mean > FLAT_SHARE * (1 - course->recall[0].mean);
    *course = (bl_course){course->allowed + allowed,
                          {course->made[0] + made, course->made[0]},
                          {recall, course->recall[0]},
                          course->lean_rounds + (made < LEAN_SHARE * allowed),
                          course->flat_rounds + flat};
}
