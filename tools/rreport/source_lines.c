#include "rreport/source_lines.h"

#include "support/handles.h"
#include "support/pool.h"
#include "support/text.h"

typedef struct line_collector {
    source_lines *all;
    const res_catalog *catalog;
    res_pool files;
    res_pool places; /* their ids are positions in all->lines */
    struct leaf {
        int64_t self;
        uint64_t samples;
        bool is_of_other_event;
    } * leaves; /* by location */
    struct mark {
        uint32_t location_plus_one; /* the last that was charged to it */
        const char *build_id;
    } * marks; /* by symbol */
} line_collector;

void source_lines_deinit(source_lines *all)
{
    res_vec_deinit(&all->lines);
    free(all->functions);
    *all = (source_lines){0};
}

static void line_collector_deinit(line_collector *g)
{
    res_pool_deinit(&g->files);
    res_pool_deinit(&g->places);
    free(g->leaves);
    free(g->marks);
}

/* As in a table, a file is known by its base name, since builds differ in their folders. */
static res_status find_place(line_collector *g, res_frame frame, uint32_t *id, res_error *err)
{
    const char *base_name = res_base_name(frame.file);
    RES_TRY(res_pool_intern_text(&g->files, &base_name, err));
    uint32_t place[] = {res_pool_entry_id(base_name), frame.function, frame.line};
    return res_pool_intern(&g->places, place, sizeof place, id, err);
}

static res_status find_line(line_collector *g, res_frame frame, source_line **out, res_error *err)
{
    uint32_t id;
    RES_TRY(find_place(g, frame, &id, err));
    if (id == g->all->lines.count)
        RES_TRY(res_vec_push(&g->all->lines,
                             ((source_line){frame.file, frame.function, frame.line}), err));
    *out = &g->all->lines.items[id];
    return RES_OK;
}

static res_status add_totals(line_collector *g, uint32_t event, res_error *err)
{
    const res_table_opts by_line = {RES_SIZE(res_table_opts), .by = RES_BY_LINE};
    RES_SCOPED(res_table_destroy_scoped) res_table *table = NULL;
    RES_TRY(res_table_create(g->catalog, event, &by_line, &table, err));
    g->all->run_count = res_table_whole(table)->run_count;
    const res_row *row;
    for (size_t i = 0; (row = res_table_row(table, i)); i++) {
        res_frame frame = {row->file, row->symbol,
                           row->number == RES_NO_ID ? 0 : (uint32_t)row->number};
        source_line *line;
        RES_TRY(find_line(g, frame, &line, err));
        line->total = row->total;
    }
    return RES_OK;
}

/* Making the table has shown that no sum of the event's values overflows. */
static res_status add_leaves(line_collector *g, uint32_t event, res_error *err)
{
    const res_stack *stacks = res_result_stacks(res_catalog_result(g->catalog));
    RES_SCOPED(res_sum_iterator_destroy_scoped) res_sum_iterator *sums = NULL;
    RES_TRY(res_sum_iterator_create(g->catalog, event, &sums, err));
    for (const res_sum *sum; (sum = res_sum_iterator_next(sums, NULL));) {
        if (!sum->stack)
            continue;
        struct leaf *leaf = &g->leaves[stacks[sum->stack].location];
        leaf->self += sum->value;
        leaf->samples += sum->count;
    }
    return RES_OK;
}

static res_status mark_leaves(line_collector *g, uint32_t event, res_error *err)
{
    const res_stack *stacks = res_result_stacks(res_catalog_result(g->catalog));
    RES_SCOPED(res_sum_iterator_destroy_scoped) res_sum_iterator *sums = NULL;
    RES_TRY(res_sum_iterator_create(g->catalog, event, &sums, err));
    for (const res_sum *sum; (sum = res_sum_iterator_next(sums, NULL));)
        g->leaves[stacks[sum->stack].location].is_of_other_event |= sum->stack && sum->value;
    return RES_OK;
}

/* Every function of the inline chain gets the location's own value, at its own line. */
static res_status charge_location(line_collector *g, uint32_t location, res_error *err)
{
    const res_result *result = res_catalog_result(g->catalog);
    const char *build_id =
        res_result_module(result, res_result_location(result, location)->module)->build_id;
    struct leaf leaf = g->leaves[location];
    size_t count;
    const res_frame *frames = res_catalog_frames(g->catalog, location, &count);
    for (size_t i = 0; i < count; i++) {
        struct mark *mark = &g->marks[frames[i].function];
        if (mark->location_plus_one == location + 1)
            continue;
        mark->location_plus_one = location + 1;
        if (*build_id && mark->build_id && !res_text_equals(mark->build_id, build_id))
            g->all->functions[frames[i].function].has_several_builds = true;
        mark->build_id = *build_id ? build_id : mark->build_id;
        if (!leaf.self && !leaf.samples && !leaf.is_of_other_event)
            continue;
        source_line *line;
        RES_TRY(find_line(g, frames[i], &line, err));
        line->self += leaf.self;
        line->samples += leaf.samples;
    }
    return RES_OK;
}

static bool is_listed(const source_line *line, const char *file)
{
    return line->number && *file && res_text_equals(res_base_name(line->file), res_base_name(file));
}

static int by_symbol_then_place(const void *left, const void *right, void *context)
{
    const source_function *functions = context;
    const source_line *a = left;
    const source_line *b = right;
    if (a->symbol != b->symbol)
        return RES_COMPARE(a->symbol, b->symbol);
    const char *file = functions[a->symbol].file;
    int order = RES_COMPARE(is_listed(b, file), is_listed(a, file));
    order = order ? order : strcmp(res_base_name(a->file), res_base_name(b->file));
    return order ? order : RES_COMPARE(a->number, b->number);
}

/* The file of a function's declaration if any figure lies there, else that of its heaviest line. */
static void choose_files(source_lines *all, const res_catalog *catalog)
{
    for (size_t i = 0; i < all->lines.count; i++) {
        const source_line *line = &all->lines.items[i];
        source_function *function = &all->functions[line->symbol];
        const char *declared = res_catalog_symbol(catalog, line->symbol)->file;
        if (is_listed(line, declared))
            function->file = declared;
        if (!is_listed(line, line->file) || (*declared && function->file == declared))
            continue;
        if (!function->hottest || line->total > function->hottest->total) {
            function->hottest = line;
            function->file = line->file;
        }
    }
}

static void describe_function(source_function *function, const res_symbol *symbol,
                              const source_line *lines, size_t count)
{
    function->hottest = NULL;
    function->lines = lines;
    for (const source_line *line = lines; line < lines + count; line++) {
        const source_line *hottest = function->hottest;
        function->self += line->self;
        if (!is_listed(line, function->file))
            continue;
        function->line_count++;
        if (!hottest || line->self > hottest->self ||
            (line->self == hottest->self && line->total > hottest->total))
            function->hottest = line;
    }
    function->strays = lines + function->line_count;
    function->stray_count = count - function->line_count;
    if (!function->line_count)
        return;
    bool starts_here =
        function->file == symbol->file && symbol->start_line && symbol->start_line <= lines->number;
    function->first_line = starts_here ? (uint32_t)symbol->start_line : lines->number;
}

res_status source_lines_gather(source_lines *all, const res_catalog *catalog, uint32_t event,
                               res_error *err)
{
    RES_SCOPED(line_collector_deinit) line_collector g = {all, catalog};
    uint32_t location_count = res_result_location_count(res_catalog_result(catalog));
    uint32_t symbol_count = res_catalog_symbol_count(catalog);
    RES_TRY(res_allocate(&all->functions, symbol_count, err));
    RES_TRY(res_allocate(&g.marks, symbol_count, err));
    RES_TRY(res_allocate(&g.leaves, location_count, err));
    RES_TRY(add_totals(&g, event, err));
    RES_TRY(add_leaves(&g, event, err));
    for (uint32_t i = 0; all->has_lines_of_other_events && i < res_catalog_event_count(catalog);
         i++)
        RES_TRY(i == event ? RES_OK : mark_leaves(&g, i, err));
    for (uint32_t location = 0; location < location_count; location++)
        RES_TRY(charge_location(&g, location, err));
    for (uint32_t symbol = 0; symbol < symbol_count; symbol++)
        all->functions[symbol].file = "";
    choose_files(all, catalog);
    source_line *lines = all->lines.items;
    if (lines)
        qsort_r(lines, all->lines.count, sizeof *lines, by_symbol_then_place, all->functions);
    for (size_t first = 0, end = 0; lines && first < all->lines.count; first = end) {
        uint32_t symbol = lines[first].symbol;
        while (end < all->lines.count && lines[end].symbol == symbol)
            end++;
        describe_function(&all->functions[symbol], res_catalog_symbol(catalog, symbol),
                          lines + first, end - first);
    }
    return RES_OK;
}

res_status source_lines_charge(const res_catalog *catalog, const source_line *lines, size_t count,
                               row_charges *charges, res_error *err)
{
    RES_SCOPED(line_collector_deinit) line_collector g = {NULL, catalog};
    RES_TRY(res_allocate(&g.marks, res_catalog_symbol_count(catalog), err));
    RES_AUTO_VEC res_ids rows = {0}; /* by place */
    for (uint32_t i = 0, id; i < count; i++) {
        RES_TRY(
            find_place(&g, (res_frame){lines[i].file, lines[i].symbol, lines[i].number}, &id, err));
        RES_TRY(id < rows.count ? RES_OK : res_vec_push(&rows, i, err));
        g.marks[lines[i].symbol].location_plus_one = UINT32_MAX; /* 0 stays for other symbols */
    }
    for (uint32_t at = 0; at < res_result_location_count(res_catalog_result(catalog)); at++) {
        size_t depth;
        const res_frame *frames = res_catalog_frames(catalog, at, &depth);
        for (size_t i = 0; i < depth; i++) {
            uint32_t *last = &g.marks[frames[i].function].location_plus_one;
            uint32_t id;
            if (!*last || *last == at + 1)
                continue;
            *last = at + 1;
            RES_TRY(find_place(&g, frames[i], &id, err));
            if (id < rows.count)
                RES_TRY(res_vec_push(charges, ((row_charge){at, rows.items[id]}), err));
        }
    }
    return RES_OK;
}
