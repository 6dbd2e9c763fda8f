#include "rdiff/groups.h"

#include "support/text.h"

#include <math.h>

#define DIGITS "0123456789"

/* A chart spans at least this much of its level, so that small noise does not look like steps. */
static const double SMALLEST_SPAN_PERCENT = 2 * RES_SAME_PERCENT;

/* ---- Order ---- */

typedef struct group_place {
    const char *value;
    int64_t start_ns; /* of its first run; 0 if unknown */
    size_t arrival;
} group_place;

static int by_version(const void *a, const void *b)
{
    return strverscmp(((const group_place *)a)->value, ((const group_place *)b)->value);
}

static int by_start(const void *left, const void *right)
{
    const group_place *a = left;
    const group_place *b = right;
    return a->start_ns != b->start_ns ? RES_COMPARE(a->start_ns, b->start_ns)
                                      : RES_COMPARE(a->arrival, b->arrival);
}

/* Such as 28/12/25 or 12-28-2025, whose numbers are not in falling order of weight. */
static bool is_date_with_year_last(const char *numbers)
{
    size_t first = strspn(numbers, DIGITS);
    if (first > 2 || !numbers[first])
        return false;
    const char *rest = numbers + first + 1;
    size_t second = strspn(rest, DIGITS);
    if (second > 2 || rest[second] != numbers[first])
        return false;
    const char *year = rest + second + 1;
    return numbers[first] == '/' || (strspn(year, DIGITS) == 4 && res_text_starts_with(year, "20"));
}

/* One prefix and then numbers, like v1.10, build-7 or 2025-12-28, and unlike the hash of a commit.
 */
static bool are_numbered(const res_pool *values)
{
    const char *first = values->entries.items[0];
    size_t prefix = strcspn(first, DIGITS);
    for (size_t i = 0; i < values->entries.count; i++) {
        const char *value = values->entries.items[i];
        if (strncmp(value, first, prefix) != 0 || !strspn(value + prefix, DIGITS) ||
            value[prefix + strspn(value + prefix, DIGITS ".-_:/ TZ")] ||
            is_date_with_year_last(value + prefix))
            return false;
    }
    return true;
}

/* Returns whether every group has a start. */
static bool find_starts(const diff *d, const res_result *all, const res_pool *values,
                        group_place *places)
{
    const res_run *run;
    for (uint32_t i = 0, id; (run = res_result_run(all, i)); i++) {
        const char *value = res_run_value(run, d->split_key);
        int64_t start_ns = res_run_get_info(run)->start_unix_ns;
        if (value && start_ns && res_pool_find(values, value, strlen(value), &id) &&
            (!places[id].start_ns || start_ns < places[id].start_ns))
            places[id].start_ns = start_ns;
    }
    bool are_known = true;
    for (size_t i = 0; i < values->entries.count; i++)
        are_known &= places[i].start_ns != 0;
    return are_known;
}

res_status groups_order(diff *d, const res_result *all, const res_pool *values, res_error *err)
{
    size_t count = values->entries.count;
    RES_AUTO_FREE group_place *places = NULL;
    RES_TRY(res_allocate(&places, count, err));
    for (size_t i = 0; i < count; i++)
        places[i] = (group_place){values->entries.items[i], .arrival = i};
    const char *order = NULL;
    if (!d->is_series || are_numbered(values)) {
        qsort(places, count, sizeof *places, by_version);
    } else if (find_starts(d, all, values, places)) {
        qsort(places, count, sizeof *places, by_start);
        order = "in which they were first recorded";
    } else {
        order = "of the input";
    }
    for (size_t i = 0; i < count; i++) {
        const char *value = places[i].value;
        RES_TRY(res_pool_intern_text(&d->groups, &value, err));
    }
    return order
               ? diff_note(d, err, "the values of '%s' are not numbered, so they take the order %s",
                           d->split_key, order)
               : RES_OK;
}

/* ---- Runs ---- */

/* Unlike two sides, groups are not compared host by host. */
static res_status note_hosts(diff *d, res_error *err)
{
    RES_SCOPED(res_pool_deinit) res_pool hosts = {0};
    for (uint32_t i = 0; i < d->sides.count; i++) {
        const char *host = res_run_value(res_result_run(d->result, i), "host");
        if (host && d->sides.items[i] != RES_SIDE_NEITHER)
            RES_TRY(res_pool_intern_text(&hosts, &host, err));
    }
    if (hosts.entries.count < 2 || res_text_equals(d->split_key, "host"))
        return RES_OK;
    return diff_note(d, err,
                     "warning: the runs come from %zu hosts, whose differences can hide a change "
                     "or pass for one; --where host=NAME picks one",
                     hosts.entries.count);
}

res_status groups_assign(diff *d, res_error *err)
{
    const res_run *run;
    for (uint32_t i = 0; (run = res_result_run(d->result, i)); i++) {
        const char *value = res_run_value(run, d->split_key);
        uint32_t group;
        bool has_group = value && res_pool_find(&d->groups, value, strlen(value), &group);
        RES_TRY(res_vec_push(&d->group_of_run, has_group ? group : RES_NOT_FOUND, err));
        RES_TRY(res_vec_push(&d->sides, has_group ? RES_SIDE_BASE : RES_SIDE_NEITHER, err));
    }
    return note_hosts(d, err);
}

/* ---- Rows ---- */

const char *groups_name_of(const diff *d, const diff_event *of, const res_change *change)
{
    bool is_named =
        diff_why_untested(of->comparison) ? change->difference != 0 : diff_is_significant(change);
    if (!d->groups.entries.count || !is_named)
        return "";
    return d->groups.entries.items[diff_has_groups(d) ? change->group : RES_SIDE_NEW];
}

const group_titles *groups_titles(const diff *d)
{
    static const group_titles series = {{"Before", "After"}, "Step at", "Series"};
    static const group_titles odd_one = {{"Others", "Odd one"}, "Group", "Groups"};
    return d->is_series ? &series : &odd_one;
}

static void set_heights(group_chart *chart)
{
    double low = NAN;
    double high = NAN;
    for (size_t i = 0; i < chart->count; i++) {
        low = fmin(low, chart->means[i]);
        high = fmax(high, chart->means[i]);
    }
    double span = fmax(high - low, fabs(low) * SMALLEST_SPAN_PERCENT / 100);
    for (size_t i = 0; i < chart->count; i++)
        chart->heights[i] = (chart->means[i] - low) / (span > 0 ? span : 1);
}

res_status groups_chart(const diff *d, const diff_event *of, const res_change *change, size_t limit,
                        group_chart *chart, res_error *err)
{
    size_t count = d->groups.entries.count;
    RES_AUTO_FREE double *means = NULL;
    RES_TRY(res_allocate(&means, count, err));
    RES_TRY(res_comparison_group_means(of->comparison, change, means, err));
    double usual = change->mean[RES_SIDE_BASE];
    chart->count = count < limit ? count : limit;
    for (size_t bar = 0; bar < chart->count; bar++) {
        size_t chosen = bar * count / chart->count;
        for (size_t i = chosen; i < (bar + 1) * count / chart->count; i++) {
            if (isnan(means[chosen]) || fabs(means[i] - usual) > fabs(means[chosen] - usual))
                chosen = i;
        }
        chart->groups[bar] = (uint32_t)chosen;
        chart->means[bar] = means[chosen];
    }
    set_heights(chart);
    return RES_OK;
}
