/* Counts and times the calling thread's tasks. */
#ifndef AGENT_TASKS_H
#define AGENT_TASKS_H

#include "agent/thread.h"

/* An end belongs to the innermost open task of an equal `scope`, which is NULL or lasts for ever.
 */
void tasks_begin(const char *scope, const char *domain, const char *name);
void tasks_end(const char *scope);

/* The board must be attached. */
task_moment tasks_now(void);

/* Adds a finished instance that stands outside the nesting, such as a frame. */
void tasks_add(const char *domain, const char *name, const task_moment *begin,
               const task_moment *end);

void tasks_name_thread(const char *name);
void tasks_pause(void);
void tasks_resume(void);

#endif
