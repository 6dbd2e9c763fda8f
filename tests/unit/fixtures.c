#include "fixtures.h"

#include "support/hash.h"

#include <ftw.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

void fixture_fail(const char *what, const char *message)
{
    fail_msg("%s: %s", what, message);
    abort();
}

void fixture_assert_same_text(const char *found, const char *expected)
{
    size_t line = 0;
    size_t at = 0;
    for (; found[at] && found[at] == expected[at]; at++)
        line = found[at] == '\n' ? at + 1 : line;
    if (found[at] != expected[at])
        fail_msg("found:\n%.*s\nexpected:\n%.*s", (int)strcspn(found + line, "\n"), found + line,
                 (int)strcspn(expected + line, "\n"), expected + line);
}

int fixture_enter_folder(void **state)
{
    (void)state;
    char folder[] = "/tmp/libresult-test-XXXXXX";
    return mkdtemp(folder) && chdir(folder) == 0 ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

int fixture_leave_folder(void **state)
{
    (void)state;
    RES_AUTO_FREE char *folder = get_current_dir_name();
    if (!folder || !strstr(folder, "/libresult-test-") || chdir("/") != 0)
        return -1;
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

res_bytes fixture_read(const char *path)
{
    res_bytes bytes = {0};
    FILE *file = fopen(path, "rb");
    if (!file)
        fixture_fail(path, "cannot open");
    uint8_t buffer[4096];
    for (size_t size; (size = fread(buffer, 1, sizeof buffer, file));)
        MUST(res_vec_append(&bytes, buffer, size, &err));
    fclose(file);
    return bytes;
}

void fixture_write(const char *path, const void *bytes, size_t size)
{
    /* Some file systems flush a file that is truncated, which would slow the sweeps. */
    unlink(path);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file) != 0)
        fixture_fail(path, "cannot write");
}

void fixture_put_text(const char *path, const char *text)
{
    char folder[PATH_MAX];
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0700);
    }
    fixture_write(path, text, strlen(text));
}

uint32_t fixture_random(uint64_t *state, uint32_t bound)
{
    return (uint32_t)(res_hash_pair(++*state, 0x5eed) % bound);
}

static void keep_remark(void *context, const char *text)
{
    fixture_remarks *remarks = context;
    size_t used = strlen(remarks->text);
    snprintf(remarks->text + used, sizeof remarks->text - used, "%s\n", text);
}

res_listener fixture_listener(fixture_remarks *remarks)
{
    return (res_listener){keep_remark, NULL, remarks};
}

res_status fixture_merge(res_result *const *inputs, size_t count, const char *collapse,
                         res_result **out, res_error *err)
{
    AUTO_WRITER res_writer *writer = NULL;
    RES_SCOPED(res_merger_destroy_scoped) res_merger *merger = NULL;
    res_merger_opts opts = {RES_SIZE(res_merger_opts), .collapse = collapse};
    RES_TRY(res_writer_create("merged.res", NULL, &writer, err));
    RES_TRY(res_merger_create(writer, &opts, &merger, err));
    for (size_t i = 0; i < count; i++)
        RES_TRY(res_merger_add(merger, inputs[i], err));
    RES_TRY(res_merger_finish(merger, NULL, err));
    RES_TRY(res_writer_finish(writer, err));
    return res_result_open("merged.res", NULL, out, err);
}

static uint32_t spell_frame(res_writer *writer, char *text)
{
    res_module module = {RES_SIZE(res_module), .path = strsep(&text, "!")};
    res_function function = {RES_SIZE(res_function)};
    function.name = strsep(&text, "|");
    function.linkage_name = strsep(&text, "|");
    function.file = strsep(&text, "|");
    module.build_id = text;
    module.flags = strchr(module.path, '.') ? 0 : RES_MODULE_EXECUTABLE;
    function.flags = function.file && *function.file ? RES_FUNCTION_LOCAL : 0;
    res_location location = {.flags = RES_LOCATION_NO_ADDRESS};
    res_frame frame = {function.file};
    uint32_t id;
    MUST(res_writer_add_module(writer, &module, &location.module, &err));
    MUST(res_writer_add_function(writer, &function, &frame.function, &err));
    MUST(res_writer_add_location(writer, &location, &frame, function.name != NULL, &id, &err));
    return id;
}

res_result *fixture_spell(const res_event *events, const fixture_row *rows)
{
    static const res_event clock[] = {{.name = "cpu-clock", .unit = "nanoseconds"}, {0}};
    AUTO_WRITER res_writer *writer = NULL;
    uint32_t run;
    uint32_t index;
    MUST(res_writer_create_in_memory("spelled", NULL, &writer, &err));
    MUST(res_writer_begin_run(writer, NULL, &run, &err));
    for (events = events ? events : clock; events->name; events++) {
        res_event event = *events;
        event.struct_size = sizeof event;
        MUST(res_writer_add_event(writer, run, &event, &index, &err));
    }
    for (; rows->stack; rows++) {
        RES_AUTO_FREE char *text = strdup(rows->stack);
        res_sum sum = {rows->value, 1};
        for (char *rest = text, *frame; (frame = strsep(&rest, ";")) && *frame;)
            MUST(res_writer_add_stack(writer, sum.stack, spell_frame(writer, frame), &sum.stack,
                                      &err));
        MUST(res_writer_add_sum(writer, run, rows->event, &sum, &err));
    }
    res_result *result;
    MUST(res_writer_end_run(writer, run, NULL, &err));
    MUST(res_writer_take_result(writer, &result, &err));
    return result;
}
