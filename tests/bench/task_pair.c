/* Prints the nanoseconds that beginning and ending a task take: the best of several batches. Run it
 * under rcollect for the cost of recording, and alone for that of the dormant marks. */
#include <result/task.h>
#include <stdio.h>
#include <time.h>

enum { BATCHES = 10, PAIRS = 500000 };

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

int main(void)
{
    double best_ns = 0;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start_ns = cpu_ns();
        for (int i = 0; i < PAIRS; i++) {
            res_task_begin("benchmark", "an empty task");
            res_task_end();
        }
        double taken_ns = cpu_ns() - start_ns;
        best_ns = batch == 0 || taken_ns < best_ns ? taken_ns : best_ns;
    }
    printf("%.1f\n", best_ns / PAIRS);
    return 0;
}
