/* Tells whether the program's own seccomp filters allow the system calls that the agent makes. */
#ifndef AGENT_SECCOMP_H
#define AGENT_SECCOMP_H

#include <linux/filter.h>
#include <stdbool.h>

/* False also where the answer depends on a call's arguments. */
bool seccomp_allows_agent(const struct sock_fprog *filter);

/* Whether this program began under a filter that is not known to allow them. It makes only calls
 * that the dynamic linker has made already. */
bool seccomp_is_inherited(void);

#endif
