/* Prints each sum of a result's main event: its run, its thread, its value and its function. */
#include <result/result.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    res_result *result = NULL;
    res_catalog *catalog = NULL;
    res_sum_iterator *sums = NULL;
    res_error err = {.message = "usage: list_sums FILE.res"};
    bool failed = argc != 2 || res_result_open(argv[1], NULL, &result, &err) ||
                  res_catalog_create(result, NULL, &catalog, &err);
    uint32_t index = failed ? 0 : res_catalog_find_event(catalog, NULL);
    failed = failed || res_sum_iterator_create(catalog, index, &sums, &err);
    if (failed || (res_result_flags(result) & RES_RESULT_PARTIAL))
        fprintf(stderr, "%s\n", failed ? err.message : "the profile is damaged or unfinished");

    const res_sum *sum;
    uint32_t run;
    while (!failed && (sum = res_sum_iterator_next(sums, &run))) {
        const res_event *event = res_catalog_event(catalog, index);
        size_t count;
        const res_thread *threads = res_run_threads(res_result_run(result, run), &count);
        uint32_t leaf = res_result_stacks(result)[sum->stack].location;
        uint32_t symbol = sum->stack ? res_catalog_frames(catalog, leaf, &count)->function
                                     : res_catalog_unknown_symbol(catalog);
        char value[RES_DECIMAL_SIZE];
        printf("%u\t%s\t%s %s\t%s\n", run, threads[sum->thread].name,
               res_decimal_format(sum->value, event->scale, 1, value), event->unit,
               res_catalog_symbol(catalog, symbol)->name);
    }
    res_sum_iterator_destroy(sums);
    res_catalog_destroy(catalog);
    res_result_close(result);
    return failed;
}
