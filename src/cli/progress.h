/* Progress on standard error: a bar on a terminal, sparse lines in a log. */
#ifndef BL_CLI_PROGRESS_H
#define BL_CLI_PROGRESS_H

#include <stdbool.h>

typedef struct bl_meter {
    bool on_terminal, bar_showing;
    double started, next_report;
} bl_meter;

bl_meter bl_meter_start(void);

double bl_meter_elapsed(const bl_meter *meter);

/** A ballast_progress_fn whose user pointer is the meter. */
void bl_meter_report(void *user, const char *phase, double fraction);

/** Wipe the bar before anything else is printed. */
void bl_meter_clear(bl_meter *meter);

#endif
