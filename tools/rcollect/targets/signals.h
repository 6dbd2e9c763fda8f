/* Signals reach rcollect through a descriptor, and the command as they would without rcollect. */
#ifndef RCOLLECT_TARGETS_SIGNALS_H
#define RCOLLECT_TARGETS_SIGNALS_H

#include "support/error.h"

#include <signal.h>

typedef struct signal_watch {
    int fd; /* readable when a signal waits, or a child has ended */
    bool wants_stop;
    sigset_t old_mask;
    struct sigaction old_child_action;
    /* A process in our group that never takes a signal, so that those sent to the whole group stay
     * pending in it. Nothing else tells them from those sent to us alone. */
    pid_t witness; /* 0 if there is none */
    int witness_input;
    uint64_t witnessed; /* what an earlier one saw, and we have yet to take; a bit for each */
} signal_watch;

/* Call it before any thread is started. */
RES_MUST_USE res_status signals_init(signal_watch *watch, res_error *err);

void signals_deinit(signal_watch *watch);

/* In a child, before exec: undoes signals_init. */
void signals_restore(const signal_watch *watch);

/* Prepares for passing signals on. */
void signals_start_witness(signal_watch *watch);

/* Takes the signals that wait, and passes on those that `command` (0: none) did not get too.
 * Returns those that it took, with bit N - 1 for signal N. */
uint64_t signals_take(signal_watch *watch, pid_t command);

#endif
