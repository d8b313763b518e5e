#include "base/alarm.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SECOND = 1000000000 };

static void set_timer(const bl_alarm *alarm, int64_t nanoseconds)
{
    const struct itimerspec once = {.it_value = {nanoseconds / SECOND, nanoseconds % SECOND}};
    timer_settime(alarm->timer, 0, &once, NULL);
}

static void handle(int number, siginfo_t *info, void *unused)
{
    (void)number, (void)unused;
    if (info->si_code != SI_TIMER)
        return;
    const int interrupted = errno;
    const bl_alarm *alarm = info->si_value.sival_ptr;
    set_timer(alarm, alarm->ring(alarm->user));
    errno = interrupted;
}

/* All alarms share one, so its handler stays. Valgrind keeps the last for itself. */
static int take_signal(void)
{
    const struct sigaction ours = {.sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_RESTART};
    for (int number = SIGRTMAX - 1; number >= SIGRTMIN; number--) {
        struct sigaction present;
        if (sigaction(number, NULL, &present) == 0 &&
            (present.sa_sigaction == handle || present.sa_handler == SIG_DFL) &&
            sigaction(number, &ours, NULL) == 0)
            return number;
    }
    return 0;
}

int bl_alarm_start(bl_alarm *alarm)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = take_signal(),
                             .sigev_value.sival_ptr = alarm};
#ifdef sigev_notify_thread_id
    event.sigev_notify_thread_id = (pid_t)syscall(SYS_gettid);
#else
    event._sigev_un._tid = (pid_t)syscall(SYS_gettid);
#endif
    if (timer_create(CLOCK_MONOTONIC, &event, &alarm->timer) != 0)
        return errno;
    sigset_t blocked;
    sigemptyset(&alarm->signal);
    sigaddset(&alarm->signal, event.sigev_signo);
    pthread_sigmask(SIG_UNBLOCK, &alarm->signal, &blocked);
    alarm->was_blocked = sigismember(&blocked, event.sigev_signo);
    set_timer(alarm, 1);
    return 0;
}

/* A signal that is due arrives before timer_delete returns. */
void bl_alarm_stop(bl_alarm *alarm)
{
    timer_delete(alarm->timer);
    if (alarm->was_blocked)
        pthread_sigmask(SIG_BLOCK, &alarm->signal, NULL);
}
