/* The documented switches by which CPython, Node, the JVM and .NET name their code to profilers. */
#ifndef RCOLLECT_RUNTIMES_SWITCHES_H
#define RCOLLECT_RUNTIMES_SWITCHES_H

#include "rcollect/options.h"

#include <sys/types.h>

/* The kinds of files that they write. A set of them is an unsigned. */
enum {
    FILE_PYTHON_MAP = 1,
    FILE_NODE_MAP = 2,
    FILE_JVM_MAP = 4,
    FILE_DOTNET_MAP = 8,
    FILE_V8_LOG = 16
};

/* Adds the switches to our environment, so call it before any thread or process is started.
 * *asked_for is the files that the user's environment or commands would have caused anyway. */
RES_MUST_USE res_status switches_set(const collect_options *options, unsigned *asked_for,
                                     res_error *err);

/* The same set for a process that still runs, from its own arguments and environment. */
unsigned switches_of_process(pid_t pid);

/* Which runtime wrote this perf map; 0 if none of the four did. */
unsigned switches_kind_of_map(const char *path);

#endif
