/* Two threads that work under libc or, given an argument, in the vDSO and in a signal handler. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#define FRAME __attribute__((noinline))

enum { WORK_NS = 150000000 };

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
    for (int i = 0; i < 10000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME static void handle(int number)
{
    spin(500000);
    sink += (unsigned)number;
}

FRAME static void *work(void *argument)
{
    /* Each thread goes by its own clock, so that neither can leave the other without work. */
    for (struct timespec used = {0}; !used.tv_sec && used.tv_nsec < WORK_NS;
         clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used)) {
        if (argument) {
            watch_clock();
            raise(SIGUSR1);
        }
        for (int i = 0; !argument && i < 2000; i++)
            sort();
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    char *argument = argc > 1 ? argv[1] : NULL;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL);
    pthread_create(&thread, NULL, work, argument);
    work(argument);
    return pthread_join(thread, NULL);
}
