/* confined MODE: limits itself in a way that leaves no room for a sampler, and uses CPU time.
 * It aborts or is killed if anything is amiss. */
#include <assert.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define LOAD_CALL BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define ON_CALL(name, action)                                                                      \
    BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##name, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_##action)
#define FILTER(rules) (&(struct sock_fprog){sizeof(rules) / sizeof *(rules), rules})

static atomic_bool has_started;
static pthread_barrier_t barrier;

/* It reads no clock, as that is a system call. A sanitizer puts red zones around the array. */
static inline __attribute__((always_inline)) void compute(long rounds)
{
    volatile long cells[4] = {1};
    for (long i = 0; i < rounds; i++) {
        unsigned long value = (unsigned long)cells[i % 4];
        for (int step = 0; step < 1000; step++)
            value = value * value + 3;
        cells[i % 4] = (long)value;
    }
}

static __attribute__((noinline)) void before(void)
{
    compute(100000);
}

static __attribute__((noinline)) void *work(void *unused)
{
    compute(200000);
    return unused;
}

static void *keep_busy(void *unused)
{
    for (has_started = true; has_started;)
        continue;
    return unused;
}

static void *wait_for_all(void *unused)
{
    pthread_barrier_wait(&barrier);
    return unused;
}

static void tick(int number)
{
    (void)number;
}

static void start_own_timer(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF};
    event._sigev_un._tid = gettid();
    timer_t timer;
    signal(SIGPROF, tick);
    assert(timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){{0, 1000000}, {0, 1000000}}, NULL);
}

static void allow_only_exit(bool in_all_threads)
{
    struct sock_filter rules[] = {LOAD_CALL, ON_CALL(exit_group, ALLOW),
                                  BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS)};
    pthread_t thread;
    if (in_all_threads) {
        assert(pthread_create(&thread, NULL, keep_busy, NULL) == 0);
        while (!has_started)
            continue;
    }
    before();
    assert(in_all_threads ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC,
                                    FILTER(rules)) == 0
                          : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, FILTER(rules)) == 0);
}

static void exec_without_timers(const char *program)
{
    struct sock_filter rules[] = {LOAD_CALL, ON_CALL(timer_create, KILL_PROCESS),
                                  BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    assert(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, FILTER(rules)) == 0);
    assert(execl(program, program, "free", NULL) == 0);
}

/* The stacks take four fifths of the limit. */
static void start_threads_under_limit(void)
{
    enum { THREADS = 50, STACK_BYTES = 4 << 20, LIMIT_BYTES = 256 << 20 };
    assert(setrlimit(RLIMIT_AS, &(struct rlimit){LIMIT_BYTES, LIMIT_BYTES}) == 0);
    pthread_attr_t attr;
    pthread_attr_init(&attr);
    pthread_attr_setstacksize(&attr, STACK_BYTES);
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    pthread_t thread;
    for (int i = 0; i < THREADS; i++)
        assert(pthread_create(&thread, &attr, wait_for_all, NULL) == 0);
    wait_for_all(NULL);
}

int main(int argc, char **argv)
{
    assert(argc == 2 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    const char *mode = argv[1];
    pthread_t thread;
    if (strcmp(mode, "prctl") == 0 || strcmp(mode, "all-threads") == 0) {
        allow_only_exit(*mode == 'a');
    } else if (strcmp(mode, "strict") == 0) {
        before();
        assert(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
        syscall(SYS_exit, work(NULL));
    } else if (strcmp(mode, "exec") == 0) {
        exec_without_timers(argv[0]);
    } else if (strcmp(mode, "limit") == 0) {
        start_threads_under_limit();
    } else if (strcmp(mode, "profiled") == 0) {
        start_own_timer();
    } else {
        assert(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
    }
    return work(NULL) != NULL;
}
