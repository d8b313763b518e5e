#include "base/catalogue.h"

#include <string.h>

#include "base/texts.h"

const void *bl_method_named(const ballast_method *const *list, const char *name)
{
    while (*list && strcmp((*list)->name, name) != 0)
        list++;
    return *list;
}

const char *bl_nearest_method(const ballast_method *const *list, const char *name)
{
    const char *nearest = (*list)->name;
    for (; *list; list++)
        if (bl_name_distance(name, (*list)->name) < bl_name_distance(name, nearest))
            nearest = (*list)->name;
    return nearest;
}

const ballast_option *bl_own_option(const ballast_method *method, const char *name)
{
    for (int i = 0; method->options && method->options[i]; i++)
        if (strcmp(method->options[i]->name, name) == 0)
            return method->options[i];
    return NULL;
}

const ballast_method *ballast_method_at(const ballast_option *option, int index)
{
    for (int list = 0; option->methods && option->methods[list]; list++)
        for (const ballast_method *const *each = option->methods[list]; *each; each++)
            if (index-- == 0)
                return *each;
    return NULL;
}

/* Counts *index down. The job that is `above`, if any, hides the options that it declares itself,
 * and those for tables in memory unless it needs such a table too. */
static const ballast_option *walk(const ballast_method *method, const ballast_method *above,
                                  int *index, const ballast_method **owner)
{
    const ballast_option *const *own = method->options, *found = NULL;
    for (int i = 0; own && own[i]; i++) {
        if (above &&
            ((own[i]->flags & BALLAST_IN_MEMORY && !(above->traits & BALLAST_NEEDS_TABLE)) ||
             bl_own_option(above, own[i]->name)))
            continue;
        *owner = method;
        if ((*index)-- == 0)
            return own[i];
    }
    if (method->base)
        found = walk(method->base, method, index, owner);
    for (int i = 0; own && own[i]; i++)
        for (int m = 0; !found && ballast_method_at(own[i], m); m++)
            found = walk(ballast_method_at(own[i], m), NULL, index, owner);
    return found;
}

const ballast_option *ballast_option_at(const ballast_method *method, int index,
                                        const ballast_method **owner)
{
    return walk(method, NULL, &index, owner ? owner : &method);
}

const ballast_option *ballast_find_option(const ballast_method *method, const char *name)
{
    const ballast_option *option;
    for (int i = 0; (option = ballast_option_at(method, i, NULL)); i++)
        if (strcmp(option->name, name) == 0)
            break;
    return option;
}
