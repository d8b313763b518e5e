#include "neighbor/approximate/rounds.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "comm/collective.h"
#include "comm/exchange.h"
#include "neighbor/approximate/answer.h"
#include "neighbor/approximate/effort.h"
#include "neighbor/approximate/partition.h"
#include "neighbor/approximate/votes.h"
#include "stats/sort.h"
#include "table/checkpoint.h"

/* Codes tell a row's neighbours apart if those are so many times its noise away. */
static const double CLEAR_OF_NOISE = 130;

/* With more of the sample blurred than this, even by int16 codes, the search does not start. */
static const double MOST_BLURRED = 0.25;

typedef struct progress {
    const bl_search_task *task;
    bl_pool *pool;
    bl_effort effort;
    bl_recall_sample sample;
    bl_graph graph;
    bl_partition partition;

    bl_course course;
    bl_cell_lists visited;
} progress;

/* The share of the sample whose neighbours the codes do not tell apart, unless they are copies. */
static double blurred_share(const bl_search_task *task, const bl_coder *coder,
                            const bl_recall_sample *sample)
{
    BL_SCRATCH(scratch, task->ctx);
    const double *noise = bl_coding_noise(task, scratch, coder, sample->rows);
    int64_t blurred = 0;
    for (int64_t i = 0; noise && i < sample->rows.count; i++)
        blurred += sample->kth[i] > 0 && sqrt(sample->kth[i]) < CLEAR_OF_NOISE * noise[i];
    return (double)blurred / (double)sample->rows.count;
}

/* The exact search sets copies aside, so it is quicker if nearly all neighbours are copies. */
static bool finds_mostly_copies(const bl_recall_sample *sample)
{
    int64_t others = 0;
    for (int64_t i = 0; i < sample->rows.count; i++)
        others += sample->kth[i] > 0;
    return 10 * others < sample->rows.count;
}

/* The position that a node starts from. Members are shuffled, so that ties favour no ids. */
static int64_t number_of_member(const bl_search_task *task, int64_t place)
{
    return bl_random_permute(task->stream, task->base_layout.first + place,
                             task->base_layout.total);
}

static int64_t number_of_stranger(const bl_search_task *task, int64_t stranger)
{
    return task->base_layout.total + task->stranger_layout.first + stranger;
}

/* The members' codes, and room for the strangers'. Leaves *codes NULL if the sample speaks for an
 * exact search.
 */
static bool choose_codes(progress *p, bl_pool *pool, bl_coder *coder, uint32_t **codes)
{
    const bl_search_task *task = p->task;
    BL_SCRATCH(scratch, task->ctx);
    const int64_t count = task->base.count + task->strangers.count;
    const double recall = task->search->goal->recall;
    float *errors = BL_NEW(scratch, float, task->base.count);
    if (!errors || !bl_fit_coder(task, pool, coder))
        return false;
    *codes = BL_NEW(pool, uint32_t, count * bl_code_size(coder->format));
    if (!*codes || !bl_code_rows(task, coder, task->base, *codes, errors) ||
        !bl_search_sample(task, p->pool, coder, *codes, errors, &p->sample))
        return false;
    if (finds_mostly_copies(&p->sample)) {
        *codes = NULL;
        return true;
    }
    if (blurred_share(task, coder, &p->sample) <= 1 - recall)
        return true;
    bl_release(pool, *codes);
    *coder = bl_widen_coder(task, *coder);
    *codes = blurred_share(task, coder, &p->sample) <= MOST_BLURRED
                 ? BL_NEW(pool, uint32_t, count * bl_code_size(coder->format))
                 : NULL;
    return *codes ? bl_code_rows(task, coder, task->base, *codes, NULL) : bl_ok(task->ctx);
}

/* Leaves them without codes if the search should be exact. */
static bool make_nodes(progress *p)
{
    const bl_search_task *task = p->task;
    BL_SCRATCH(scratch, task->ctx);
    const int64_t members = task->base.count, count = members + task->strangers.count;
    bl_coder coder;
    uint32_t *codes = NULL;
    if (!choose_codes(p, scratch, &coder, &codes) || !codes)
        return bl_ok(task->ctx);
    const int size = bl_code_size(coder.format);
    const bl_layout layout =
        bl_layout_of(task->ctx, task->base_layout.total + task->stranger_layout.total);
    bl_nodes *nodes = &p->graph.nodes;
    *nodes = (bl_nodes){layout, coder.format, BL_NEW(p->pool, uint32_t, layout.count * size),
                        BL_NEW(p->pool, uint32_t, layout.count), task->base_layout.total};
    int64_t *number = BL_NEW(scratch, int64_t, count);
    if (!bl_ok(task->ctx) ||
        !bl_code_rows(task, &coder, task->strangers, codes + members * size, NULL))
        return false;
    for (int64_t i = 0; i < count; i++)
        number[i] = i < members ? number_of_member(task, i) : number_of_stranger(task, i - members);
    for (int64_t i = 0; i < layout.count; i++)
        nodes->number[i] = (uint32_t)(layout.first + i);
    return bl_scatter(task->ctx, codes, size * sizeof *codes, number, count, layout, nodes->codes);
}

/* Tells the sorted nodes their rows' ids, and the queries their nodes' positions. */
static bool link_rows(progress *p)
{
    const bl_search_task *task = p->task;
    bl_context *ctx = task->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_layout layout = p->graph.nodes.layout;
    const int64_t members = task->base.count, count = members + task->strangers.count;
    int64_t *keys = BL_NEW(scratch, int64_t, BL_MAX(layout.count, count));
    int64_t *values = BL_NEW(scratch, int64_t, BL_MAX(layout.count, count));
    int64_t *by_number = BL_NEW(scratch, int64_t, layout.count);
    int64_t *id = BL_NEW(p->pool, int64_t, layout.count);
    int64_t *position = BL_NEW(p->pool, int64_t, task->queries.count);
    if (!bl_ok(ctx))
        return false;
    for (int64_t i = 0; i < layout.count; i++) {
        keys[i] = p->graph.nodes.number[i];
        values[i] = layout.first + i;
    }
    if (!bl_scatter(ctx, values, sizeof *values, keys, layout.count, layout, by_number))
        return false;
    for (int64_t i = 0; i < count; i++)
        keys[i] = i < members ? number_of_member(task, i) : number_of_stranger(task, i - members);
    if (!bl_fetch(ctx, layout, by_number, sizeof *by_number, keys, count, values))
        return false;
    for (int64_t q = 0, stranger = members; q < task->queries.count; q++)
        position[q] = values[task->place && task->place[q] >= 0 ? task->place[q] : stranger++];
    for (int64_t i = 0; i < members; i++)
        keys[i] = task->base.row[i].id;
    p->graph.id = id;
    p->graph.position = position;
    return bl_scatter(ctx, keys, sizeof *keys, values, members, layout, id);
}

static bool visit(progress *p, bl_cell_lists next, bool mutual)
{
    const int64_t count = p->graph.nodes.layout.count;
    const bl_cell_lists before = p->visited;
    const int length = before.length + next.length;
    uint32_t *all = BL_NEW(p->pool, uint32_t, count * length);
    if (!all)
        return false;
    for (int64_t i = 0; i < count; i++) {
        memcpy(all + i * length, before.cell + i * before.length, before.length * sizeof *all);
        memcpy(all + i * length + before.length, next.cell + i * next.length,
               next.length * sizeof *all);
    }
    bl_release(p->pool, before.cell);
    p->visited = (bl_cell_lists){all, length};
    return bl_visit_cells(p->task->ctx, &p->graph.nodes, p->partition.cells, next, mutual,
                          p->graph.lists);
}

static bool end_round(progress *p, int allowed, double made)
{
    const bl_search_task *task = p->task;
    BL_SCRATCH(scratch, task->ctx);
    bl_rows own = {BL_NEW(scratch, bl_row, p->sample.rows.count), 0, task->queries.single};
    for (int64_t i = 0; own.row && i < p->sample.rows.count; i++)
        if (p->sample.rows.row[i].place >= 0)
            own.row[own.count++] = p->sample.rows.row[i];
    bl_lists lists;
    bl_measured_recall recall;
    if (!own.row || !bl_answer_queries(task, scratch, &p->graph, own, &lists) ||
        !bl_measure_recall(task->ctx, &p->sample, lists, &recall))
        return false;
    bl_advance_course(&p->course, allowed, made, recall);
    return true;
}

static bool run_round(progress *p, int visits)
{
    bl_context *ctx = p->task->ctx;
    BL_SCRATCH(scratch, ctx);
    const bl_layout layout = p->graph.nodes.layout;
    if (p->visited.length == 0)
        return visit(p, p->partition.own, false) && visit(p, p->partition.nearby, true) &&
               end_round(p, p->visited.length, visits);
    const bl_cell_lists next = {BL_NEW(scratch, uint32_t, layout.count * visits), visits};
    if (!next.cell)
        return false;
    const bl_voters voters = bl_next_voters(p->effort, &p->course, p->task->search->k, visits);
    const int64_t made = bl_vote_for_cells(ctx, layout, p->graph.lists, voters,
                                           p->partition.own.cell, p->visited, next);
    return bl_ok(ctx) && visit(p, next, true) &&
           end_round(p, visits, (double)made / (double)layout.total);
}

/* The nodes and cells are made anew when a job resumes. */
static void describe(bl_state *state, void *user)
{
    progress *p = user;
    const int64_t count = p->graph.nodes.layout.count;
    BL_STATE(state, p->course);
    if (state->loading)
        p->visited = (bl_cell_lists){BL_NEW(p->pool, uint32_t, count * p->course.allowed),
                                     p->course.allowed};
    bl_state_rows(state, p->visited.cell, count, p->visited.length * sizeof(uint32_t));
    bl_state_rows(state, p->graph.lists.key, count, p->graph.lists.length * sizeof(uint64_t));
}

static bool open_loop(progress *p, bl_loop *loop)
{
    const bl_search_task *task = p->task;
    const double kind[] = {task->search->goal->recall, p->effort.list_length, p->effort.cell_rows};
    uint64_t key = bl_hash_more(task->stream.key, kind, sizeof kind);
    return !task->ctx->store ||
           (bl_hash_search(task->ctx, task->search, &task->space, true, &key) &&
            bl_loop_open_keyed(task->ctx, loop, key, describe, p));
}

/* Until the goal is met, or proves out of reach. */
static bool run_rounds(progress *p)
{
    const bl_search_task *task = p->task;
    const double recall = task->search->goal->recall;
    BL_LOOP(loop);
    p->graph.lists =
        bl_new_label_lists(p->pool, p->graph.nodes.layout.count, p->effort.list_length);
    p->visited.cell = BL_NEW(p->pool, uint32_t, 0);
    if (!bl_ok(task->ctx) || !open_loop(p, &loop))
        return false;
    while (!bl_goal_is_met(p->course.recall[0], recall)) {
        const int visits = p->visited.length ? bl_next_visits(p->effort, &p->course, recall)
                                             : p->effort.first_visits;
        if (visits == 0)
            break;
        if ((p->visited.length && !bl_loop_pause(&loop)) || !run_round(p, visits))
            return false;
        const double share = (1 - recall) / fmax(1 - p->course.recall[0].mean, 1 - recall);
        bl_progress(task->ctx, (int64_t)(900 * share), 1000);
    }
    return bl_loop_finish(&loop);
}

static bool open_task(bl_pool *pool, bl_search_task *task)
{
    bl_context *ctx = task->ctx;
    const bl_search *search = task->search;
    if (!bl_space_of(pool, search->base.table, search->metric, &task->space) ||
        !bl_rows_of(pool, search->base, &task->base) ||
        !bl_rows_of(pool, search->queries, &task->queries))
        return false;
    task->strangers = task->queries;
    if (task->place) {
        int64_t capacity = 0;
        task->strangers = (bl_rows){BL_NEW(pool, bl_row, 0), 0, task->queries.single};
        for (int64_t q = 0; q < task->queries.count; q++)
            if (task->place[q] < 0 && !BL_APPEND(pool, task->strangers.row, task->strangers.count,
                                                 capacity, task->queries.row[q]))
                return false;
    }
    return bl_number_items(ctx, task->base.count, &task->base_layout) &&
           bl_number_items(ctx, task->queries.count, &task->query_layout) &&
           bl_number_items(ctx, task->strangers.count, &task->stranger_layout);
}

bool bl_search_approximately(bl_context *ctx, bl_pool *pool, const bl_search *search,
                             const int64_t *place, bl_effort effort, bl_lists *lists)
{
    BL_SCRATCH(scratch, ctx);
    bl_goal *goal = search->goal;
    bl_search_task task = {
        ctx, search, .stream = bl_stream_for(goal->seed, "neighbors.approximate"), .place = place};
    progress p = {&task, scratch, effort};
    if (!open_task(scratch, &task) ||
        !bl_check_magnitudes(ctx, &task.space, search->base.table, task.base) ||
        !bl_check_magnitudes(ctx, &task.space, search->queries.table, task.strangers) ||
        !make_nodes(&p) || !p.graph.nodes.codes)
        return bl_ok(ctx);
    if (!bl_partition_nodes(scratch, bl_substream(task.stream, 0), effort.cell_rows,
                            effort.first_visits - 1, &p.graph.nodes, &p.partition) ||
        !link_rows(&p))
        return false;
    if (!run_rounds(&p) || !bl_goal_is_met(p.course.recall[0], goal->recall))
        return bl_ok(ctx);
    goal->measured = fmin(goal->measured, p.course.recall[0].mean);
    bl_release(scratch, p.graph.nodes.codes);
    bl_release(scratch, p.partition.cells.packed);
    bl_release(scratch, p.visited.cell);
    return bl_answer_queries(&task, pool, &p.graph, task.queries, lists);
}
