/* What the Python package cannot do through ctypes without taking the GIL in the middle of a job:
 * answer the question whether to stop, and hear of progress. */
#include <locale.h>
#include <stdatomic.h>
#include <stddef.h>

#include "ballast/ballast.h"

/* Shared by the ranks of a job and the thread that waits for them. */
typedef struct ballast_python_watch {
    atomic_int stop;
    _Atomic(const char *) phase;
    _Atomic double fraction;
} ballast_python_watch;

void ballast_python_attach(ballast_context *context, ballast_python_watch *watch);
locale_t ballast_python_swap_locale(locale_t saved);

static int should_stop(void *user)
{
    return atomic_load_explicit(&((ballast_python_watch *)user)->stop, memory_order_relaxed);
}

static void note_progress(void *user, const char *phase, double fraction)
{
    ballast_python_watch *watch = user;
    atomic_store_explicit(&watch->phase, phase, memory_order_relaxed);
    atomic_store_explicit(&watch->fraction, fraction, memory_order_relaxed);
}

void ballast_python_attach(ballast_context *context, ballast_python_watch *watch)
{
    ballast_context_set_stop(context, should_stop, watch);
    if (ballast_context_rank(context) == 0)
        ballast_context_set_progress(context, note_progress, watch);
}

/* The library reads and writes numbers with a decimal point, whatever the program's locale. With
 * NULL this gives the calling thread the C locale, and returns the one to pass to undo that. */
locale_t ballast_python_swap_locale(locale_t saved)
{
    if (!saved)
        return uselocale(newlocale(LC_ALL_MASK, "C", NULL));
    locale_t own = uselocale(saved);
    if (own != saved)
        freelocale(own);
    return NULL;
}
