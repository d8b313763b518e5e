#include "cli/progress.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "cli/command.h"

enum { BAR_CELLS = 30 };
static const double quiet_seconds = 1.0, redraw_seconds = 0.1;

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

bl_meter bl_meter_start(void)
{
    double now = seconds();
    return (bl_meter){isatty(STDERR_FILENO), false, now, now + quiet_seconds};
}

double bl_meter_elapsed(const bl_meter *meter)
{
    return seconds() - meter->started;
}

void bl_meter_report(void *user, const char *phase, double fraction)
{
    bl_meter *meter = user;
    double now = seconds(), elapsed = now - meter->started;
    if (now < meter->next_report)
        return;
    if (meter->on_terminal) {
        char bar[BAR_CELLS + 1] = "";
        for (int i = 0; i < BAR_CELLS; i++)
            bar[i] = i < fraction * BAR_CELLS ? '#' : '.';
        fprintf(stderr, "\r[%s] %3.0f%% %s, %.0f s\033[K", bar, 100 * fraction, phase, elapsed);
        meter->bar_showing = true;
        meter->next_report = now + redraw_seconds;
    } else {
        fprintf(stderr, "ballast: %s, %.0f%% after %.0f s\n", phase, 100 * fraction, elapsed);
        /* Ever sparser, so that a day's log stays short. */
        meter->next_report = now + BL_MIN(600.0, BL_MAX(5.0, elapsed / 4));
    }
}

void bl_meter_clear(bl_meter *meter)
{
    if (meter->bar_showing)
        fputs("\r\033[K", stderr);
    meter->bar_showing = false;
}
