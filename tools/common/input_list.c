#include "common/input_list.h"

#include "common/read_ahead.h"
#include "support/handles.h"
#include "support/text.h"

#include <errno.h>
#include <fts.h>
#include <stdio.h>
#include <sys/stat.h>

RES_DEFINE_SCOPED(FTS, fts_close)
RES_DEFINE_SCOPED(read_ahead, read_ahead_destroy)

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
    if (list->output && input_protect(entry->fts_path, list->output, NULL) != RES_OK) {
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
        RES_TRY(input_protect(path, list->output, err));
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
        RES_TRY(input_protect(list_path, list->output, err));
    RES_AUTO_FREE char *line = NULL;
    for (size_t capacity = 0; getline(&line, &capacity, file) >= 0;) {
        char *path = line + (res_text_starts_with(line, "\ufeff") ? strlen("\ufeff") : 0);
        path[strcspn(path, "\r\n")] = '\0';
        if (path[strspn(path, " \t")])
            RES_TRY(inputs_add(list, path, err));
    }
    return ferror(file) ? res_fail_errno(err, "%s: cannot read", list_path) : RES_OK;
}

static res_status merge_next(inputs *list, input_options *source, read_ahead *ahead,
                             res_merger *merger, res_error *err)
{
    const res_result *result = NULL;
    res_status status = read_ahead_next(ahead, &result, err);
    if (status != RES_OK && (!list->skips_bad || status == RES_E_NO_MEMORY))
        return status;
    source->has_met_partial_input |= !result || (res_result_flags(result) & RES_RESULT_PARTIAL);
    if (result)
        return res_merger_add(merger, result, err);
    cli_remark("skipped %s", err->message);
    list->skipped++;
    return RES_OK;
}

enum { LAST_TURN = 3 };

/* Of a run's copies a merge keeps the first, so the formats that keep the most go first. */
static int turn_of(const char *path)
{
    bool is_exact = res_text_ends_with(path, ".res") || res_text_ends_with(path, ".csv");
    return is_exact                                 ? 0
           : res_text_ends_with(path, ".pb.gz")     ? LAST_TURN
           : res_text_ends_with(path, ".perf.data") ? LAST_TURN - 1
                                                    : 1;
}

static res_status merge_all(inputs *list, input_options *source, res_merger *merger, res_error *err)
{
    const res_import_opts opts = input_import_opts(source, false);
    RES_AUTO_VEC cli_words ordered = {0};
    for (int turn = 0; turn <= LAST_TURN; turn++) {
        for (size_t i = 0; i < list->paths.count; i++) {
            if (turn_of(list->paths.items[i]) == turn)
                RES_TRY(res_vec_push(&ordered, list->paths.items[i], err));
        }
    }
    RES_SCOPED(read_ahead_destroy_scoped) read_ahead *ahead = NULL;
    RES_TRY(read_ahead_create(&ordered, &opts, &ahead, err));
    res_listener listener = cli_listener();
    for (size_t i = 0; i < list->paths.count; i++) {
        res_progress(&listener, i, list->paths.count);
        RES_TRY(merge_next(list, source, ahead, merger, err));
    }
    cli_clear_progress();
    return RES_OK;
}

res_status inputs_merge(inputs *list, input_options *source, const char *collapse,
                        res_writer *writer, uint64_t *run_count, res_error *err)
{
    res_merger_opts opts = {RES_SIZE(res_merger_opts), .collapse = collapse,
                            .filter = input_filter(source), .listener = cli_listener()};
    RES_SCOPED(res_merger_destroy_scoped) res_merger *merger = NULL;
    RES_TRY(res_merger_create(writer, &opts, &merger, err));
    RES_TRY(merge_all(list, source, merger, err));
    if (list->skipped && list->skipped == list->paths.count)
        return res_fail(err, RES_E_FORMAT, "no input could be read");
    return res_merger_finish(merger, run_count, err);
}
