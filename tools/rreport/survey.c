#include "rreport/survey.h"

#include "common/units.h"
#include "support/pool.h"

#include <inttypes.h>
#include <string.h>

void survey_deinit(survey *s)
{
    res_vec_deinit(&s->runs);
}

/* ---- Adding facts ---- */

const char *survey_keep(facts *f, const char *text)
{
    f->has_failed |= !text;
    return text ? text : "";
}

void survey_add_fact(survey *s, fact_topic topic, fact item)
{
    item.is_number = item.unit != NULL;
    item.unit = item.unit ? item.unit : "";
    char *readable =
        res_arena_printf(&s->f->texts, "%s", item.readable ? item.readable : item.value);
    for (char *tab = readable; tab && (tab = strchr(tab, '\t'));)
        *tab = ' ';
    item.readable = survey_keep(s->f, readable);
    s->f->has_failed |= res_vec_push(&s->f->groups[topic].facts, item, NULL) != RES_OK;
}

const char *survey_coverage(survey *s, uint64_t runs)
{
    return runs < s->run_count ? SAY(s, " (in %s of %s runs)", units_count((double)runs).text,
                                     units_count((double)s->run_count).text)
                               : "";
}

void survey_add_count(survey *s, fact_topic topic, fact item, uint64_t count, const char *comment)
{
    item.value = SAY(s, "%" PRIu64, count);
    item.unit = "count";
    item.readable = SAY(s, "%s%s", count ? units_count((double)count).text : "none", comment);
    survey_add_fact(s, topic, item);
}

/* ---- Adding the runs up ---- */

static res_status count_in(tally *t, uint64_t value, uint64_t runs, res_error *err)
{
    RES_TRY(res_add_checked(&t->runs, runs, err));
    RES_TRY(res_add_checked(&t->sum, value, err));
    /* Exact decimals are signed, and two of these get added. */
    return t->sum <= INT64_MAX / 2 ? RES_OK
                                   : res_fail(err, RES_E_OVERFLOW, "a sum does not fit in 64 bits");
}

static res_status count_sampled_threads(survey *s, const res_run *run, res_error *err)
{
    RES_SCOPED(res_map_deinit) res_map tids = {0};
    size_t count;
    const res_thread *threads = res_run_threads(run, &count);
    for (size_t i = 1; i < count; i++) {
        if (threads[i].tid != RES_NO_ID)
            RES_TRY(res_map_put(&tids, (uint32_t)threads[i].tid, 0, err));
    }
    return tids.count ? count_in(&s->sampled_threads, tids.count, 1, err) : RES_OK;
}

/* Only a recorder that reads the kernel's records knows what it lost. */
static bool counts_losses(const res_run *run)
{
    const res_run_outcome *outcome = res_run_get_outcome(run);
    bool knows = outcome->lost_samples || outcome->throttles || outcome->cut_stacks;
    for (uint32_t i = 0; i < res_run_event_count(run); i++) {
        uint32_t flags = res_run_event(run, i)->flags;
        knows |= (flags & RES_EVENT_PERF) && !(flags & RES_EVENT_COUNTED_ONLY) &&
                 !(outcome->flags & RES_RUN_UNFINISHED);
    }
    return knows;
}

static res_status survey_run(survey *s, const res_run *run, res_error *err)
{
    const res_run_outcome *outcome = res_run_get_outcome(run);
    uint64_t weight = res_run_weight(run);
    RES_TRY(res_vec_push(&s->runs, run, err));
    RES_TRY(res_add_checked(&s->run_count, weight, err));
    if (outcome->elapsed_ns)
        RES_TRY(count_in(&s->elapsed, outcome->elapsed_ns, weight, err));
    if (outcome->flags & RES_RUN_CPU_TIMES) {
        RES_TRY(count_in(&s->user, outcome->user_ns, weight, err));
        RES_TRY(count_in(&s->system, outcome->system_ns, weight, err));
    }
    RES_TRY(outcome->thread_count ? count_in(&s->threads, outcome->thread_count, weight, err)
                                  : count_sampled_threads(s, run, err));
    if (!counts_losses(run))
        return RES_OK;
    /* What follows the perf events is their weights, which repeat their samples. */
    bool has_perf = false;
    for (uint32_t i = 0; i < res_run_event_count(run); i++) {
        bool is_perf = res_run_event(run, i)->flags & RES_EVENT_PERF;
        if (is_perf || !has_perf)
            RES_TRY(res_add_checked(&s->samples, res_run_total(run, i)->count, err));
        has_perf |= is_perf;
    }
    RES_TRY(count_in(&s->lost, outcome->lost_samples, weight, err));
    RES_TRY(count_in(&s->throttles, outcome->throttles, weight, err));
    return count_in(&s->cut, outcome->cut_stacks, weight, err);
}

res_status survey_runs(survey *s, res_error *err)
{
    const res_run *run;
    for (uint32_t i = 0; (run = res_result_run(s->r->result, i)); i++) {
        if (res_run_get_outcome(run)->flags & RES_RUN_PARTIAL)
            s->partial_runs += res_run_weight(run);
        if (res_catalog_uses_run(s->r->catalog, i))
            RES_TRY(survey_run(s, run, err));
        else
            s->left_out_runs += res_run_weight(run);
    }
    return RES_OK;
}
