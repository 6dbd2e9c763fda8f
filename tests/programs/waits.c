/* waits ROUNDS MICROSECONDS: in each round it computes for that long, and then sleeps, reads a pipe
 * and waits for a lock, for 2, 3 and 4 times as long. It prints the nanoseconds that each of these
 * took by its own clock. A signal or an interrupted call ends it with a failure.
 *
 * waits idle THREADS: so many threads sleep until the standard input ends. */
#include <alloca.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))
#define MUST(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

static int64_t unit_ns;
static int ends[2];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t round_begun;
static sem_t lock_held;
static volatile int calls;

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static struct timespec units(int count)
{
    return (struct timespec){count * unit_ns / 1000000000, count * unit_ns % 1000000000};
}

static KEPT void compute(void)
{
    for (int64_t end_ns = now_ns() + unit_ns; now_ns() < end_ns;) {
        for (int i = 0; i < 2000; i++)
            calls++;
    }
}

/* Its frame has a size that only the running program knows. */
static KEPT void take_nap(void)
{
    struct timespec *span = alloca(sizeof *span + (size_t)(unit_ns % 7 + 200));
    *span = units(2);
    MUST(nanosleep(span, NULL) == 0);
}

/* Its buffer is never written, so it holds the frames of earlier calls. */
static KEPT void read_pipe(void)
{
    char buffer[2048];
    MUST(sem_post(&round_begun) == 0 && read(ends[0], buffer, 1) == 1);
}

static KEPT void take_lock(void)
{
    MUST(pthread_mutex_lock(&lock) == 0 && pthread_mutex_unlock(&lock) == 0);
    MUST(sem_post(&lock_held) == 0);
}

static KEPT void leave_stale_frames(int depth)
{
    if (depth)
        leave_stale_frames(depth - 1);
    calls++;
}

static KEPT void *partner(void *unused)
{
    for (;;) {
        const struct timespec before_writing = units(3);
        const struct timespec before_unlocking = units(4);
        MUST(sem_wait(&round_begun) == 0 && pthread_mutex_lock(&lock) == 0);
        MUST(nanosleep(&before_writing, NULL) == 0 && write(ends[1], "", 1) == 1);
        MUST(nanosleep(&before_unlocking, NULL) == 0 && pthread_mutex_unlock(&lock) == 0);
        MUST(sem_wait(&lock_held) == 0);
    }
    return unused;
}

static KEPT void *only_idle(void *unused)
{
    MUST(pause() == 0);
    return unused;
}

static KEPT void run_rounds(long rounds)
{
    int64_t spent_ns[4] = {0};
    void (*volatile through_pointer)(void) = read_pipe;
    for (long round = 0; round < rounds; round++) {
        int64_t times_ns[5] = {now_ns()};
        compute();
        times_ns[1] = now_ns();
        take_nap();
        times_ns[2] = now_ns();
        leave_stale_frames(40);
        through_pointer();
        times_ns[3] = now_ns();
        take_lock();
        times_ns[4] = now_ns();
        for (int i = 0; i < 4; i++)
            spent_ns[i] += times_ns[i + 1] - times_ns[i];
    }
    printf("compute %ld\ntake_nap %ld\nread_pipe %ld\ntake_lock %ld\n", spent_ns[0], spent_ns[1],
           spent_ns[2], spent_ns[3]);
}

/* Starting threads invites preemption, which on a busy machine lasts as long as a round. Samples
 * here, and a pause, keep that time away from the first round. */
static KEPT void settle_down(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 100; clock() < end;) {
        for (int i = 0; i < 100000; i++)
            calls++;
    }
    usleep(20000);
}

static void start_thread(void *(*function)(void *), const char *name)
{
    pthread_t thread;
    MUST(pthread_create(&thread, NULL, function, NULL) == 0);
    pthread_setname_np(thread, name);
}

static void fail_at_signal(int number)
{
    _exit(number);
}

int main(int argc, char **argv)
{
    MUST(argc == 3);
    for (int number = 1; number < NSIG; number++)
        signal(number, fail_at_signal);
    if (strcmp(argv[1], "idle") == 0) {
        for (long i = strtol(argv[2], NULL, 10); i > 0; i--)
            start_thread(only_idle, "idler");
        MUST(puts("ready") > 0 && fflush(stdout) == 0);
        while (getchar() != EOF) {
        }
        return 0;
    }
    unit_ns = 1000 * strtol(argv[2], NULL, 10);
    MUST(pipe(ends) == 0 && sem_init(&round_begun, 0, 0) == 0 && sem_init(&lock_held, 0, 0) == 0);
    start_thread(partner, "partner");
    start_thread(only_idle, "idler");
    settle_down();
    run_rounds(strtol(argv[1], NULL, 10));
    return 0;
}
