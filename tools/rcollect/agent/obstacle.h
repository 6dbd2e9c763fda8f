/* Tells from outside why the agent's sampler is not at work in a process. */
#ifndef RCOLLECT_AGENT_OBSTACLE_H
#define RCOLLECT_AGENT_OBSTACLE_H

#include <stdbool.h>
#include <sys/types.h>

/* Words that complete "cannot enter", such as "a static program". NULL if the agent is there, which
 * sets *has_entered, or may yet come. */
const char *agent_find_obstacle(pid_t pid, bool *has_entered);

#endif
