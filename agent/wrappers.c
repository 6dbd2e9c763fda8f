/* The functions of libc that the sampler stands in front of. They take effect only when the agent
 * is preloaded. dlopen is not among them, as it searches by who calls it. */
#include "agent/sampler.h"

#include "agent/system_call.h"

#include <dlfcn.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <threads.h>
#include <unistd.h>

/* Defines `next` as the function that this one hides. */
#define FIND_NEXT(name)                                                                            \
    static void *_Atomic found;                                                                    \
    if (!found)                                                                                    \
        found = dlsym(RTLD_NEXT, #name);                                                           \
    __typeof__(name) *next = (__typeof__(name) *)found

/* These may first be called in a signal handler or within malloc, where dlsym must not be. */
static __typeof__(sigaction) *next_sigaction;
static __typeof__(syscall) *next_syscall;
static __typeof__(prctl) *next_prctl;

static __attribute__((constructor)) void find_next_functions(void)
{
    next_sigaction = (__typeof__(sigaction) *)dlsym(RTLD_NEXT, "sigaction");
    next_syscall = (__typeof__(syscall) *)dlsym(RTLD_NEXT, "syscall");
    next_prctl = (__typeof__(prctl) *)dlsym(RTLD_NEXT, "prctl");
}

/* libseccomp probes the kernel with calls that must fail: no filter, or strict mode with flags. */
static void watch_for_filter(long number, const long arguments[6])
{
    bool is_prctl = number == SYS_prctl && (int)arguments[0] == PR_SET_SECCOMP;
    if (!is_prctl && number != SYS_seccomp)
        return;
    int mode = (int)arguments[is_prctl];
    const struct sock_fprog *filter = (void *)arguments[2]; /* NOLINT(performance-no-int-to-ptr) */
    if (mode == (is_prctl ? SECCOMP_MODE_FILTER : SECCOMP_SET_MODE_FILTER) && filter)
        sampler_expect_filter(filter);
    else if (is_prctl ? mode == SECCOMP_MODE_STRICT
                      : mode == SECCOMP_SET_MODE_STRICT && !(int)arguments[1])
        sampler_expect_filter(NULL);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */

AGENT_EXPORT int pthread_create(pthread_t *id, const pthread_attr_t *attr, void *(*start)(void *),
                                void *argument)
{
    FIND_NEXT(pthread_create);
    if (!sampler_is_on() || !agent_enter())
        return next(id, attr, start, argument);
    sampled_thread *thread = sampler_prepare_thread(attr, start, argument);
    int failure =
        thread ? next(id, attr, sampler_run_thread, thread) : next(id, attr, start, argument);
    if (failure && thread)
        sampler_discard_thread(thread);
    sampler_claim_signal();
    agent_leave();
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
    if (!next_sigaction)
        find_next_functions();
    struct sigaction guarded;
    if (wanted && (wanted->sa_flags & (SA_ONSTACK | SA_NODEFER)) == SA_ONSTACK) {
        guarded = *wanted;
        guarded.sa_mask.__val[WORD] |= ours;
        wanted = &guarded;
    }
    int result = next_sigaction(number, wanted, old);
    if (result == 0 && old)
        old->sa_mask.__val[WORD] &= ~ours;
    return result;
}

/* Like libc's, these two pass on the most arguments that any call has. */
AGENT_EXPORT long syscall(long number, ...)
{
    long a[6];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < 6; i++)
        a[i] = va_arg(list, long);
    va_end(list);
    watch_for_filter(number, a);
    return next_syscall ? next_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5])
                        : with_errno(system_call(number, a));
}

AGENT_EXPORT int prctl(int option, ...)
{
    long a[6] = {option};
    va_list list;
    va_start(list, option);
    for (size_t i = 1; i < 5; i++)
        a[i] = va_arg(list, long);
    va_end(list);
    watch_for_filter(SYS_prctl, a);
    return next_prctl ? next_prctl(option, a[1], a[2], a[3], a[4])
                      : (int)with_errno(system_call(SYS_prctl, a));
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
