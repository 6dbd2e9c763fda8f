/* Tells from outside why the agent's sampler is not at work in a process. */
#ifndef RCOLLECT_AGENT_ABSENCE_H
#define RCOLLECT_AGENT_ABSENCE_H

#include <stdbool.h>
#include <sys/types.h>

/* Words that complete "cannot enter", such as "a static program". NULL if the agent is there, which
 * sets *has_entered, or may yet come. */
const char *agent_explain_absence(pid_t pid, bool *has_entered);

#endif
