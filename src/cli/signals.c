#include "cli/signals.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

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

/* Space for scratch files is taken beforehand, but a disk may still fail, or copy on write. */
static void report_lost_page(int number, siginfo_t *info, void *unused)
{
    static const char message[] =
        "ballast: error: a mapped file could not be read or written; check the scratch folder "
        "(--scratch DIR) and /dev/shm for a full or failed disk\n";
    (void)unused;
    if (info->si_code == BUS_ADRERR && write(STDERR_FILENO, message, sizeof message - 1) > 0)
        _exit(EXIT_FAILURE);
    signal(number, SIG_DFL);
    raise(number);
}

void bl_catch_signals(void)
{
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = report_lost_page, .sa_flags = SA_SIGINFO},
              NULL);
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
