/* Interrupts one thread from time to time. Unlike a second thread, that cannot fall behind the work
 * on a crowded machine. It takes a real-time signal that nothing else handles. All local, and for
 * the thread that starts it. */
#ifndef BL_BASE_ALARM_H
#define BL_BASE_ALARM_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

typedef struct bl_alarm {
    /* Runs in a signal handler, and gives the nanoseconds until it runs again. */
    int64_t (*ring)(void *user);
    void *user;

    /* Private. */
    timer_t timer;
    sigset_t signal;
    bool was_blocked;
} bl_alarm;

/** Gives an errno. The alarm must stay where it is until it is stopped. */
int bl_alarm_start(bl_alarm *alarm);

void bl_alarm_stop(bl_alarm *alarm);

#endif
