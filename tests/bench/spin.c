/* spin SECONDS: keeps every CPU busy, and prints its rounds of work a second and its CPU time. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum { MAX_THREADS = 64, DEPTH = 24 };

static double end_time;
static atomic_ulong rounds;
static _Thread_local volatile uint64_t state = 1;

static double seconds_of(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Works under as many frames as an ordinary program would have. */
static NOINLINE void descend(int depth)
{
    if (depth > 0)
        descend(depth - 1);
    for (int i = 0; i < (depth ? 1 : 20000); i++)
        state = state * state + (state >> 7) + 1;
}

static void *work(void *unused)
{
    unsigned long done = 0;
    for (; seconds_of(CLOCK_MONOTONIC) < end_time; done++)
        descend(DEPTH);
    rounds += done;
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    double seconds = strtod(argv[1], NULL);
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    pthread_t threads[MAX_THREADS];
    long count = 0;
    end_time = seconds_of(CLOCK_MONOTONIC) + seconds;
    while (count < cpus && count < MAX_THREADS &&
           !pthread_create(&threads[count], NULL, work, NULL))
        count++;
    while (count)
        pthread_join(threads[--count], NULL);
    printf("%f %f\n", (double)rounds / seconds, seconds_of(CLOCK_PROCESS_CPUTIME_ID));
    return 0;
}
