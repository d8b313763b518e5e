#include "cli/signals.h"

#include <signal.h>

static volatile sig_atomic_t caught;

/* Launchers may deliver a signal twice, so a repeat means nothing, except from the keyboard. */
static void note_signal(int number)
{
    caught = number;
    if (number == SIGINT)
        signal(SIGINT, SIG_DFL);
}

int bl_was_signalled(void *unused)
{
    (void)unused;
    return caught;
}

void bl_catch_signals(void)
{
    signal(SIGUSR1, note_signal);
    signal(SIGTERM, note_signal);
    if (signal(SIGINT, note_signal) == SIG_IGN)
        signal(SIGINT, SIG_IGN);
}

void bl_pass_on_interrupt(void)
{
    if (caught == SIGINT)
        raise(SIGINT);
}
