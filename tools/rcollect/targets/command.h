/* Runs the recorded command with all that it would have had without rcollect, and nothing more. */
#ifndef RCOLLECT_TARGETS_COMMAND_H
#define RCOLLECT_TARGETS_COMMAND_H

#include "rcollect/options.h"
#include "rcollect/targets/signals.h"
#include "rcollect/targets/spawner.h"

#include <limits.h>
#include <result/model.h>
#include <sys/resource.h>

/* What we changed for ourselves, and the command gets back. */
typedef struct command_setting {
    const signal_watch *signals;
    struct rlimit open_files;
    struct rlimit locked_memory;
    bool yields_output; /* the result takes standard output, so the command gets standard error */
    bool is_detached;   /* it leads a session of its own, and has no standard input */
    process_spawner spawner;
} command_setting;

/* A zeroed one is not running. */
typedef struct command_process {
    pid_t pid; /* 0 once it has ended */
    int gate;  /* while it is held */
    bool is_held;
    int exit_status; /* 128 + N after signal N */
    struct rusage usage;
    bool has_own_peak; /* ru_maxrss is the command's, and not ours */
} command_process;

/* Raises our limits on descriptors and locked memory as far as is allowed. */
void command_raise_limits(command_setting *setting);

/* Call it while we are still small. Commands get the setting as it is at this moment. */
void command_start_spawner(command_setting *setting);

/* Finds a program as exec would. Returns 0, or the errno that exec would fail with. */
int command_find(const char *program, char path[PATH_MAX]);

/* The same, but returns the status that goes with the message. */
int command_check(const char *program, res_error *err);

/* Creates the process, and holds it before its exec. It exits if we do so first. `variables` are
 * NAME=VALUE texts for its environment, ending with NULL; the list may be NULL. */
RES_MUST_USE res_status command_hold(command_process *process, char *const *words,
                                     char *const *variables, const command_setting *setting,
                                     res_error *err);

/* Lets it exec. If that fails, it has ended, and its exit status says why. */
RES_MUST_USE res_status command_release(command_process *process, const char *program,
                                        res_error *err);

/* Ends a process that is still held. */
void command_cancel(command_process *process);

/* Does not wait. */
bool command_has_ended(command_process *process);

#endif
