/* The functions of libc that the sampler stands in front of. They take effect only when the agent
 * is preloaded. dlopen is not among them, as it searches by who calls it. */
#include "agent/sampler.h"

#include <dlfcn.h>
#include <errno.h>
#include <threads.h>

/* Defines `next` as the function that this one hides. */
#define FIND_NEXT(name)                                                                            \
    static void *_Atomic found;                                                                    \
    if (!found)                                                                                    \
        found = dlsym(RTLD_NEXT, #name);                                                           \
    __typeof__(name) *next = (__typeof__(name) *)found

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */

AGENT_EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attr, void *(*start)(void *),
                                void *argument)
{
    FIND_NEXT(pthread_create);
    if (!sampler_is_on())
        return next(id, attr, start, argument);
    sampled_thread *thread = sampler_prepare_thread(attr, start, argument);
    int failure =
        thread ? next(id, attr, sampler_run_thread, thread) : next(id, attr, start, argument);
    if (failure && thread)
        sampler_discard_thread(thread);
    sampler_claim_signal();
    return failure;
}

/* An int and a pointer come back in the same register, so one start routine serves both kinds. */
AGENT_EXPORT int thrd_create(thrd_t *id, thrd_start_t start, void *argument)
{
    FIND_NEXT(thrd_create);
    if (!sampler_is_on())
        return next(id, start, argument);
    int failure = pthread_create(id, NULL, (void *(*)(void *))(void (*)(void))start, argument);
    return !failure ? thrd_success : failure == ENOMEM ? thrd_nomem : thrd_error;
}

AGENT_EXPORT int dlclose(void *library)
{
    FIND_NEXT(dlclose);
    sampler_list_maps();
    return next(library);
}

AGENT_EXPORT int sigaltstack(const stack_t *wanted, stack_t *old)
{
    return sampler_swap_altstack(wanted, old);
}

/* An alternate stack may have room for one signal only, so ours waits for a handler that runs
 * there. But a handler with SA_NODEFER expects to be interrupted, and may leave by a longjmp that
 * restores no mask: our signal would stay blocked, and setuid would wait for that thread for ever.
 */
AGENT_EXPORT int sigaction(int number, const struct sigaction *wanted, struct sigaction *old)
{
    enum { WORD_BITS = 8 * sizeof(long), WORD = (SAMPLER_SIGNAL - 1) / WORD_BITS };
    const unsigned long ours = 1UL << (SAMPLER_SIGNAL - 1) % WORD_BITS; /* sigaddset refuses it */
    FIND_NEXT(sigaction);
    struct sigaction guarded;
    if (wanted && (wanted->sa_flags & (SA_ONSTACK | SA_NODEFER)) == SA_ONSTACK) {
        guarded = *wanted;
        guarded.sa_mask.__val[WORD] |= ours;
        wanted = &guarded;
    }
    int result = next(number, wanted, old);
    if (result == 0 && old)
        old->sa_mask.__val[WORD] &= ~ours;
    return result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* sigaction may first be called in a signal handler, where dlsym must not be. */
static __attribute__((constructor)) void find_sigaction(void)
{
    sigaction(SIGINT, NULL, NULL);
}
