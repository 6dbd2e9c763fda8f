#include "capture/symbols/file_lookup.h"

#include "support/text.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdarg.h>
#include <unistd.h>

#define OLD_PERF_ID_LENGTH 40

static bool is_all_zeros(const char *text)
{
    return text[strspn(text, "0")] == '\0';
}

bool res_build_id_matches(const char *recorded, const char *actual)
{
    if (!*actual || strlen(recorded) != OLD_PERF_ID_LENGTH)
        return *actual && res_text_equals(recorded, actual);
    return res_text_starts_with(actual, recorded) ||
           (res_text_starts_with(recorded, actual) && is_all_zeros(recorded + strlen(actual)));
}

bool res_file_lookup_is_over(const res_file_lookup *lookup)
{
    return lookup->found.mapping && (lookup->wants_debug || !lookup->found.is_debug_only);
}

static void try_path(res_file_lookup *lookup, const char *path)
{
    res_elf_file file;
    if (res_file_lookup_is_over(lookup) || !res_elf_file_open(&file, path))
        return;
    bool is_better = !lookup->found.mapping || !file.is_debug_only;
    if (is_better && (lookup->accepts ? lookup->accepts(lookup, &file)
                                      : res_build_id_matches(lookup->build_id, file.build_id))) {
        res_elf_file_close(&lookup->found);
        lookup->found = file;
    } else {
        res_elf_file_close(&file);
    }
}

void res_file_lookup_try(res_file_lookup *lookup, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    int length = vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    if (length > 0 && length < PATH_MAX)
        try_path(lookup, path);
}

void res_file_lookup_try_roots(res_file_lookup *lookup, const char *path_format, ...)
{
    RES_AUTO_FREE char *path = NULL;
    va_list arguments;
    va_start(arguments, path_format);
    if (vasprintf(&path, path_format, arguments) < 0)
        path = NULL;
    va_end(arguments);
    if (!path || path[0] != '/')
        return;
    if (lookup->search->symfs)
        res_file_lookup_try(lookup, "%s%s", lookup->search->symfs, path);
    try_path(lookup, path);
    if (lookup->live_pid)
        res_file_lookup_try(lookup, "/proc/%d/root%s", lookup->live_pid, path);
}

/* FOLDER/.build-id/xx/yyyy, with the endings of perf's cache and of the distributions. */
static void try_build_id_folder(res_file_lookup *lookup, const char *root, const char *folder,
                                int length)
{
    static const char *const endings[] = {"/elf", "/vdso", "", "/debug", ".debug"};
    for (size_t i = 0; root && i < RES_COUNT_OF(endings); i++)
        res_file_lookup_try(lookup, "%s%s/.build-id/%.2s/%.*s%s", root, folder, lookup->build_id,
                            length - 2, lookup->build_id + 2, endings[i]);
}

/* The id comes from a recording, and goes into paths and URLs. */
static bool has_usable_id(const res_file_lookup *lookup)
{
    size_t length = strspn(lookup->build_id, "0123456789abcdef");
    return length > 2 && length < RES_BUILD_ID_CAPACITY && lookup->build_id[length] == '\0';
}

/* The length of an id of 8 or 16 bytes without old perf's padding. */
static int unpadded_length(const char *id)
{
    int length = (int)strlen(id);
    if (length != OLD_PERF_ID_LENGTH)
        return length;
    return is_all_zeros(id + 16) ? 16 : is_all_zeros(id + 32) ? 32 : length;
}

static void try_folders_with_length(res_file_lookup *lookup, int length)
{
    try_build_id_folder(lookup, lookup->search->symfs, "", length);
    try_build_id_folder(lookup, lookup->search->symfs, "/.debug", length);
    try_build_id_folder(lookup, getenv("PERF_BUILDID_DIR"), "", length);
    try_build_id_folder(lookup, getenv("HOME"), "/.debug", length);
    for (int is_debug = 0; is_debug <= 1; is_debug++)
        res_file_lookup_try_roots(lookup, "/usr/lib/debug/.build-id/%.2s/%.*s%s", lookup->build_id,
                                  length - 2, lookup->build_id + 2, is_debug ? ".debug" : "");
}

void res_file_lookup_try_build_id_folders(res_file_lookup *lookup)
{
    if (!has_usable_id(lookup))
        return;
    int length = (int)strlen(lookup->build_id);
    try_folders_with_length(lookup, length);
    if (unpadded_length(lookup->build_id) != length)
        try_folders_with_length(lookup, unpadded_length(lookup->build_id));
}

static void ask_debuginfod(res_file_lookup *lookup, void *library, const char *request)
{
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    int (*find)(void *, const char *, int, char **) = dlsym(library, request);
    void *client = begin && end && find && !res_file_lookup_is_over(lookup) ? begin() : NULL;
    if (!client)
        return;
    char id[RES_BUILD_ID_CAPACITY];
    snprintf(id, sizeof id, "%.*s", unpadded_length(lookup->build_id), lookup->build_id);
    RES_AUTO_FREE char *cached_path = NULL;
    int fd = find(client, id, 0, &cached_path);
    if (fd >= 0) {
        close(fd);
        try_path(lookup, cached_path);
    }
    end(client);
}

void res_file_lookup_try_debuginfod(res_file_lookup *lookup)
{
    if (!lookup->search->uses_debuginfod || res_file_lookup_is_over(lookup) ||
        !has_usable_id(lookup))
        return;
    /* Loaded on demand, since it brings curl and TLS with it, and those cannot be unloaded. */
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!library)
        return;
    if (!lookup->wants_debug)
        ask_debuginfod(lookup, library, "debuginfod_find_executable");
    if (!lookup->found.mapping)
        ask_debuginfod(lookup, library, "debuginfod_find_debuginfo");
    dlclose(library);
}
