#include "catalog/hybrid.h"

#include "model/events.h"
#include "support/run_properties.h"
#include "support/text.h"

#include <math.h>

/* perf prints a counter's share of the time with four digits, and starts counters one by one. */
#define TIME_TOLERANCE 0.02

/* ---- Names ---- */

/* Turns cpu_core/cycles/u and cpu_core/cycles:u/ into cycles:u. *plain stays NULL for an event that
 * is no part, and for a raw code, which means something else on each kind of core. */
static res_status find_plain_name(res_catalog *catalog, const char *name, const char **plain,
                                  res_error *err)
{
    size_t pmu_length = res_event_core_pmu_length(name);
    const char *body = name + pmu_length + 1;
    const char *end = pmu_length ? strchr(body, '/') : NULL;
    if (!end || end == body || body[strcspn(body, "=,/")] == '=' ||
        (*body == 'r' && body + 1 + strspn(body + 1, "0123456789abcdefABCDEFx") == end) ||
        (end[1] && name + res_event_stem_length(name) > end))
        return RES_OK;
    RES_AUTO_VEC res_bytes text = {0};
    RES_TRY(res_vec_append(&text, body, (size_t)(end - body), err));
    if (end[1])
        RES_TRY(res_vec_push(&text, ':', err));
    RES_TRY(res_vec_append(&text, end + 1, strlen(end), err));
    *plain = (const char *)text.items;
    return res_pool_intern_text(&catalog->texts, plain, err);
}

/* Whether two events, under these plain names, measure the same in the same way. */
static bool is_alike(const res_matched_event *a, const char *a_name, const res_matched_event *b,
                     const char *b_name)
{
    size_t stem = res_event_stem_length(a_name);
    res_event_kind kind = res_event_kind_of(a_name);
    bool has_same_stem =
        res_event_stem_length(b_name) == stem && strncasecmp(a_name, b_name, stem) == 0;
    return (has_same_stem || (kind && kind == res_event_kind_of(b_name))) &&
           res_event_mode_flags(a_name) == res_event_mode_flags(b_name) &&
           a->occurrence == b->occurrence && res_text_equals(a->event.unit, b->event.unit);
}

/* ---- One run's parts ---- */

typedef struct part {
    res_event_source source;
    uint32_t matched;
} part;

typedef RES_VEC(part) part_list;

static int by_run(const void *left, const void *right)
{
    const res_event_source *a = left;
    const res_event_source *b = right;
    return RES_COMPARE(res_pair_key(a->run, a->event), res_pair_key(b->run, b->event));
}

/* The runs behind the parts; 0 unless there are two kinds of core. Only a collapsed run can have
 * several events for one part. */
static uint64_t count_runs(const res_catalog *catalog, const part *parts, size_t count)
{
    uint64_t run_count = 0;
    bool has_two = false;
    for (size_t i = 0; i < count; i++) {
        if (parts[i].matched == parts[0].matched)
            run_count += res_source_data(catalog, parts[i].source)->event.run_count;
        else
            has_two = true;
    }
    return has_two ? run_count : 0;
}

/* A thread runs on one kind of core at a time, but perf scales each part's counter up to the whole
 * time, as if it had been multiplexed. Where the times show this, the counters are scaled back, and
 * then by the result, for the time in which none of them ran. Otherwise it is 0. */
static double find_stretch(const res_catalog *catalog, const part *parts, size_t count)
{
    if (res_run_counts_by_core(catalog->result->runs.items[parts[0].source.run]))
        return 0;
    res_counter longest = {0};
    double running_ns = 0;
    for (size_t i = 0; i < count; i++) {
        res_counter counter = res_source_data(catalog, parts[i].source)->counter;
        longest = counter.running_ns > longest.running_ns ? counter : longest;
        running_ns += (double)counter.running_ns;
    }
    if (!longest.running_ns || !longest.enabled_ns)
        return 0;
    double covered = running_ns / (double)longest.enabled_ns;
    if (fabs(covered - 1) <= TIME_TOLERANCE)
        return 1;
    for (size_t i = 0; i < count; i++) {
        res_counter counter = res_source_data(catalog, parts[i].source)->counter;
        double own_ns = (double)counter.running_ns;
        if (counter.enabled_ns && fabs(own_ns / (double)counter.enabled_ns -
                                       own_ns / (double)longest.enabled_ns) > TIME_TOLERANCE)
            return 0;
    }
    return covered < 1 ? 1 / covered : 0;
}

static res_counter rescale(res_counter counter, double stretch)
{
    long double enabled_ns = (long double)counter.running_ns * stretch;
    if (stretch == 0 || enabled_ns >= (long double)counter.enabled_ns)
        return counter;
    counter.value = llroundl(counter.value * (enabled_ns / counter.enabled_ns));
    counter.enabled_ns = (uint64_t)enabled_ns;
    return counter;
}

static int figure_rank(const res_event_data *data)
{
    return 2 * !(data->event.flags & RES_EVENT_COUNTED_ONLY) + data->is_counted;
}

/* The run counts once, through a part that has figures. */
static res_status add_parts(const res_catalog *catalog, res_matched_event *sum, const part *parts,
                            size_t count, uint64_t run_count, res_error *err)
{
    double stretch = find_stretch(catalog, parts, count);
    size_t counting = 0;
    for (size_t i = 1; i < count; i++) {
        if (figure_rank(res_source_data(catalog, parts[i].source)) >
            figure_rank(res_source_data(catalog, parts[counting].source)))
            counting = i;
    }
    for (size_t i = 0; i < count; i++) {
        res_event_source source = parts[i].source;
        res_source_totals portion = {i == counting ? run_count : 0,
                                     rescale(res_source_data(catalog, source)->counter, stretch)};
        RES_TRY(res_map_put(&sum->portion_of, res_pair_key(source.run, source.event),
                            (uint32_t)sum->portions.count, err));
        RES_TRY(res_vec_push(&sum->portions, portion, err));
        RES_TRY(res_vec_push(&sum->members, source, err));
    }
    return RES_OK;
}

/* ---- Sums ---- */

/* A run that has the plain event, as an export of ours does, must not count its parts too. */
static res_status fill_sum(const res_catalog *catalog, res_matched_event *sum, part_list *parts,
                           bool *has_parts, res_error *err)
{
    size_t plain_count = sum->members.count;
    size_t plain = 0;
    res_vec_sort(parts, by_run);
    for (size_t first = 0, end = 0; first < parts->count; first = end) {
        uint32_t run = parts->items[first].source.run;
        while (end < parts->count && parts->items[end].source.run == run)
            end++;
        uint64_t run_count = count_runs(catalog, &parts->items[first], end - first);
        uint64_t plain_runs = 0;
        for (; plain < plain_count && sum->members.items[plain].run <= run; plain++) {
            if (sum->members.items[plain].run == run)
                plain_runs += res_source_data(catalog, sum->members.items[plain])->event.run_count;
        }
        *has_parts |= run_count > 0;
        if (run_count && (!plain_runs || plain_runs + run_count <=
                                             res_run_weight(catalog->result->runs.items[run])))
            RES_TRY(add_parts(catalog, sum, &parts->items[first], end - first, run_count, err));
    }
    res_vec_sort(&sum->members, by_run);
    return RES_OK;
}

typedef RES_VEC(const char *) plain_names; /* by event; NULL for one that is no part */

/* Lists the parts that belong with the event `first`, at most one for each PMU. */
static res_status list_parts(res_catalog *catalog, const plain_names *names, uint32_t first,
                             res_ids *events, part_list *parts, res_error *err)
{
    const res_matched_event *all = catalog->events.items;
    for (uint32_t i = first; i < names->count; i++) {
        bool belongs = names->items[i] && all[i].sum == RES_NOT_FOUND &&
                       is_alike(&all[first], names->items[first], &all[i], names->items[i]);
        const char *name = all[i].event.name;
        for (size_t j = 0; belongs && j < events->count; j++)
            belongs = strncmp(name, all[events->items[j]].event.name,
                              res_event_core_pmu_length(name) + 1);
        if (!belongs)
            continue;
        RES_TRY(res_vec_push(events, i, err));
        for (size_t m = 0; m < all[i].members.count; m++)
            RES_TRY(res_vec_push(parts, ((part){all[i].members.items[m], i}), err));
    }
    return RES_OK;
}

static res_status add_sum(res_catalog *catalog, const plain_names *names, uint32_t first,
                          res_error *err)
{
    RES_AUTO_VEC res_ids events = {0};
    RES_AUTO_VEC part_list parts = {0};
    RES_TRY(list_parts(catalog, names, first, &events, &parts, err));
    RES_TRY(res_vec_reserve(&catalog->events, 1, err));
    res_matched_event *all = catalog->events.items;
    uint32_t sum = 0;
    while (sum < names->count &&
           (res_event_core_pmu_length(all[sum].event.name) || all[sum].portions.count ||
            !is_alike(&all[first], names->items[first], &all[sum], all[sum].event.name)))
        sum++;
    bool is_new = sum == names->count;
    if (is_new) {
        sum = (uint32_t)catalog->events.count++;
        all[sum] = (res_matched_event){.event.name = names->items[first], .sum = RES_NOT_FOUND};
    }
    bool has_parts = false;
    RES_TRY(fill_sum(catalog, &all[sum], &parts, &has_parts, err));
    catalog->events.count -= is_new && !has_parts;
    for (size_t i = 0; has_parts && i < events.count; i++)
        all[events.items[i]].sum = sum;
    return RES_OK;
}

res_status res_catalog_add_hybrid_sums(res_catalog *catalog, res_error *err)
{
    RES_AUTO_VEC plain_names names = {0};
    RES_TRY(res_vec_extend(&names, catalog->events.count, err));
    for (size_t i = 0; i < names.count; i++) {
        catalog->events.items[i].sum = RES_NOT_FOUND;
        RES_TRY(
            find_plain_name(catalog, catalog->events.items[i].event.name, &names.items[i], err));
    }
    for (uint32_t i = 0; i < names.count; i++) {
        if (names.items[i] && catalog->events.items[i].sum == RES_NOT_FOUND)
            RES_TRY(add_sum(catalog, &names, i, err));
    }
    return RES_OK;
}
