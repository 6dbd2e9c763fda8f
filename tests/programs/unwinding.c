/* Spends its time where unwinding is hard: under libc, in the vDSO and in a signal handler. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#define FRAME __attribute__((noinline))

static volatile unsigned sink;

FRAME static void spin(unsigned turns)
{
    for (unsigned i = 0; i < turns; i++)
        sink += i;
}

FRAME static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

FRAME static void sort(void)
{
    int numbers[200];
    for (int i = 0; i < 200; i++)
        numbers[i] = i * 7919 % 211;
    qsort(numbers, 200, sizeof *numbers, compare);
    sink += (unsigned)numbers[0];
}

FRAME static void watch_clock(void)
{
    struct timespec now;
    for (int i = 0; i < 200; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME static void handle(int number)
{
    spin(20000);
    sink += (unsigned)number;
}

FRAME static void *work(void *unused)
{
    while (clock() < CLOCKS_PER_SEC / 4) {
        sort();
        watch_clock();
        raise(SIGUSR1);
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL);
    pthread_create(&thread, NULL, work, NULL);
    work(NULL);
    return pthread_join(thread, NULL);
}
