/* Axes, lines and markers in a figure. All local. Positions are in the units of the axes; one that
 * is NaN is not drawn, and one beyond an axis is drawn at its end. */
#ifndef BL_REPORT_CHART_H
#define BL_REPORT_CHART_H

#include "report/markup.h"

typedef enum bl_marker {
    BL_MARKER_NONE,
    BL_MARKER_CIRCLE,
    BL_MARKER_SQUARE,
    BL_MARKER_UP,
    BL_MARKER_CROSS
} bl_marker;

typedef struct bl_style {
    const char *colour;
    const char *dash; /* NULL for a solid line */
    const char *tint; /* fills what is under steps, and boxes; NULL for nothing */
    double width;     /* of lines */
    bl_marker shape;
    double radius;
    bool hollow;
} bl_style;

/* Okabe and Ito's colours, which colour-blind readers can tell apart. Styles also differ in dashes
 * and markers, for print. */
#define BL_BLUE "#0072B2"
#define BL_ORANGE "#E69F00"
#define BL_VERMILION "#D55E00"
#define BL_GREEN "#009E73"
#define BL_GREY "#666"
extern const bl_style bl_before_style, bl_after_style, bl_target_style, bl_guide_style;

typedef struct bl_axis {
    double low, high;
    const char *title; /* may be NULL */
    bool logarithmic, percent;
    bool unlabelled, unticked;
} bl_axis;

typedef struct bl_panel {
    bl_page *page;
    double left, top, width, height; /* in pixels */
    bl_axis x, y;
} bl_panel;

/** The value that lies a share `along` of the way from low to high. */
double bl_axis_value(bl_axis axis, double along);

double bl_pixel_x(const bl_panel *panel, double x);
double bl_pixel_y(const bl_panel *panel, double y);

/** The frame, ticks and titles. Call it first: it mends axes whose range makes no sense. */
void bl_draw_axes(bl_panel *panel);

/** Begins a figure of the usual size with one panel, and draws its axes. */
bl_panel bl_begin_plot(bl_page *page, const char *title, bl_axis x, bl_axis y);

void bl_draw_line(const bl_panel *panel, bl_style style, bl_series x, bl_series y);
void bl_draw_marks(const bl_panel *panel, bl_style style, bl_series x, bl_series y);
void bl_draw_box(const bl_panel *panel, bl_style style, bl_series x, bl_series y);

/** A histogram's outline; its bins divide the x axis evenly. */
void bl_draw_steps(const bl_panel *panel, bl_style style, bl_series y);

/** One line from (x0, y0) to (x1, y1) for each entry. */
void bl_draw_segments(const bl_panel *panel, bl_style style, bl_series x0, bl_series y0,
                      bl_series x1, bl_series y1);

/** A legend's entry above the panel, at x pixels. Returns where the next one goes. */
double bl_draw_key(const bl_panel *panel, double x, bl_style style, const char *text);

/** The colour of a level from 0 to 1, white to dark blue; in the page's pool. */
const char *bl_shade(bl_page *page, double level);

#endif
