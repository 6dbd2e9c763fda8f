/* Whatever was read must survive all that the tools do with it, and keep its totals. */
#include "fuzz.h"

#include "support/run_properties.h"

#include <result/convert.h>

#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* Partial sums may leave 64 bits where values differ in sign; whole sums agree modulo 2^64. */
typedef uint64_t wrapping_sum;

enum { MAX_EVENTS_TRIED = 4, MAX_SAMPLES_MADE = 10000 };

bool fuzz_is_thorough;

RES_DEFINE_SCOPED(res_usage_split, res_usage_split_destroy)
RES_DEFINE_SCOPED(res_cpu_histogram, res_cpu_histogram_destroy)

/* Whether a call that names `&err` succeeded. */
#define WORKS(call) fuzz_accepts(call, &err)

static uint32_t events_to_try(const res_catalog *catalog)
{
    uint32_t count = res_catalog_event_count(catalog);
    return count < MAX_EVENTS_TRIED ? count : MAX_EVENTS_TRIED;
}

static wrapping_sum event_total(const res_catalog *catalog, uint32_t event)
{
    size_t count;
    const res_event_source *sources = res_catalog_sources(catalog, event, &count);
    wrapping_sum total = 0;
    for (size_t i = 0; i < count; i++) {
        const res_run *run = res_result_run(res_catalog_result(catalog), sources[i].run);
        total +=
            (uint64_t)res_run_total(run, sources[i].event)->value * (uint64_t)sources[i].factor;
    }
    return total;
}

static wrapping_sum grand_total(const res_result *result)
{
    wrapping_sum total = 0;
    for (uint32_t i = 0; i < res_result_run_count(result); i++) {
        const res_run *run = res_result_run(result, i);
        for (uint32_t event = 0; event < res_run_event_count(run); event++)
            total += (uint64_t)res_run_total(run, event)->value;
    }
    return total;
}

/* What independent rows hold in runs that did not measure them. Their tables leave it out. */
static wrapping_sum filler_total(const res_catalog *catalog, uint32_t event)
{
    size_t count;
    const res_event_source *sources = res_catalog_sources(catalog, event, &count);
    wrapping_sum total = 0;
    for (const res_event_source *at = sources; at < sources + count; at++) {
        const res_run *run = res_result_run(res_catalog_result(catalog), at->run);
        if (res_run_event(run, at->event)->flags & RES_EVENT_NO_COUNTS)
            continue;
        size_t sum_count;
        const res_sum *sums = res_run_sums(run, at->event, &sum_count);
        for (size_t i = 0; i < sum_count; i++)
            total += sums[i].count ? 0 : (uint64_t)sums[i].value * (uint64_t)at->factor;
    }
    return total;
}

static void check_table(const res_catalog *catalog, uint32_t event, res_table_key key)
{
    RES_SCOPED(res_table_destroy_scoped) res_table *table = NULL;
    RES_SCOPED(res_usage_split_destroy_scoped) res_usage_split *split = NULL;
    res_table_opts opts = {RES_SIZE(res_table_opts), key, key == RES_BY_LABEL ? "task" : NULL};
    res_error err = {0};
    if (!WORKS(res_table_create(catalog, event, &opts, &table, &err)))
        return;
    bool has_fillers = res_rows_are_independent(res_catalog_result(catalog), key);
    wrapping_sum total = has_fillers ? filler_total(catalog, event) : 0;
    for (size_t i = 0; i < res_table_row_count(table); i++)
        total += (uint64_t)res_table_row(table, i)->self;
    if (!(res_catalog_event(catalog, event)->flags & RES_EVENT_COUNTED_ONLY))
        FUZZ_CHECK(total == event_total(catalog, event));
    if (key == RES_BY_FUNCTION || key == RES_BY_THREAD)
        WORKS(res_usage_split_create(table, &split, &err));
}

static void try_tables(const res_catalog *catalog)
{
    for (uint32_t event = 0; event < events_to_try(catalog); event++) {
        for (res_table_key key = RES_BY_FUNCTION; key <= RES_BY_PROGRAM; key++)
            check_table(catalog, event, key);
    }
}

static void check_tree(const res_catalog *catalog, uint32_t event, uint32_t flags)
{
    RES_SCOPED(res_tree_destroy_scoped) res_tree *tree = NULL;
    res_tree_opts opts = {RES_SIZE(res_tree_opts), flags};
    res_error err = {0};
    if (!WORKS(res_tree_create(catalog, event, &opts, &tree, &err)))
        return;
    size_t count;
    const res_node *nodes = res_tree_nodes(tree, &count);
    wrapping_sum total = 0;
    for (size_t i = 0; i < count; i++) {
        FUZZ_CHECK(nodes[i].end > i && nodes[i].end <= count);
        total += (uint64_t)nodes[i].self;
    }
    FUZZ_CHECK(total == (uint64_t)nodes[0].total && total == event_total(catalog, event));
}

static void try_trees(const res_catalog *catalog)
{
    for (uint32_t event = 0; event < events_to_try(catalog); event++) {
        check_tree(catalog, event, 0);
        check_tree(catalog, event, RES_TREE_BOTTOM_UP);
    }
    RES_SCOPED(res_cpu_histogram_destroy_scoped) res_cpu_histogram *histogram = NULL;
    res_error err = {0};
    WORKS(res_cpu_histogram_create(catalog, &histogram, &err));
}

static void try_comparison(const res_catalog *catalog)
{
    uint32_t run_count = res_result_run_count(res_catalog_result(catalog));
    RES_AUTO_FREE uint8_t *sides = malloc(run_count + 1);
    RES_AUTO_FREE uint32_t *groups = calloc(run_count + 1, sizeof *groups);
    const uint32_t group_count = 5;
    FUZZ_CHECK(sides && groups);
    for (uint32_t run = 0; run < run_count; run++) {
        sides[run] = run % 2;
        groups[run] = run % group_count;
    }
    for (uint32_t event = 0; event < events_to_try(catalog); event++) {
        RES_SCOPED(res_comparison_destroy_scoped) res_comparison *comparison = NULL;
        res_compare_opts opts = {RES_SIZE(res_compare_opts), event % 2 * RES_COMPARE_NORMALIZE};
        res_error err = {0};
        WORKS(res_comparison_create(catalog, event, sides, &opts, &comparison, &err));
        RES_SCOPED(res_comparison_destroy_scoped) res_comparison *of_groups = NULL;
        opts.flags |= run_count % 2 * RES_COMPARE_SERIES;
        WORKS(res_comparison_create_for_groups(catalog, event, groups, group_count, &opts,
                                               &of_groups, &err));
    }
}

static bool has_repeated_run(const res_result *result)
{
    uint32_t count = res_result_run_count(result);
    for (uint32_t i = 0; i < count; i++) {
        const res_run *run = res_result_run(result, i);
        size_t member_count;
        res_run_members(run, &member_count);
        if (member_count && count > 1)
            return true;
        for (uint32_t j = 0; j < i; j++) {
            const res_run_id *other = &res_run_get_info(res_result_run(result, j))->id;
            if (memcmp(&res_run_get_info(run)->id, other, sizeof *other) == 0)
                return true;
        }
    }
    return false;
}

static void merge(const res_result *result, const char *collapse, const res_filter *filter)
{
    RES_SCOPED(res_writer_destroy_scoped) res_writer *writer = NULL;
    RES_SCOPED(res_merger_destroy_scoped) res_merger *merger = NULL;
    RES_SCOPED(res_result_close_scoped) res_result *merged = NULL;
    res_merger_opts opts = {RES_SIZE(res_merger_opts), .collapse = collapse, .filter = filter};
    FUZZ_MUST(res_writer_create_in_memory("merged", NULL, &writer, &err));
    FUZZ_MUST(res_merger_create(writer, &opts, &merger, &err));
    res_error err = {0};
    if (WORKS(res_merger_add(merger, result, &err)) &&
        WORKS(res_merger_finish(merger, NULL, &err)) &&
        WORKS(res_writer_take_result(writer, &merged, &err)) && !collapse && !filter)
        FUZZ_CHECK(grand_total(merged) == grand_total(result) || has_repeated_run(result));
}

static void try_merge(const res_catalog *catalog)
{
    merge(res_catalog_result(catalog), NULL, NULL);
}

static void try_collapse(const res_catalog *catalog)
{
    merge(res_catalog_result(catalog), "all", NULL);
}

static void try_filter(const res_catalog *catalog)
{
    merge(res_catalog_result(catalog), NULL, &(res_filter){RES_SIZE(res_filter), .function = "a"});
}

static void read_back(const res_result *result, const char *format, const char *path)
{
    RES_SCOPED(res_result_close_scoped) res_result *back = NULL;
    res_import_opts opts = {RES_SIZE(res_import_opts), .format = format};
    res_error err = {0};
    if (!WORKS(res_import_open(path, &opts, &back, &err))) {
        if (err.status == RES_E_CORRUPT || err.status == RES_E_TOO_NEW)
            fuzz_fail("our own export is malformed", err.message);
    } else if (strcmp(format, "res") == 0 && !res_run_has_timeline(res_result_run(back, 0)) &&
               res_result_run_count(result) == 1) {
        FUZZ_CHECK(grand_total(back) == grand_total(result));
    }
}

/* perf.data gets a record for each sample that a sum claims, up to millions. */
static bool claims_many_samples(const res_result *result)
{
    for (uint32_t i = 0; i < res_result_run_count(result); i++) {
        const res_run *run = res_result_run(result, i);
        for (uint32_t event = 0; event < res_run_event_count(run); event++) {
            if (res_run_total(run, event)->count > MAX_SAMPLES_MADE)
                return true;
        }
    }
    return false;
}

static void export(const res_result *result, const res_format *format)
{
    if (strcmp(format->name, "perf") == 0 && claims_many_samples(result))
        return;
    char path[32];
    snprintf(path, sizeof path, "exported-%d", getpid());
    res_error err = {0};
    if (WORKS(res_export(result, format->name, path, NULL, &err)) &&
        format->flags & RES_FORMAT_IMPORTS)
        read_back(result, format->name, path);
    unlink(path);
}

static void (*const trials[])(const res_catalog *catalog) = {
    try_tables, try_trees, try_comparison, try_merge, try_collapse, try_filter};

void fuzz_exercise(const res_result *result, uint64_t choice)
{
    size_t format_count = 0;
    while (res_format_at(format_count))
        format_count++;
    size_t chosen = choice % (RES_COUNT_OF(trials) + format_count);

    RES_SCOPED(res_catalog_destroy_scoped) res_catalog *catalog = NULL;
    res_catalog_opts opts = {RES_SIZE(res_catalog_opts), (uint32_t)(choice >> 32 & 3)};
    res_error err = {0};
    if (WORKS(res_catalog_create(result, &opts, &catalog, &err))) {
        for (size_t i = 0; i < RES_COUNT_OF(trials); i++) {
            if (fuzz_is_thorough || chosen == format_count + i)
                trials[i](catalog);
        }
    }
    for (size_t i = 0; i < format_count; i++) {
        if ((fuzz_is_thorough || chosen == i) && res_format_at(i)->flags & RES_FORMAT_EXPORTS)
            export(result, res_format_at(i));
    }
}
