/* spin SECONDS: keeps every CPU busy. Prints its rounds of work a second, the share of the time
 * that they would have taken undisturbed, and its CPU time.
 *
 * A virtual CPU's speed drifts by more than a recorder costs, and the share does not drift with it:
 * a round is so short that most are not interrupted, so the median of a stretch is the undisturbed
 * time at that moment's speed. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum { MAX_THREADS = 64, DEPTH = 24, STRETCH_ROUNDS = 51, NS_PER_SECOND = 1000000000 };

static int64_t end_ns;
static atomic_long rounds;
static atomic_long undisturbed_ns;
static atomic_long elapsed_ns;
static _Thread_local volatile uint64_t state = 1;

static int64_t now_ns(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

/* Works under as many frames as an ordinary program would have. */
static NOINLINE void descend(int depth)
{
    if (depth > 0)
        descend(depth - 1);
    for (int i = 0; i < (depth ? 1 : 20000); i++)
        state = state * state + (state >> 7) + 1;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void *work(void *start_ns)
{
    int64_t last_ns = now_ns(CLOCK_MONOTONIC);
    while (last_ns < end_ns) {
        int64_t times[STRETCH_ROUNDS];
        for (int i = 0; i < STRETCH_ROUNDS; i++) {
            descend(DEPTH);
            times[i] = now_ns(CLOCK_MONOTONIC) - last_ns;
            last_ns += times[i];
        }
        qsort(times, STRETCH_ROUNDS, sizeof *times, compare_times);
        rounds += STRETCH_ROUNDS;
        undisturbed_ns += STRETCH_ROUNDS * times[STRETCH_ROUNDS / 2];
    }
    elapsed_ns += last_ns - *(int64_t *)start_ns;
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    pthread_t threads[MAX_THREADS];
    long count = 0;
    int64_t start_ns = now_ns(CLOCK_MONOTONIC);
    end_ns = start_ns + (int64_t)(strtod(argv[1], NULL) * NS_PER_SECOND);
    while (count < cpus && count < MAX_THREADS &&
           !pthread_create(&threads[count], NULL, work, &start_ns))
        count++;
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%f %f %f\n", (double)(rounds * count) * NS_PER_SECOND / (double)elapsed_ns,
           (double)undisturbed_ns / (double)elapsed_ns,
           (double)now_ns(CLOCK_PROCESS_CPUTIME_ID) / NS_PER_SECOND);
    return 0;
}
