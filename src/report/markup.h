/* Writing the page: text, figures and tables. All local. Every text passes through bl_put_text, so
 * a name from a user's file stays text. */
#ifndef BL_REPORT_MARKUP_H
#define BL_REPORT_MARKUP_H

#include <stdio.h>

#include "report/record.h"

typedef struct bl_page {
    bl_pool *pool;
    const json_t *settings, *summary, *plots;
    FILE *out; /* a stream in memory, which fills text and size */
    char *text;
    size_t size, figure_start;
    const char *figure_title;
} bl_page;

void bl_put_text(bl_page *page, const char *text);

/** `<tag>text</tag>`, unless text is empty. The tag may have attributes after a blank. */
void bl_put_element(bl_page *page, const char *tag, const char *text);

/** A table's row, of the class `kind`. cells is NULL-terminated. */
void bl_put_row(bl_page *page, const char *kind, const char *const *cells);

/** A heading, a paragraph unless that is empty, and a row that figures wrap in. */
void bl_section_begin(bl_page *page, const char *heading, const char *introduction);
void bl_section_end(bl_page *page);

/** An SVG picture with its title at the top. It carries all its styles, to stand alone too. */
void bl_figure_begin(bl_page *page, double width, double height, const char *title);

/** Adds the caption, and a link that saves the picture. */
void bl_figure_end(bl_page *page, const char *caption);

typedef struct bl_label {
    double x, y;        /* of the baseline, in pixels */
    const char *anchor; /* "middle" or "end"; NULL for the start */
    double room;        /* in pixels: longer text is cut short. 0 for no limit */
    double size;        /* 0 for the usual one */
    double angle;
    const char *colour; /* NULL for the usual one */
    bool bold;
} bl_label;

/** Text in a figure. */
void bl_put_label(bl_page *page, bl_label label, const char *text);

/** About how many pixels text takes at the usual size. */
double bl_label_width(const char *text);

/** text, or in pool as much of it as fits `room` pixels at the usual size. */
const char *bl_shorten(bl_pool *pool, const char *text, double room);

typedef struct bl_table_column {
    const char *heading;
    bl_series values; /* the column is left out if there are none */
    bool percent;
} bl_table_column;

/** A folded table with a row for each of a list of names. columns ends with a zeroed entry. */
void bl_put_table(bl_page *page, const char *noun, const json_t *names,
                  const bl_table_column *columns);

#endif
