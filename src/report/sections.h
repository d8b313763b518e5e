/* The plots of each kind of job. All local. Each draws what the page's summary has for it, and
 * nothing where that is absent. */
#ifndef BL_REPORT_SECTIONS_H
#define BL_REPORT_SECTIONS_H

#include "report/chart.h"

/* Whole bodies of pages. */
void bl_draw_covariate_weights(bl_page *page);
void bl_draw_label_weights(bl_page *page);
void bl_draw_class_weights(bl_page *page);
void bl_draw_rare_weights(bl_page *page);
void bl_draw_volume_weights(bl_page *page);
void bl_draw_margin_weights(bl_page *page);
void bl_draw_resampling(bl_page *page);
void bl_draw_diagnosis(bl_page *page);
void bl_draw_comparison(bl_page *page);
void bl_draw_evaluation(bl_page *page);
void bl_draw_training(bl_page *page);
void bl_draw_predictions(bl_page *page);

/* Sections of them. */
void bl_draw_overlays(bl_page *page);
void bl_draw_balance(bl_page *page);
void bl_draw_spectra(bl_page *page);
void bl_draw_energy_model(bl_page *page);

/* Single figures. */
void bl_draw_priors(bl_page *page);
void bl_draw_confusion(bl_page *page);
void bl_draw_projection(bl_page *page);

/** A curve that bl_ranking_curves stored. */
void bl_draw_roc(const bl_panel *panel, bl_style style, const json_t *curves);

#endif
