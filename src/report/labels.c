/* A continuous label, before and after weighting. */
#include "report/sections.h"

void bl_draw_rare_weights(bl_page *page)
{
    const json_t *labels = json_object_get(page->plots, "labels");
    const bl_series range = bl_series_at(page->pool, labels, "range", 1);
    const bl_series before = bl_series_at(page->pool, labels, "before", 1);
    const bl_series after = bl_series_at(page->pool, labels, "after", 1);
    if (before.count == 0)
        return;
    bl_style plain = bl_before_style, weighted = bl_after_style;
    plain.shape = weighted.shape = BL_MARKER_NONE;
    bl_section_begin(page, "The label", "");
    const double top = 1.08 * fmax(bl_series_max(before), bl_series_max(after));
    const bl_panel panel = bl_begin_plot(page, "Share of the weight",
                                         (bl_axis){bl_at(range, 0), bl_at(range, 1), "label"},
                                         (bl_axis){0, top, "share per bin", .percent = true});
    bl_draw_steps(&panel, plain, before);
    bl_draw_steps(&panel, weighted, after);
    bl_draw_key(&panel, bl_draw_key(&panel, panel.left, plain, "before"), weighted, "weighted");
    bl_figure_end(page, "The end bins hold any outliers.");
    bl_section_end(page);
}
