/* Remarks that wait for the closing summary, so that they stay out of the command's output.
 * Each is kept once, however many runs make it. A zeroed list is empty. */
#ifndef RCOLLECT_NOTES_H
#define RCOLLECT_NOTES_H

#include "support/vec.h"

typedef RES_VEC(char *) note_list;

void notes_deinit(note_list *notes);

/* Collects remarks in `notes`, from one thread at a time. */
res_listener notes_listener(note_list *notes);

#endif
