/* Elapsed time by the number of CPUs busy, over all runs in use. */
#include "aggregate/cpu_load.h"
#include "catalog/catalog.h"

#include "support/run_properties.h"

#include <result/utilization.h>

enum { POOR_PERCENT = 50, OK_PERCENT = 85 };

typedef struct owned_histogram {
    res_cpu_histogram shown; /* first, so that its address is ours */
    RES_VEC(uint64_t) busy_ns;
} owned_histogram;

res_usage res_usage_of(uint64_t busy_cpus, uint32_t cpu_count)
{
    if (busy_cpus == 0)
        return RES_USAGE_IDLE;
    if (busy_cpus <= (uint64_t)cpu_count * POOR_PERCENT / 100)
        return RES_USAGE_POOR;
    return busy_cpus <= (uint64_t)cpu_count * OK_PERCENT / 100 ? RES_USAGE_OK : RES_USAGE_IDEAL;
}

const char *res_usage_name(uint32_t usage)
{
    static const char *const names[RES_USAGE_COUNT] = {"idle", "poor", "ok", "ideal"};
    return usage < RES_USAGE_COUNT ? names[usage] : "";
}

void res_cpu_histogram_destroy(res_cpu_histogram *histogram)
{
    if (!histogram)
        return;
    res_vec_deinit(&((owned_histogram *)histogram)->busy_ns);
    free(histogram);
}

RES_DEFINE_SCOPED(res_cpu_histogram, res_cpu_histogram_destroy)

static res_status add_time(owned_histogram *h, size_t busy, uint64_t time_ns, uint32_t cpu_count,
                           res_error *err)
{
    uint64_t cpu_ns = time_ns;
    if (time_ns == 0)
        return RES_OK;
    RES_TRY(res_multiply_checked(&cpu_ns, busy, err));
    RES_TRY(res_add_checked(&h->shown.cpu_ns, cpu_ns, err));
    RES_TRY(res_add_checked(&h->shown.elapsed_ns, time_ns, err));
    /* As with all values, so that res_decimal_format can take them. */
    if (h->shown.elapsed_ns > INT64_MAX)
        return res_fail(err, RES_E_OVERFLOW, "a sum does not fit in 64 bits");
    RES_TRY(res_vec_extend(&h->busy_ns, busy + 1, err));
    h->busy_ns.items[busy] += time_ns;
    if (cpu_count)
        h->shown.usage_ns[res_usage_of(busy, cpu_count)] += time_ns;
    return RES_OK;
}

/* A window with 1.25 CPUs busy counts as three quarters of 1 and a quarter of 2, which keeps the
 * integral. */
static res_status add_estimate(owned_histogram *h, const res_cpu_load *load, const res_run *run,
                               res_error *err)
{
    uint32_t cpu_count = res_run_get_info(run)->cpu_count;
    uint64_t window_ns = load->window_ns;
    uint64_t active_ns = 0;
    for (size_t i = 0; i < load->windows.count; i++) {
        size_t busy = load->windows.items[i].cpu_ns / window_ns;
        uint64_t above_ns = load->windows.items[i].cpu_ns % window_ns;
        if (busy)
            RES_TRY(add_time(h, busy, window_ns - above_ns, cpu_count, err));
        RES_TRY(add_time(h, busy + 1, above_ns, cpu_count, err));
        active_ns += busy ? window_ns : above_ns;
    }
    uint64_t elapsed_ns = res_run_get_outcome(run)->elapsed_ns;
    if (!elapsed_ns) {
        elapsed_ns =
            load->windows.items[load->windows.count - 1].index - load->windows.items[0].index;
        elapsed_ns *= window_ns;
    }
    h->shown.flags |= RES_UTILIZATION_ESTIMATED;
    return add_time(h, 0, elapsed_ns > active_ns ? elapsed_ns - active_ns : 0, cpu_count, err);
}

static res_status add_run(owned_histogram *h, const res_catalog *catalog, uint32_t index,
                          res_error *err)
{
    const res_result *result = catalog->result;
    const res_run *run = res_result_run(result, index);
    const res_run_outcome *outcome = res_run_get_outcome(run);
    uint32_t cpu_count = res_run_get_info(run)->cpu_count;
    if (res_run_took_turns(run))
        return res_add_checked(&h->shown.left_out_runs, res_run_weight(run), err);
    for (size_t busy = 0; busy < outcome->busy_count; busy++)
        RES_TRY(add_time(h, busy, outcome->busy_ns[busy], cpu_count, err));
    if (!outcome->busy_count) {
        RES_SCOPED(res_cpu_load_deinit) res_cpu_load load = {0};
        RES_TRY(res_cpu_load_estimate(&load, result, index, &catalog->cancel, err));
        if (!load.windows.count)
            return res_add_checked(&h->shown.left_out_runs, res_run_weight(run), err);
        RES_TRY(add_estimate(h, &load, run, err));
    }
    if (h->shown.run_count && cpu_count != h->shown.cpu_count)
        h->shown.flags |= RES_UTILIZATION_MIXED_CPUS;
    if (cpu_count > h->shown.cpu_count)
        h->shown.cpu_count = cpu_count;
    return res_add_checked(&h->shown.run_count, res_run_weight(run), err);
}

res_status res_cpu_histogram_create(const res_catalog *catalog, res_cpu_histogram **out,
                                    res_error *err)
{
    const res_result *result = res_catalog_result(catalog);
    owned_histogram *h;
    RES_TRY(res_allocate(&h, 1, err));
    RES_SCOPED(res_cpu_histogram_destroy_scoped) res_cpu_histogram *shown = &h->shown;
    shown->struct_size = sizeof *shown;
    for (uint32_t i = 0; i < res_result_run_count(result); i++) {
        res_status status = res_catalog_uses_run(catalog, i) ? add_run(h, catalog, i, err) : RES_OK;
        if (status == RES_E_OVERFLOW)
            res_error_prefix(err, "%s: CPU utilization", res_result_name(result));
        RES_TRY(status);
    }
    shown->busy_ns = h->busy_ns.items;
    shown->busy_count = h->busy_ns.count;
    if (!shown->elapsed_ns) {
        shown->left_out_runs += shown->run_count;
        shown->run_count = 0;
    }
    *out = RES_TAKE(shown);
    return RES_OK;
}
