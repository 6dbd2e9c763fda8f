/* The memory view: which level served the loads of each function or line, and how long they
 * waited. */
#include "rreport/report.h"

#include "common/grouping.h"
#include "common/units.h"
#include "support/handles.h"
#include "support/memory_loads.h"
#include "support/pool.h"
#include "support/text.h"

#include <inttypes.h>

enum { TEXT_ROWS = 20 };

/* From near to far. Text gives each a column, and one more to all other levels. */
static const struct {
    const char *name;
    const char *title;
} usual_levels[] = {{RES_LEVEL_L1, "L1"},
                    {RES_LEVEL_FILL_BUFFER, "LFB"},
                    {RES_LEVEL_L2, "L2"},
                    {RES_LEVEL_L3, "L3"},
                    {RES_LEVEL_REMOTE_CACHE, "R.cache"},
                    {RES_LEVEL_LOCAL_DRAM, "DRAM"},
                    {RES_LEVEL_REMOTE_DRAM, "R.DRAM"}};

enum { OTHER_LEVELS = RES_COUNT_OF(usual_levels) };

typedef struct load_sums {
    int64_t samples;
    int64_t loads;
    int64_t latency;
} load_sums;

/* A function or a line. */
typedef struct place {
    res_row key;
    load_sums sums;
    int64_t loads_by_rank[OTHER_LEVELS + 1];
} place;

/* The loads that one level served, in one place or in all. */
typedef struct served {
    const char *level;
    uint32_t place;
    load_sums sums;
} served;

typedef struct served_table {
    res_pool keys;
    RES_VEC(served) rows;
} served_table;

typedef struct load_profile {
    const report *r;
    const res_event *latency;
    res_pool texts;
    res_pool place_keys;
    RES_VEC(place) places;
    served_table by_place;
    served_table by_level;
    load_sums whole;
} load_profile;

static void load_profile_deinit(load_profile *p)
{
    res_pool_deinit(&p->texts);
    res_pool_deinit(&p->place_keys);
    res_vec_deinit(&p->places);
    res_pool_deinit(&p->by_place.keys);
    res_vec_deinit(&p->by_place.rows);
    res_pool_deinit(&p->by_level.keys);
    res_vec_deinit(&p->by_level.rows);
}

static size_t rank_of(const char *level)
{
    size_t rank = 0;
    while (rank < OTHER_LEVELS && !res_text_equals(level, usual_levels[rank].name))
        rank++;
    return rank;
}

/* ---- Adding up ---- */

static const char *find_level(const res_result *result, uint32_t label_set)
{
    size_t count;
    const res_label *labels = res_result_labels(result, label_set, &count);
    for (size_t i = 0; i < count; i++) {
        if (res_text_equals(labels[i].key, RES_LABEL_MEMORY_LEVEL))
            return labels[i].text;
    }
    return NULL;
}

static res_status find_place(load_profile *p, uint32_t stack, uint32_t *id, res_error *err)
{
    const report *r = p->r;
    size_t count;
    res_frame frame = {"", res_catalog_unknown_symbol(r->catalog)};
    if (stack)
        frame =
            *res_catalog_frames(r->catalog, res_result_stacks(r->result)[stack].location, &count);
    if (r->by.by != RES_BY_LINE)
        frame = (res_frame){"", frame.function};
    const char *file = res_base_name(frame.file);
    RES_TRY(res_pool_intern_text(&p->texts, &file, err));
    const uint32_t key[] = {frame.function, res_pool_entry_id(file), frame.line};
    RES_TRY(res_pool_intern(&p->place_keys, key, sizeof key, id, err));
    if (*id < p->places.count)
        return RES_OK;
    const res_symbol *symbol = res_catalog_symbol(r->catalog, frame.function);
    const place added = {{RES_SIZE(res_row), .symbol = frame.function, .name = symbol->name,
                          .module = symbol->module, .file = frame.file,
                          .number = frame.line ? (int64_t)frame.line : RES_NO_ID}};
    return res_vec_push(&p->places, added, err);
}

static void add_sums(load_sums *to, const load_sums *part)
{
    to->samples += part->samples;
    to->loads += part->loads;
    to->latency += part->latency;
}

static res_status add_served(served_table *table, served part, res_error *err)
{
    const uint32_t key[] = {res_pool_entry_id(part.level), part.place};
    uint32_t id;
    RES_TRY(res_pool_intern(&table->keys, key, sizeof key, &id, err));
    if (id == table->rows.count)
        return res_vec_push(&table->rows, part, err);
    add_sums(&table->rows.items[id].sums, &part.sums);
    return RES_OK;
}

static res_status add_sum(load_profile *p, const res_sum *sum, bool is_latency, res_error *err)
{
    served part = {find_level(p->r->result, sum->labels)};
    if (!part.level)
        return RES_OK;
    part.sums = is_latency ? (load_sums){.latency = sum->value}
                           : (load_sums){(int64_t)sum->count, sum->value};
    /* No part is negative, so none overflows unless the whole does. */
    if (sum->value < 0 || part.sums.samples < 0 ||
        part.sums.samples > INT64_MAX - p->whole.samples ||
        part.sums.loads > INT64_MAX - p->whole.loads ||
        part.sums.latency > INT64_MAX - p->whole.latency)
        return res_fail(err, RES_E_OVERFLOW, "%s: its loads are negative, or do not fit in 63 bits",
                        res_result_name(p->r->result));
    add_sums(&p->whole, &part.sums);
    RES_TRY(res_pool_intern_text(&p->texts, &part.level, err));
    RES_TRY(add_served(&p->by_level, part, err));
    RES_TRY(find_place(p, sum->stack, &part.place, err));
    place *at = &p->places.items[part.place];
    add_sums(&at->sums, &part.sums);
    at->loads_by_rank[rank_of(part.level)] += part.sums.loads;
    return add_served(&p->by_place, part, err);
}

static res_status add_event(load_profile *p, uint32_t event, res_error *err)
{
    const res_catalog *catalog = p->r->catalog;
    RES_SCOPED(res_sum_iterator_destroy_scoped) res_sum_iterator *sums = NULL;
    RES_TRY(res_sum_iterator_create(catalog, event, &sums, err));
    bool is_latency = res_catalog_event(catalog, event) == p->latency;
    for (const res_sum *sum; (sum = res_sum_iterator_next(sums, NULL));)
        RES_TRY(add_sum(p, sum, is_latency, err));
    return RES_OK;
}

static int by_level(const void *left, const void *right)
{
    const char *a = ((const served *)left)->level;
    const char *b = ((const served *)right)->level;
    int order = RES_COMPARE(rank_of(a), rank_of(b));
    return order ? order : strcmp(a, b);
}

static int by_place_then_level(const void *left, const void *right, void *places)
{
    const place *a = (const place *)places + ((const served *)left)->place;
    const place *b = (const place *)places + ((const served *)right)->place;
    const int orders[] = {RES_COMPARE(b->sums.latency, a->sums.latency),
                          RES_COMPARE(b->sums.loads, a->sums.loads),
                          strcmp(a->key.name, b->key.name),
                          RES_COMPARE(a->key.number, b->key.number), RES_COMPARE(a, b)};
    for (size_t i = 0; i < RES_COUNT_OF(orders); i++) {
        if (orders[i])
            return orders[i];
    }
    return by_level(left, right);
}

/* Any other event whose samples have a level counts loads. */
static res_status add_events(load_profile *p, res_error *err)
{
    const res_catalog *catalog = p->r->catalog;
    p->latency =
        res_catalog_event(catalog, res_catalog_find_event(catalog, RES_EVENT_NAME_LOAD_LATENCY));
    for (uint32_t i = 0; p->latency && i < res_catalog_event_count(catalog); i++) {
        if (res_catalog_hybrid_sum(catalog, i) == RES_NOT_FOUND)
            RES_TRY(add_event(p, i, err));
    }
    res_vec_sort(&p->by_level.rows, by_level);
    if (p->by_place.rows.count)
        qsort_r(p->by_place.rows.items, p->by_place.rows.count, sizeof(served), by_place_then_level,
                p->places.items);
    return RES_OK;
}

/* ---- Printing ---- */

static bool starts_place(const load_profile *p, size_t row)
{
    return row == 0 || p->by_place.rows.items[row].place != p->by_place.rows.items[row - 1].place;
}

static double mean_latency(const load_sums *sums)
{
    return (double)sums->latency / (double)sums->loads;
}

static res_status print_exact(const load_profile *p, res_error *err)
{
    static const grid_column columns[] = {{"level", GRID_TEXT},     {"runs", GRID_FIGURE},
                                          {"samples", GRID_FIGURE}, {"loads", GRID_FIGURE},
                                          {"latency", GRID_FIGURE}, {"mean_latency", GRID_FIGURE}};
    const report *r = p->r;
    RES_SCOPED(grid_deinit) grid g = {0};
    grouping_add_columns(&g, &r->by);
    grid_add_columns(&g, columns, RES_COUNT_OF(columns));
    uint64_t places = 0;
    for (size_t i = 0; i < p->by_place.rows.count; i++) {
        const served *row = &p->by_place.rows.items[i];
        places += starts_place(p, i);
        if (r->row_limit && places > r->row_limit)
            break;
        uint64_t divisor = report_divisor(r, p->latency->run_count);
        grouping_add_cells(&g, &r->by, &p->places.items[row->place].key);
        grid_add(&g, row->level);
        grid_addf(&g, "%" PRIu64, p->latency->run_count);
        grid_addf(&g, "%" PRId64, row->sums.samples);
        report_add_exact(&g, &(res_event){0}, row->sums.loads, divisor);
        report_add_exact(&g, p->latency, row->sums.latency, divisor);
        if (row->sums.loads)
            grid_add_real(&g, mean_latency(&row->sums));
        else
            grid_add(&g, "");
    }
    return report_print(r, &g, err);
}

static const grid_column wait_columns[] = {
    {"Latency", GRID_FIGURE}, {"Mean", GRID_FIGURE}, {"Samples", GRID_FIGURE, 3}};

static void add_wait_cells(const load_profile *p, grid *g, const load_sums *sums)
{
    grid_add(g, units_share((double)sums->latency, (double)p->whole.latency).text);
    if (sums->loads)
        grid_addf(g, "%.1f", mean_latency(sums));
    else
        grid_add(g, "");
    grid_add(g, units_count((double)sums->samples).text);
}

static res_status print_levels(const load_profile *p, res_error *err)
{
    RES_SCOPED(grid_deinit) grid g = {0};
    grid_add_columns(&g, wait_columns, RES_COUNT_OF(wait_columns));
    grid_add_column(&g, "Loads", GRID_FIGURE);
    grid_add_column(&g, "Level", GRID_NAME);
    for (size_t i = 0; i < p->by_level.rows.count; i++) {
        const served *row = &p->by_level.rows.items[i];
        add_wait_cells(p, &g, &row->sums);
        grid_add(&g, units_share((double)row->sums.loads, (double)p->whole.loads).text);
        grid_add(&g, row->level);
    }
    return report_print(p->r, &g, err);
}

static res_status print_places(const load_profile *p, uint64_t limit, res_error *err)
{
    RES_SCOPED(grid_deinit) grid g = {.hides_empty_columns = true};
    grid_add_columns(&g, wait_columns, RES_COUNT_OF(wait_columns));
    for (size_t rank = 0; rank <= OTHER_LEVELS; rank++)
        grid_add_column(&g, rank < OTHER_LEVELS ? usual_levels[rank].title : "Other", GRID_FIGURE);
    grouping_add_readable_columns(&g, &p->r->by);
    for (size_t i = 0; i < p->by_place.rows.count && grid_row_count(&g) < limit; i++) {
        if (!starts_place(p, i))
            continue;
        const place *row = &p->places.items[p->by_place.rows.items[i].place];
        add_wait_cells(p, &g, &row->sums);
        for (size_t rank = 0; rank <= OTHER_LEVELS; rank++) {
            double loads = (double)row->loads_by_rank[rank];
            grid_add(&g, loads > 0 ? units_share(loads, (double)row->sums.loads).text : "");
        }
        grouping_add_readable_cells(&g, &p->r->by, &row->key);
    }
    return report_print(p->r, &g, err);
}

static res_status print_readable(const load_profile *p, res_error *err)
{
    const report *r = p->r;
    uint64_t limit = r->row_limit ? r->row_limit : TEXT_ROWS;
    char runs[128] = "";
    if (p->latency->run_count > 1)
        snprintf(runs, sizeof runs, " of %s runs", units_count((double)p->latency->run_count).text);
    report_print_line(r, STYLE_BOLD, "Loads waited %.1f cycles on average (%s sample%s%s)",
                      mean_latency(&p->whole), units_count((double)p->whole.samples).text,
                      res_plural((uint64_t)p->whole.samples), runs);
    putc('\n', r->out);
    RES_TRY(print_levels(p, err));
    putc('\n', r->out);
    RES_TRY(print_places(p, limit, err));
    putc('\n', r->out);
    report_print_line(r, STYLE_DIM,
                      "Latency is the share of all cycles waited, and Mean is in cycles. A level's "
                      "column is its share of the row's loads. Loads below the event's threshold "
                      "(ldlat) are not sampled.");
    if (p->places.count > limit)
        report_print_line(r, STYLE_DIM, "%s more row%s: --top N shows them.",
                          units_count((double)(p->places.count - limit)).text,
                          res_plural(p->places.count - limit));
    return RES_OK;
}

static void explain_absence(const load_profile *p)
{
    const char *name = res_result_name(p->r->result);
    const char *text = p->latency && p->r->picks_samples
                           ? "no load passes the filter"
                           : "it has no samples of loads; rcollect --analysis memory and perf mem "
                             "record take them, where the CPU can";
    if (p->r->format == FORMAT_TEXT)
        report_print_line(p->r, STYLE_PLAIN, "%s: %s.", name, text);
    else
        cli_remark("%s: %s", name, text);
}

res_status report_memory(const report *r, res_error *err)
{
    RES_SCOPED(load_profile_deinit) load_profile p = {r};
    RES_TRY(add_events(&p, err));
    if (!p.whole.loads)
        explain_absence(&p);
    if (r->format != FORMAT_TEXT)
        return print_exact(&p, err);
    return p.whole.loads ? print_readable(&p, err) : RES_OK;
}
