/* A grid of small images. */
#ifndef BL_REPORT_GALLERY_H
#define BL_REPORT_GALLERY_H

#include "report/markup.h"

/** Local. Of an object from energy/gallery.h; nothing if that is NULL or damaged. */
void bl_draw_gallery(bl_page *page, const json_t *gallery);

#endif
