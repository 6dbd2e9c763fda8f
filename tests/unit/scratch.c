#include "scratch.h"

#include "capture/symbols/symbol_source.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static res_arena texts;
static const char *folder;
static RES_VEC(res_binary *) binaries;
static RES_VEC(res_symbols *) handles;

int scratch_enter(void **state)
{
    (void)state;
    char *made = mkdtemp(scratch_text("/tmp/result-test-XXXXXX"));
    RES_AUTO_FREE char *real = made ? realpath(made, NULL) : NULL;
    if (!real)
        return -1;
    folder = scratch_text("%s", real);
    return chdir(folder) || setenv("HOME", folder, 1) || unsetenv("PERF_BUILDID_DIR") ||
           unsetenv("DEBUGINFOD_URLS");
}

int scratch_leave(void **state)
{
    (void)state;
    for (size_t i = 0; i < handles.count; i++)
        res_symbols_close(handles.items[i]);
    for (size_t i = 0; i < binaries.count; i++)
        res_binary_close(binaries.items[i]);
    res_vec_deinit(&handles);
    res_vec_deinit(&binaries);
    scratch_run("rm -r '%s'", folder);
    res_arena_deinit(&texts);
    texts = (res_arena){0};
    return chdir("/");
}

static __attribute__((format(printf, 1, 0))) char *format_text(const char *format,
                                                               va_list arguments)
{
    RES_AUTO_FREE char *text = NULL;
    assert_true(vasprintf(&text, format, arguments) >= 0);
    return res_arena_printf(&texts, "%s", text);
}

char *scratch_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text(format, arguments);
    va_end(arguments);
    return text;
}

const char *scratch_path(const char *name)
{
    return name[0] == '/' ? name : scratch_text("%s/%s", folder, name);
}

char *scratch_run(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *command = format_text(format, arguments);
    va_end(arguments);
    FILE *pipe = popen(command, "r");
    assert_non_null(pipe);
    RES_AUTO_FREE char *output = NULL;
    size_t capacity = 0;
    ssize_t size = getdelim(&output, &capacity, '\0', pipe);
    if (pclose(pipe) != 0)
        fail_msg("failed: %s", command);
    return res_arena_copy(&texts, output, size > 0 ? (size_t)size - (output[size - 1] == '\n') : 0);
}

res_binary_query scratch_query(const char *name, bool has_build_id)
{
    struct stat status;
    struct timespec now;
    assert_int_equal(stat(name, &status), 0);
    clock_gettime(CLOCK_REALTIME, &now);
    return (res_binary_query){
        .path = scratch_path(name),
        .build_id =
            has_build_id ? scratch_run("readelf -n %s | sed -n 's/.*Build ID: //p'", name) : "",
        .device = status.st_dev,
        .inode = status.st_ino,
        .recorded_unix_ns = now.tv_sec * 1000000000 + now.tv_nsec,
        .is_same_host = true};
}

scratch_code scratch_text_section(const char *name)
{
    char *row = scratch_run("readelf -SW %s | sed -n 's/.* \\.text  *PROGBITS//p'", name);
    scratch_code code;
    code.elf_vaddr = strtoull(row, &row, 16);
    code.file_offset = strtoull(row, &row, 16);
    code.size = strtoull(row, &row, 16);
    assert_true(code.size > 0);
    return code;
}

uint64_t scratch_offset_of(const char *name, const char *symbol)
{
    scratch_code code = scratch_text_section(name);
    const char *row = scratch_run("llvm-nm -n %s | grep ' %s$'", name, symbol);
    return strtoull(row, NULL, 16) - code.elf_vaddr + code.file_offset;
}

res_symbols *scratch_open(const res_binary_search *search, res_binary_query query)
{
    static const res_binary_search usual = {0};
    res_binary *binary;
    res_binary_miss miss;
    res_symbols *symbols;
    assert_int_equal(res_binary_find(search ? search : &usual, &query, &binary, &miss, NULL),
                     RES_OK);
    assert_int_equal(miss, RES_BINARY_FOUND);
    assert_int_equal(res_vec_push(&binaries, binary, NULL), RES_OK);
    assert_int_equal(res_symbols_open_binary(binary, &symbols, NULL), RES_OK);
    assert_int_equal(res_vec_push(&handles, symbols, NULL), RES_OK);
    return symbols;
}

res_symbols *scratch_open_file(const char *name)
{
    return scratch_open(NULL, scratch_query(name, false));
}

res_function scratch_function_at(res_symbols *symbols, uint64_t offset)
{
    const res_named_frame *frames;
    size_t count;
    assert_int_equal(res_symbols_look_up(symbols, offset, &frames, &count, NULL), RES_OK);
    return count ? frames[count - 1].function : res_function_named("");
}
