/* The command lines that carry out a diagnosis's remedies on the user's own inputs. */
#ifndef BL_CLI_REMEDIES_H
#define BL_CLI_REMEDIES_H

#include "cli/command.h"
#include "table/table.h"

/** Local. Sets "next" in the job's summary, from its "remedies". */
bool bl_spell_remedies(bl_job *job, const bl_table *source);

#endif
