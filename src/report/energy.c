/* An energy model: its density with data and samples on it, or drawn images, and the energies of
 * both. */
#include "report/gallery.h"
#include "report/sections.h"

enum { LEVELS = 8, PIXELS = 160 };

static const double DARKEST = 0.7;

/* Between the centres of the stored cells; x and y are shares of the way across. */
static double density_at(const json_t *grid, double x, double y)
{
    const double last = (double)json_array_size(grid) - 1;
    const double across = fmin(fmax(x * (last + 1) - 0.5, 0), last);
    const double up = fmin(fmax(y * (last + 1) - 0.5, 0), last);
    double sum = 0;
    for (size_t row = (size_t)up; row <= (size_t)up + 1; row++)
        for (size_t column = (size_t)across; column <= (size_t)across + 1; column++)
            sum += (1 - fabs(up - (double)row)) * (1 - fabs(across - (double)column)) *
                   json_number_value(json_array_get(json_array_get(grid, row), column));
    return sum;
}

/* Each level is one path of horizontal runs, laid over the lighter ones. */
static void draw_density(const bl_panel *panel, const json_t *grid)
{
    bl_page *page = panel->page;
    const bl_series density =
        bl_new_series(page->pool, json_array_size(grid) ? PIXELS * PIXELS : 0);
    for (int row = 0; row < density.count / PIXELS; row++)
        for (int x = 0; x < PIXELS; x++)
            density.values[row * PIXELS + x] =
                density_at(grid, (x + 0.5) / PIXELS, 1 - (row + 0.5) / PIXELS);
    const double peak = bl_series_max(density);
    fprintf(page->out, "<g transform='translate(%g %g) scale(%g %g)'>", panel->left, panel->top,
            panel->width / PIXELS, panel->height / PIXELS);
    for (int level = 1; level < LEVELS; level++) {
        const double share = (double)level / LEVELS, floor = peak * share * share;
        fprintf(page->out, "<path fill='%s' d='", bl_shade(page, DARKEST * share));
        for (int row = 0; row < PIXELS; row++) {
            for (int start = 0, end = 0; start < PIXELS; start = ++end) {
                while (end < PIXELS && bl_at(density, row * PIXELS + end) > floor)
                    end++;
                if (end > start)
                    fprintf(page->out, "M%d %dh%dv1H%dz", start, row, end - start, start);
            }
        }
        fputs("'/>\n", page->out);
    }
    fputs("</g>\n", page->out);
}

static void draw_plane(bl_page *page, const json_t *plane, const char *key, bl_style style)
{
    bl_pool *pool = page->pool;
    const json_t *points = json_object_get(plane, key);
    const bl_series across = bl_series_at(pool, plane, "x_range", 1),
                    up = bl_series_at(pool, plane, "y_range", 1);
    const bool data = style.shape == BL_MARKER_CIRCLE;
    bl_panel panel =
        bl_begin_plot(page, data ? "The density and the data" : "The density and its samples",
                      (bl_axis){bl_at(across, 0), bl_at(across, 1), bl_text_at(plane, "x_name")},
                      (bl_axis){bl_at(up, 0), bl_at(up, 1), bl_text_at(plane, "y_name")});
    draw_density(&panel, json_object_get(plane, "density"));
    const bl_series x = bl_new_series(pool, json_array_size(points)),
                    y = bl_new_series(pool, (size_t)x.count);
    for (int i = 0; i < y.count; i++) {
        const json_t *point = json_array_get(points, (size_t)i);
        const double a = json_number_value(json_array_get(point, 0)),
                     b = json_number_value(json_array_get(point, 1));
        x.values[i] = a >= panel.x.low && a <= panel.x.high ? a : NAN;
        y.values[i] = b >= panel.y.low && b <= panel.y.high ? b : NAN;
    }
    bl_draw_marks(&panel, style, x, y);
    const double next = bl_draw_key(&panel, panel.left,
                                    (bl_style){"none", .tint = bl_shade(page, DARKEST)}, "density");
    bl_draw_key(&panel, next, style, data ? "data" : "samples");
    bl_figure_end(page, json_is_true(json_object_get(plane, "exact"))
                            ? "Darker is denser."
                            : "Two of the columns. Their density is smoothed from samples.");
}

static void draw_energies(bl_page *page, const json_t *energies)
{
    bl_pool *pool = page->pool;
    const bl_series range = bl_series_at(pool, energies, "range", 1);
    const bl_series data = bl_series_at(pool, energies, "data",
                                        bl_series_sum(bl_series_at(pool, energies, "data", 1)));
    const bl_series model = bl_series_at(pool, energies, "model",
                                         bl_series_sum(bl_series_at(pool, energies, "model", 1)));
    const bl_panel panel =
        bl_begin_plot(page, "Energies",
                      (bl_axis){bl_at(range, 0), bl_at(range, 1),
                                json_is_true(json_object_get(energies, "of_codes"))
                                    ? "minus the log density of the code"
                                    : "minus the log density"},
                      (bl_axis){0, 1.08 * fmax(bl_series_max(data), bl_series_max(model)),
                                "share per bin", .percent = true});
    const bl_style of_data = {"#222", NULL, "#0000001A", 1.3},
                   of_model = {BL_VERMILION, "5 2", NULL, 2};
    bl_draw_steps(&panel, of_data, data);
    bl_draw_steps(&panel, of_model, model);
    bl_draw_key(&panel, bl_draw_key(&panel, panel.left, of_data, "data"), of_model, "samples");
    bl_figure_end(page, "The two agree for a good fit. Data to the right of the samples are rows "
                        "that the model misses.");
}

void bl_draw_energy_model(bl_page *page)
{
    const json_t *plane = json_object_get(page->plots, "plane");
    const json_t *energies = json_object_get(page->plots, "energies");
    if (!energies)
        return;
    bl_section_begin(page, "The model against the data", "");
    if (plane) {
        draw_plane(page, plane, "data",
                   (bl_style){"#000", .shape = BL_MARKER_CIRCLE, .radius = 1.7});
        draw_plane(page, plane, "model",
                   (bl_style){BL_VERMILION, .shape = BL_MARKER_UP, .radius = 2.3});
    }
    bl_draw_gallery(page, json_object_get(page->plots, "gallery"));
    draw_energies(page, energies);
    bl_section_end(page);
}
