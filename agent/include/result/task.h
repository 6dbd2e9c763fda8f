/* Marks tasks in a program, for rcollect to count and time. Copy this file or include it: there is
 * nothing to link. Unless rcollect started the program, a call costs a load and a branch.
 *
 *     res_task_begin("parser", "read header");
 *     ...
 *     res_task_end();
 *
 * The first call in each source file loads rcollect's agent, and the first on each thread maps
 * memory for it, so neither may be made in a signal handler. Later calls may. No call changes
 * errno.
 *
 * C99 or C++, with GCC or Clang. Define RES_NO_TASKS to compile the calls away. */
#ifndef RESULT_TASK_H
#define RESULT_TASK_H

#include <stddef.h>

/* What the agent exports under the name RES_TASK_HOOKS. A change of layout takes a new name. */
typedef struct res_task_hooks {
    void (*begin)(const char *domain, const char *name);
    void (*end)(void);
    void (*pause)(void);
    void (*resume)(void);
} res_task_hooks;

#define RES_TASK_HOOKS "res_task_hooks_v1"
#define RES_TASK_AGENT_VARIABLE "RESULT_AGENT"

#if defined(RES_NO_TASKS) || !defined(__linux__)

static inline const res_task_hooks *res_task_find_hooks(void)
{
    return NULL;
}

#else

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/auxv.h>

/* Weak, so that the program links without them: when static, or without -ldl before glibc 2.34. */
static void *res_task_dlopen(const char *, int) __attribute__((weakref("dlopen")));
static void *res_task_dlsym(void *, const char *) __attribute__((weakref("dlsym")));

static __attribute__((noinline, cold, unused)) const res_task_hooks *res_task_load_hooks(void)
{
    int old_errno = errno;
    /* A set-user-ID program must not load what its caller names. */
    const char *path = getauxval(AT_SECURE) ? NULL : getenv(RES_TASK_AGENT_VARIABLE);
    void *agent =
        path && res_task_dlopen && res_task_dlsym ? res_task_dlopen(path, RTLD_NOW) : NULL;
    void *hooks = agent ? res_task_dlsym(agent, RES_TASK_HOOKS) : NULL;
    errno = old_errno;
#ifdef __cplusplus
    return static_cast<const res_task_hooks *>(hooks);
#else
    return hooks;
#endif
}

static inline const res_task_hooks *res_task_find_hooks(void)
{
    static const res_task_hooks unsought = {NULL, NULL, NULL, NULL};
    static const res_task_hooks *known = &unsought;
    const res_task_hooks *hooks = __atomic_load_n(&known, __ATOMIC_ACQUIRE);
    if (__builtin_expect(!hooks, 1))
        return NULL;
    if (hooks == &unsought) {
        hooks = res_task_load_hooks();
        __atomic_store_n(&known, hooks, __ATOMIC_RELEASE);
    }
    return hooks;
}

#endif

/* Begins a task on this thread, inside any that are open. The texts are read during the call only,
 * and equal texts name the same task. */
static inline void res_task_begin(const char *domain, const char *name)
{
    const res_task_hooks *hooks = res_task_find_hooks();
    if (hooks)
        hooks->begin(domain, name);
}

/* Ends this thread's innermost task. */
static inline void res_task_end(void)
{
    const res_task_hooks *hooks = res_task_find_hooks();
    if (hooks)
        hooks->end();
}

/* Pauses the recording of samples and tasks, for all threads and processes. Pauses do not nest. */
static inline void res_task_pause(void)
{
    const res_task_hooks *hooks = res_task_find_hooks();
    if (hooks)
        hooks->pause();
}

/* Ends a pause, also that of `rcollect --start-paused`. */
static inline void res_task_resume(void)
{
    const res_task_hooks *hooks = res_task_find_hooks();
    if (hooks)
        hooks->resume();
}

#ifdef __cplusplus
/* A task that lasts until the end of the scope: res_task_scope task("parser", "read header"); */
class res_task_scope
{
  public:
    res_task_scope(const char *domain, const char *name)
    {
        res_task_begin(domain, name);
    }
    ~res_task_scope()
    {
        res_task_end();
    }

  private:
    res_task_scope(const res_task_scope &);
    res_task_scope &operator=(const res_task_scope &);
};
#endif

#endif
