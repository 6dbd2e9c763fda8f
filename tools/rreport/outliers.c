#include "rreport/outliers.h"

#include "support/event_choice.h"

#include <math.h>

/* An outlier has a modified z-score (Iglewicz and Hoaglin) above 3.5. Since a few steady runs have
 * hardly any spread, it must also be a tenth off the median. */
#define OUTLIER_SCORE 3.5
#define DEVIATIONS_PER_SIGMA 0.6745
#define OUTLIER_SHARE 0.1

typedef struct run_mean {
    uint32_t run;
    double mean;
} run_mean;

void outliers_deinit(outliers *found)
{
    res_vec_deinit(&found->runs);
}

static int by_value(const void *a, const void *b)
{
    return RES_COMPARE(*(const double *)a, *(const double *)b);
}

static double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, by_value);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static res_status judge(const run_mean *runs, size_t count, outliers *found, res_error *err)
{
    RES_AUTO_FREE double *values = NULL;
    RES_TRY(res_allocate(&values, count, err));
    for (size_t i = 0; i < count; i++)
        values[i] = runs[i].mean;
    double median = median_of(values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - median);
    double limit = fmax(OUTLIER_SCORE * median_of(values, count) / DEVIATIONS_PER_SIGMA,
                        OUTLIER_SHARE * fabs(median));
    for (size_t i = 0; i < count; i++) {
        double excess = runs[i].mean - median;
        outlier one = {runs[i].run, 100 * excess / fabs(median)};
        if (fabs(excess) > limit)
            RES_TRY(res_vec_push(&found->runs, one, err));
    }
    return RES_OK;
}

res_status outliers_find(const report *r, uint32_t event, const res_row *whole, outliers *found,
                         res_error *err)
{
    RES_AUTO_VEC RES_VEC(run_mean) runs = {0};
    size_t next = 0;
    for (res_run_sources at = {0}; res_next_run_sources(r->catalog, event, &at);) {
        run_mean one = {at.items->run};
        for (; next < whole->cell_count && whole->cells[next].run <= one.run; next++)
            one.mean += (double)whole->cells[next].self / (double)at.run_count;
        if (!(res_run_get_outcome(res_result_run(r->result, one.run))->flags & RES_RUN_PARTIAL))
            RES_TRY(res_vec_push(&runs, one, err));
    }
    found->judged = runs.count;
    return runs.count < OUTLIERS_FEWEST_RUNS ? RES_OK : judge(runs.items, runs.count, found, err);
}
