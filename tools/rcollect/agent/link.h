/* Our end of the agent for one run of a command. Only the draining thread uses it. */
#ifndef RCOLLECT_AGENT_LINK_H
#define RCOLLECT_AGENT_LINK_H

#include "rcollect/events/plan.h"
#include "rcollect/events/record_queue.h"

/* The functions that take one do nothing for NULL. */
typedef struct agent_link agent_link;

RES_MUST_USE res_status agent_link_create(const collect_options *options, const event_plan *plan,
                                          agent_link **out, res_error *err);

void agent_link_destroy(agent_link *link);

/* What the command's environment needs: NAME=VALUE texts, ending with NULL. No other run has the
 * first of them. */
char *const *agent_link_variables(const agent_link *link);

/* Stops or starts the recording, whatever the program asks for. */
void agent_link_hold(agent_link *link, bool is_held);

/* A recent time, on a clock that stands still while the recording is paused or held. */
uint64_t agent_link_observed_at(const agent_link *link, uint64_t time_ns);

/* Within a round, after the kernel's records, which begin at the byte `round_start` of the queue:
 * gives their samples their tasks, and adds what the agent has. */
void agent_link_drain(agent_link *link, record_queue *queue, size_t round_start, bool is_last);

/* Within the last round of a rotated file, after agent_link_drain: sends the totals of the tasks
 * that running threads have finished in it. */
void agent_link_send_totals(agent_link *link, uint64_t time_ns);

/* After that file was described: counts from 0 again, and forgets the threads that have ended. */
RES_MUST_USE res_status agent_link_rotate(agent_link *link, res_error *err);

/* Whether the next round should come soon, lest the agent run out of room. */
bool agent_link_is_pressed(const agent_link *link);

/* After the last round: whether the program left part of the run out. */
bool agent_link_was_paused(const agent_link *link);

/* The samples that the timers delivered for each second of CPU time; 0 if there were none. */
double agent_link_timer_hz(const agent_link *link);

/* After a file's last round: remarks on what is missing, and adds to the outcome's losses. */
void agent_link_describe(agent_link *link, res_run_outcome *outcome, const res_listener *notes);

#endif
