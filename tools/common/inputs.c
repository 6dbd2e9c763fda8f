#include "common/inputs.h"

#include "support/handles.h"
#include "support/text.h"

#include <errno.h>
#include <fts.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>

RES_DEFINE_SCOPED(FTS, fts_close)

void inputs_deinit(inputs *list)
{
    res_vec_deinit(&list->paths);
    res_arena_deinit(&list->texts);
}

static res_status add_path(inputs *list, const char *path, res_error *err)
{
    const char *copy = res_arena_copy(&list->texts, path, strlen(path));
    if (!copy)
        return res_fail_memory(err);
    return res_vec_push(&list->paths, copy, err);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static res_status add_entry(inputs *list, FTS *walk, FTSENT *entry, res_error *err)
{
    bool is_hidden = entry->fts_level > FTS_ROOTLEVEL &&
                     (entry->fts_name[0] == '.' || res_text_ends_with(entry->fts_name, ".old"));
    bool is_recording = entry->fts_info == FTS_D && res_import_is_recording_folder(entry->fts_path);
    if (is_hidden || is_recording)
        fts_set(walk, entry, FTS_SKIP);
    bool is_walked =
        entry->fts_info == FTS_D || entry->fts_info == FTS_DP || entry->fts_info == FTS_DC;
    /* FTS_DEFAULT is a pipe, a socket or a device. */
    if (is_hidden || (is_walked && !is_recording) || entry->fts_info == FTS_DEFAULT)
        return RES_OK;
    if (list->output && source_protect(entry->fts_path, list->output, NULL) != RES_OK) {
        cli_remark("%s is the output, and is not read", entry->fts_path);
        return RES_OK;
    }
    /* What cannot be read is added too, and named when it fails to open. */
    return add_path(list, entry->fts_path, err);
}

static res_status add_folder(inputs *list, const char *path, res_error *err)
{
    char *roots[] = {(char *)path, NULL};
    size_t before = list->paths.count;
    RES_SCOPED(fts_close_scoped) FTS *walk = fts_open(roots, FTS_LOGICAL, by_name);
    if (!walk)
        return res_fail_errno(err, "%s: cannot read", path);
    for (FTSENT *entry; errno = 0, (entry = fts_read(walk));)
        RES_TRY(add_entry(list, walk, entry, err));
    if (errno)
        return res_fail_errno(err, "%s: cannot read", path);
    if (list->paths.count == before)
        return res_fail(err, RES_E_FORMAT, "%s: the folder holds no files", path);
    return RES_OK;
}

res_status inputs_add(inputs *list, const char *path, res_error *err)
{
    struct stat status;
    if (!res_text_equals(path, "-") && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return add_folder(list, path, err);
    if (list->output)
        RES_TRY(source_protect(path, list->output, err));
    return add_path(list, path, err);
}

res_status inputs_add_listed(inputs *list, const char *list_path, res_error *err)
{
    bool is_standard_input = res_text_equals(list_path, "-");
    RES_SCOPED(fclose_scoped) FILE *opened = is_standard_input ? NULL : fopen(list_path, "re");
    FILE *file = is_standard_input ? stdin : opened;
    if (!file)
        return res_fail_errno(err, "%s: cannot open", list_path);
    if (list->output)
        RES_TRY(source_protect(list_path, list->output, err));
    RES_AUTO_FREE char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) >= 0;) {
        char *path = line + (res_text_starts_with(line, "\ufeff") ? strlen("\ufeff") : 0);
        path[strcspn(path, "\r\n")] = '\0';
        if (path[strspn(path, " \t")])
            RES_TRY(inputs_add(list, path, err));
    }
    return ferror(file) ? res_fail_errno(err, "%s: cannot read", list_path) : RES_OK;
}

/* An input that is read on a thread of its own, while the one before it is merged. */
typedef struct reading {
    const char *path;
    res_import_opts opts;
    pthread_t thread;
    bool has_thread;
    res_bytes remarks; /* held back, so that they come in the order of the inputs */
    res_status status;
    res_error error;
    res_result *result;
} reading;

static void hold_remark(void *context, const char *text)
{
    reading *r = context;
    if (res_vec_append(&r->remarks, text, strlen(text) + 1, NULL) != RES_OK)
        cli_remark("%s", text);
}

static void *read_input(void *context)
{
    reading *r = context;
    r->status = res_import_open(r->path, &r->opts, &r->result, &r->error);
    return NULL;
}

static void reading_start(reading *r, const char *path, const source_options *source, bool is_alone)
{
    *r = (reading){path, source_import_opts(source, false)};
    if (!is_alone) {
        r->opts.listener = (res_listener){hold_remark, NULL, r};
        r->has_thread = pthread_create(&r->thread, NULL, read_input, r) == 0;
    }
    if (!r->has_thread)
        read_input(r);
}

static void reading_wait(reading *r)
{
    if (r->has_thread)
        pthread_join(r->thread, NULL);
    r->has_thread = false;
}

static void reading_deinit(reading *r)
{
    reading_wait(r);
    res_vec_deinit(&r->remarks);
    res_result_close(RES_TAKE(r->result));
}

static res_status merge_one(inputs *list, source_options *source, const reading *r,
                            res_merger *merger, res_error *err)
{
    const char *remarks = (const char *)r->remarks.items;
    for (size_t at = 0; at < r->remarks.count; at += strlen(remarks + at) + 1)
        cli_remark("%s", remarks + at);
    if (r->status != RES_OK && (!list->skips_bad || r->status == RES_E_NO_MEMORY)) {
        *err = r->error;
        return r->status;
    }
    source->has_met_partial_input |=
        !r->result || (res_result_flags(r->result) & RES_RESULT_PARTIAL);
    if (r->result)
        return res_merger_add(merger, r->result, err);
    cli_remark("skipped %s", r->error.message);
    list->skipped++;
    return RES_OK;
}

static res_status merge_all(inputs *list, source_options *source, res_merger *merger,
                            res_error *err)
{
    RES_SCOPED(reading_deinit) reading even = {0};
    RES_SCOPED(reading_deinit) reading odd = {0};
    res_listener listener = cli_listener();
    size_t count = list->paths.count;
    if (count)
        reading_start(&even, list->paths.items[0], source, count == 1);
    for (size_t i = 0; i < count; i++) {
        reading *current = i % 2 ? &odd : &even;
        res_progress(&listener, i, count);
        if (i + 1 < count)
            reading_start(i % 2 ? &even : &odd, list->paths.items[i + 1], source, false);
        reading_wait(current);
        RES_TRY(merge_one(list, source, current, merger, err));
        reading_deinit(current);
    }
    cli_clear_progress();
    return RES_OK;
}

res_status inputs_merge(inputs *list, source_options *source, const char *collapse,
                        res_writer *writer, uint64_t *run_count, res_error *err)
{
    res_merger_opts opts = {RES_SIZE(res_merger_opts), .collapse = collapse,
                            .filter = source_filter(source), .listener = cli_listener()};
    RES_SCOPED(res_merger_destroy_scoped) res_merger *merger = NULL;
    RES_TRY(res_merger_create(writer, &opts, &merger, err));
    RES_TRY(merge_all(list, source, merger, err));
    if (list->skipped && list->skipped == list->paths.count)
        return res_fail(err, RES_E_FORMAT, "no input could be read");
    return res_merger_finish(merger, run_count, err);
}
