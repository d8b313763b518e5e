#include "resample/edit.h"

#include <string.h>

#include "comm/collective.h"
#include "comm/exchange.h"

enum { KIND_MODE = 1 };

const ballast_option bl_edit_kind_option = BL_CHOICE_OPTION(
    "kind", "all", "all|mode", "a row stays if all its neighbours agree with it, or if most do");

bool bl_editor_start(bl_step *step, bl_editor *editor)
{
    int classes = step->table->classes.count;
    *editor = (bl_editor){.step = step,
                          .left = bl_copy(step->pool, step->count, classes, sizeof *step->count),
                          .all_left = step->table->rows.total,
                          .by_vote = bl_step_setting(step->settings, "kind") == KIND_MODE};
    return bl_check_k_in_table(step, "k", step->k) &&
           bl_find_neighborhoods(step, step->pool, bl_step_rows(step),
                                 bl_targeted_rows(step, step->pool, -1), step->k, &editor->around);
}

static bool is_listed(const int64_t *ids, int count, int64_t id)
{
    for (int j = 0; j < count; j++)
        if (ids[j] == id)
            return true;
    return false;
}

/* The neighbours that survive stay, since drawing among tied ones again in every pass would in the
 * end find a foreign one for any row. */
static void fill_gaps(const bl_neighborhoods *around, int64_t query, const uint8_t *kept,
                      const bl_neighborhoods *fresh, int64_t fresh_query)
{
    int64_t *id = around->id + query * around->k;
    int32_t *label = around->label + query * around->k;
    int count = 0;
    for (int j = 0; j < around->k; j++) {
        id[count] = id[j];
        label[count] = label[j];
        count += kept[query * around->k + j];
    }
    const int survivors = count;
    for (int64_t from = fresh_query * fresh->k; count < fresh->k; from++) {
        id[count] = fresh->id[from];
        label[count] = fresh->label[from];
        count += !is_listed(id, survivors, fresh->id[from]);
    }
}

/* Removing rows changes only the lists that held them, so only those are searched again. */
static bool refresh(bl_editor *editor, int k)
{
    const bl_step *step = editor->step;
    BL_SCRATCH(scratch, step->ctx);
    const bl_neighborhoods *around = &editor->around;
    const int64_t count = around->queries.count;
    uint8_t *stale = BL_NEW(scratch, uint8_t, count);
    uint8_t *kept = BL_NEW(scratch, uint8_t, count * around->k);
    if (!stale || !kept ||
        !bl_fetch(step->ctx, step->table->rows, step->keep, 1, around->id, count * around->k, kept))
        return false;
    for (int64_t i = 0; i < count; i++)
        stale[i] = step->keep[around->queries.rows[i]] &&
                   memchr(kept + i * around->k, 0, (size_t)k) != NULL;
    bl_neighborhoods fresh;
    if (!bl_find_neighborhoods(step, scratch,
                               bl_points_where(scratch, bl_step_rows(step), step->keep),
                               bl_points_where(scratch, around->queries, stale),
                               (int)BL_MIN(around->k, editor->all_left - 1), &fresh))
        return false;
    for (int64_t i = 0, next = 0; i < count; i++)
        if (stale[i])
            fill_gaps(around, i, kept, &fresh, next++);
    return true;
}

bool bl_editor_pass(bl_editor *editor, int k)
{
    bl_step *step = editor->step;
    BL_SCRATCH(scratch, step->ctx);
    const bl_neighborhoods *around = &editor->around;
    int classes = step->table->classes.count;
    int64_t *lost = BL_NEW(scratch, int64_t, classes);
    if (!lost || (editor->all_left < step->table->rows.total && !refresh(editor, k)))
        return false;
    for (int64_t i = 0; i < around->queries.count; i++) {
        int64_t row = around->queries.rows[i];
        int32_t own = step->table->label[row];
        if (step->keep[row] && (editor->by_vote ? bl_neighbor_vote(around, i, k, false) != own
                                                : bl_foreign_neighbors(around, i, k) > 0)) {
            step->keep[row] = 0;
            lost[own]++;
        }
    }
    if (!bl_total(step->ctx, lost, classes))
        return false;
    editor->removed = 0;
    for (int c = 0; c < classes; c++) {
        editor->left[c] -= lost[c];
        editor->removed += lost[c];
    }
    editor->all_left -= editor->removed;
    return true;
}

bool bl_editor_cut_too_deep(const bl_editor *editor)
{
    const bl_step *step = editor->step;
    int minority = step->targets.minority;
    for (int c = 0; c < step->table->classes.count; c++) {
        int64_t least = c == minority || bl_step_setting(step->settings, "allow-minority") > 0
                            ? 1
                            : step->count[minority];
        if (step->count[c] > 0 && editor->left[c] < least)
            return true;
    }
    return false;
}
