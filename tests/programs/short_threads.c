/* Computes for 100 ms, and then in 200 threads that each last the microseconds of its argument. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

static void *compute(void *limit_us)
{
    struct timespec used = {0};
    while (used.tv_sec * 1000000 + used.tv_nsec / 1000 < *(const long *)limit_us) {
        for (volatile int i = 0; i < 5000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    long main_us = 100000;
    long thread_us = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    compute(&main_us);
    for (int i = 0; i < 200; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, compute, &thread_us) || pthread_join(thread, NULL))
            return 1;
    }
    return 0;
}
