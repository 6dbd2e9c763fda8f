/* --embed-source. Which functions are hot is known only at the end, from the result itself. */
#include "rcollect/recording/collector.h"

#include "rcollect/system.h"
#include "support/handles.h"
#include "support/text.h"

/* A function is hot if it and its callees hold this share of an event. */
#define HOT_SHARE 0.005

static res_status list_hot_files(const res_catalog *catalog, uint32_t event, cli_words *paths,
                                 res_error *err)
{
    const res_table_opts opts = {RES_SIZE(res_table_opts), .by = RES_BY_FUNCTION};
    RES_SCOPED(res_table_destroy_scoped) res_table *table = NULL;
    RES_TRY(res_table_create(catalog, event, &opts, &table, err));
    double least = HOT_SHARE * (double)res_table_whole(table)->total;
    for (size_t i = 0; i < res_table_row_count(table); i++) {
        const res_row *row = res_table_row(table, i);
        const char *path = res_catalog_symbol(catalog, row->symbol)->file;
        if ((double)row->total >= least && path && *path)
            RES_TRY(res_vec_push(paths, path, err));
    }
    return RES_OK;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static res_status store_files(collector_state *collector, const cli_words *paths, res_error *err)
{
    RES_AUTO_VEC res_bytes content = {0};
    size_t stored = 0;
    size_t missing = 0;
    res_error first_miss = {0};
    for (size_t i = 0; i < paths->count; i++) {
        const char *path = paths->items[i];
        if (i > 0 && res_text_equals(path, paths->items[i - 1]))
            continue;
        if (system_read_whole(path, RES_MAX_ATTACHMENT_BYTES, &content,
                              missing ? NULL : &first_miss) != RES_OK) {
            missing++;
            continue;
        }
        const res_attachment source = {RES_SIZE(res_attachment), RES_ATTACHMENT_SOURCE, path,
                                       content.items, content.count};
        RES_TRY(res_writer_add_attachment(collector->file.writer, &source, err));
        stored++;
    }
    res_listener notes = notes_listener(&collector->notes);
    if (missing)
        res_remark(&notes, "embedded %zu source file%s, and left out %zu, such as %s", stored,
                   res_plural(stored), missing, first_miss.message);
    else
        res_remark(&notes, "embedded %zu source file%s%s", stored, res_plural(stored),
                   stored ? "" : ": no hot function has debug information (-g)");
    return RES_OK;
}

res_status collector_embed_source(collector_state *collector, res_error *err)
{
    RES_SCOPED(res_result_close_scoped) res_result *result = NULL;
    RES_TRY(res_result_open(collector->file.path, NULL, &result, err));
    RES_SCOPED(res_catalog_destroy_scoped) res_catalog *catalog = NULL;
    RES_TRY(res_catalog_create(result, NULL, &catalog, err));
    RES_AUTO_VEC cli_words paths = {0};
    for (uint32_t event = 0; event < res_catalog_event_count(catalog); event++)
        RES_TRY(list_hot_files(catalog, event, &paths, err));
    res_vec_sort(&paths, compare_paths);
    return store_files(collector, &paths, err);
}
