/* touchy MODE: does what a sampler within the process could disturb, while it uses CPU time.
 * It aborts if anything is amiss. */
#include "spin.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

static volatile sig_atomic_t own_ticks;
static char own_altstack[8192];
static char **arguments;

static __attribute__((noinline)) void work(void)
{
    errno = EDOM;
    SPIN(100 * MS);
    assert(errno == EDOM);
}

static void tick(int number)
{
    own_ticks = own_ticks + (number == SIGPROF);
}

static void run_signals(void)
{
    for (int number = 1; number <= SIGRTMAX; number++)
        signal(number, SIG_DFL);
    signal(SIGPROF, tick);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 10000}, NULL);
    work();
    assert(own_ticks == 1);
}

static void run_masks(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    work();
    assert(sigtimedwait(&all, NULL, &(struct timespec){0}) < 0 && errno == EAGAIN);
}

static void run_sleeps(void)
{
    for (int64_t end = cpu_ns() + 30 * MS; cpu_ns() < end;)
        assert(poll(NULL, 0, 0) == 0 && nanosleep(&(struct timespec){.tv_nsec = 1}, NULL) == 0);
    work();
}

static void on_altstack(int number)
{
    assert((uintptr_t)&number - (uintptr_t)own_altstack < sizeof own_altstack);
    work();
}

static void run_altstack(void)
{
    stack_t old;
    assert(sigaltstack(&(stack_t){.ss_sp = own_altstack, .ss_size = sizeof own_altstack}, &old) ==
           0);
    assert(old.ss_flags == SS_DISABLE);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_altstack, .sa_flags = SA_ONSTACK},
              NULL);
    work();
    raise(SIGUSR1);
}

/* A stack of 1 KB, too small for a signal's frame, between pages that must not be touched. */
static void run_coroutine(void)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + page, page, PROT_READ | PROT_WRITE);
    static ucontext_t caller;
    static ucontext_t routine;
    getcontext(&routine);
    routine.uc_stack = (stack_t){.ss_sp = pages + page, .ss_size = 1024};
    routine.uc_link = &caller;
    makecontext(&routine, work, 0);
    swapcontext(&caller, &routine);
}

static int in_thread(void *unused)
{
    (void)unused;
    work();
    return -7;
}

/* setuid tells the other threads by the signal that the sampler shares with glibc. */
static void run_threads(void)
{
    for (int fd = 0; fd < 1024; fd++)
        close(fd);
    thrd_t thread;
    int result;
    assert(thrd_create(&thread, in_thread, NULL) == thrd_success);
    assert(setuid(getuid()) == 0);
    assert(thrd_join(thread, &result) == thrd_success && result == -7);
}

static jmp_buf before_trap;

static void leave_trap(int number)
{
    _longjmp(before_trap, number);
}

static int change_user(void *unused)
{
    (void)unused;
    return setuid(getuid());
}

/* Language runtimes catch their faults so. The alarm ends a setuid that never returns. */
static void run_traps(void)
{
    static char altstack[1 << 16];
    sigaltstack(&(stack_t){.ss_sp = altstack, .ss_size = sizeof altstack}, NULL);
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_handler = leave_trap, .sa_flags = SA_ONSTACK | SA_NODEFER},
              NULL);
    if (!_setjmp(before_trap))
        raise(SIGUSR1);
    work();
    thrd_t thread;
    int result;
    alarm(60);
    assert(thrd_create(&thread, change_user, NULL) == thrd_success);
    assert(thrd_join(thread, &result) == thrd_success && result == 0);
}

static void run_spawn(void)
{
    pid_t pid;
    int status;
    assert(posix_spawn(&pid, arguments[0], NULL, NULL, (char *[]){"touchy", "masks", NULL},
                       environ) == 0);
    assert(waitpid(pid, &status, 0) == pid && status == 0);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"signals", run_signals},   {"masks", run_masks},         {"sleeps", run_sleeps},
                 {"altstack", run_altstack}, {"coroutine", run_coroutine}, {"threads", run_threads},
                 {"traps", run_traps},       {"spawn", run_spawn}};
    arguments = argv;
    for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run();
            return 0;
        }
    }
    return 2;
}
