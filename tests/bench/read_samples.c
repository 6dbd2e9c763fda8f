/* read_samples FILE PASSES: reads the file's time line that many times, and prints the number of
 * samples, the sum of their values and the seconds that it took. */
#include <result/result.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static res_status read_pass(const res_result *result, uint64_t *count, int64_t *sum, res_error *err)
{
    res_timeline *timeline = NULL;
    const res_block *block;
    res_status status = res_timeline_open(result, 0, &timeline, err);
    while (status == RES_OK && (status = res_timeline_next(timeline, &block, err)) == RES_OK &&
           block) {
        *count += block->sample_count;
        for (size_t i = 0; i < block->sample_count; i++)
            *sum += block->samples[i].value;
    }
    res_timeline_close(timeline);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    res_result *result = NULL;
    res_error err;
    uint64_t count = 0;
    int64_t sum = 0;
    double start = now();
    res_status status = res_result_open(argv[1], NULL, &result, &err);
    for (long passes = strtol(argv[2], NULL, 10); status == RES_OK && passes > 0; passes--)
        status = read_pass(result, &count, &sum, &err);
    res_result_close(result);
    if (status != RES_OK) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    printf("%" PRIu64 " %" PRId64 " %f\n", count, sum, now() - start);
    return 0;
}
