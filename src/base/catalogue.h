/* Writing and searching the descriptors of ballast.h's catalogue. All local.
 *
 * Each kind of method has a struct that starts with a ballast_method called `about`, so a pointer
 * to the one is a pointer to the other. */
#ifndef BL_BASE_CATALOGUE_H
#define BL_BASE_CATALOGUE_H

#include "base/pool.h"

#define BL_OPTIONS(...) ((const ballast_option *const[]){__VA_ARGS__, NULL})

/* Initialisers of a ballast_option. Each ends with its help, and then any further members. */
#define BL_SWITCH_OPTION(name, ...)                                                                \
    {                                                                                              \
        name, BALLAST_SWITCH, .help = __VA_ARGS__                                                  \
    }
#define BL_INTEGER_OPTION(name, fallback, from, to, ...)                                           \
    {                                                                                              \
        name, BALLAST_INTEGER, fallback, .least = (from), .most = (to), .help = __VA_ARGS__        \
    }
#define BL_REAL_OPTION(name, fallback, from, to, ...)                                              \
    {                                                                                              \
        name, BALLAST_REAL, fallback, .least = (from), .most = (to), .help = __VA_ARGS__           \
    }
#define BL_CHOICE_OPTION(name, fallback, among, ...)                                               \
    {                                                                                              \
        name, BALLAST_CHOICE, fallback, .words = (among), .help = __VA_ARGS__                      \
    }
#define BL_METHOD_OPTION(name, fallback, among, ...)                                               \
    {                                                                                              \
        name, BALLAST_METHOD, fallback, .methods = (among), .help = __VA_ARGS__                    \
    }
#define BL_TEXT_OPTION(name, fallback, type, shown_as, ...)                                        \
    {                                                                                              \
        name, type, fallback, .placeholder = (shown_as), .help = __VA_ARGS__                       \
    }

/* An option that is written where it is listed. */
#define BL_OWN(...) (&(const ballast_option)__VA_ARGS__)

/* For a default that code needs as a number too. */
#define BL_TEXT_OF(macro) BL_QUOTED(macro)
#define BL_QUOTED(number) #number

/* For ballast_option.methods: one list of methods or several. */
#define BL_AMONG(...) ((const ballast_method *const *const[]){__VA_ARGS__, NULL})

/* Defines a NULL-terminated list from a macro ROWS(X) that has X(descriptor) for each method. */
#define BL_METHOD_LIST(list, type, ROWS)                                                           \
    extern const type ROWS(BL_DECLARED) list##_end;                                                \
    const ballast_method *const list[] = {ROWS(BL_LISTED) NULL}
#define BL_DECLARED(descriptor) descriptor,
#define BL_LISTED(descriptor) &(descriptor).about,

/** NULL if the list has none of that name. */
const void *bl_method_named(const ballast_method *const *list, const char *name);

/** The name in the list that is most like this one. */
const char *bl_nearest_method(const ballast_method *const *list, const char *name);

/** One that the method declares itself; NULL if there is none. */
const ballast_option *bl_own_option(const ballast_method *method, const char *name);

#endif
