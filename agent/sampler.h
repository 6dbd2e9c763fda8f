/* Takes samples with a CPU timer for each thread, where perf_event_open is not to be had. */
#ifndef AGENT_SAMPLER_H
#define AGENT_SAMPLER_H

#include "agent/thread.h"

#include <linux/filter.h>

/* glibc keeps this signal for its own use in setuid, and passes over those that a timer sends. It
 * lets no program catch, block or wait for it, so the program keeps all signals that it can have.
 */
enum { SAMPLER_SIGNAL = 33 };

typedef struct sampled_thread sampled_thread;

/* Whether this process is being sampled. The first call starts that, for the calling thread. */
bool sampler_is_on(void);

/* Before the program installs a seccomp filter, or with NULL the strict mode: stops the sampling of
 * this process, unless the filter allows all that the agent does. */
void sampler_expect_filter(const struct sock_fprog *filter);

/* Takes our signal back from glibc, which claims it when the first thread is created. */
void sampler_claim_signal(void);

/* In the creator: makes what a new thread needs. NULL if memory is short. */
sampled_thread *sampler_prepare_thread(const pthread_attr_t *attr, void *(*start)(void *),
                                       void *argument);

/* If the thread could not be created. */
void sampler_discard_thread(sampled_thread *thread);

/* The start routine for a prepared thread. */
void *sampler_run_thread(void *prepared);

/* Tells rcollect of the code that is mapped, before some of it goes away. */
void sampler_list_maps(void);

/* Does what sigaltstack would do without our own alternate stack. */
int sampler_swap_altstack(const stack_t *wanted, stack_t *old);

#endif
