/* Notes that one part of the project writes into a run, and another looks for. */
#ifndef SUPPORT_NOTES_H
#define SUPPORT_NOTES_H

/* How the note begins that lists modules without names. A copy that finds names renews it. */
#define RES_NOTE_NO_NAMES "no function names for "

#endif
