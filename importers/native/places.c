#include "importers/native/places.h"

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

bool res_hunt_is_over(const res_hunt *hunt)
{
    return hunt->found.mapping && (hunt->wants_debug || !hunt->found.is_debug_only);
}

static void try_path(res_hunt *hunt, const char *path)
{
    res_elf_file file;
    if (res_hunt_is_over(hunt) || !res_elf_file_open(&file, path))
        return;
    bool is_better = !hunt->found.mapping || !file.is_debug_only;
    if (is_better && (hunt->accepts ? hunt->accepts(hunt, &file)
                                    : res_build_id_matches(hunt->build_id, file.build_id))) {
        res_elf_file_close(&hunt->found);
        hunt->found = file;
    } else {
        res_elf_file_close(&file);
    }
}

void res_hunt_try(res_hunt *hunt, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    int length = vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    if (length > 0 && length < PATH_MAX)
        try_path(hunt, path);
}

void res_hunt_try_roots(res_hunt *hunt, const char *path_format, ...)
{
    RES_AUTO_FREE char *path = NULL;
    va_list arguments;
    va_start(arguments, path_format);
    if (vasprintf(&path, path_format, arguments) < 0)
        path = NULL;
    va_end(arguments);
    if (!path || path[0] != '/')
        return;
    if (hunt->search->symfs)
        res_hunt_try(hunt, "%s%s", hunt->search->symfs, path);
    try_path(hunt, path);
    if (hunt->live_pid)
        res_hunt_try(hunt, "/proc/%d/root%s", hunt->live_pid, path);
}

/* FOLDER/.build-id/xx/yyyy, with the endings of perf's cache and of the distributions. */
static void try_build_id_folder(res_hunt *hunt, const char *root, const char *folder, int length)
{
    static const char *const endings[] = {"/elf", "/vdso", "", "/debug", ".debug"};
    for (size_t i = 0; root && i < RES_COUNT_OF(endings); i++)
        res_hunt_try(hunt, "%s%s/.build-id/%.2s/%.*s%s", root, folder, hunt->build_id, length - 2,
                     hunt->build_id + 2, endings[i]);
}

/* The id comes from a recording, and goes into paths and URLs. */
static bool has_usable_id(const res_hunt *hunt)
{
    size_t length = strspn(hunt->build_id, "0123456789abcdef");
    return length > 2 && length < RES_BUILD_ID_CAPACITY && hunt->build_id[length] == '\0';
}

/* The length of an id of 8 or 16 bytes without old perf's padding. */
static int unpadded_length(const char *id)
{
    int length = (int)strlen(id);
    if (length != OLD_PERF_ID_LENGTH)
        return length;
    return is_all_zeros(id + 16) ? 16 : is_all_zeros(id + 32) ? 32 : length;
}

static void try_folders_with_length(res_hunt *hunt, int length)
{
    try_build_id_folder(hunt, hunt->search->symfs, "", length);
    try_build_id_folder(hunt, hunt->search->symfs, "/.debug", length);
    try_build_id_folder(hunt, getenv("PERF_BUILDID_DIR"), "", length);
    try_build_id_folder(hunt, getenv("HOME"), "/.debug", length);
    for (int is_debug = 0; is_debug <= 1; is_debug++)
        res_hunt_try_roots(hunt, "/usr/lib/debug/.build-id/%.2s/%.*s%s", hunt->build_id, length - 2,
                           hunt->build_id + 2, is_debug ? ".debug" : "");
}

void res_hunt_try_build_id_folders(res_hunt *hunt)
{
    if (!has_usable_id(hunt))
        return;
    int length = (int)strlen(hunt->build_id);
    try_folders_with_length(hunt, length);
    if (unpadded_length(hunt->build_id) != length)
        try_folders_with_length(hunt, unpadded_length(hunt->build_id));
}

static void ask_debuginfod(res_hunt *hunt, void *library, const char *request)
{
    void *(*begin)(void) = dlsym(library, "debuginfod_begin");
    void (*end)(void *) = dlsym(library, "debuginfod_end");
    int (*find)(void *, const char *, int, char **) = dlsym(library, request);
    void *client = begin && end && find && !res_hunt_is_over(hunt) ? begin() : NULL;
    if (!client)
        return;
    char id[RES_BUILD_ID_CAPACITY];
    snprintf(id, sizeof id, "%.*s", unpadded_length(hunt->build_id), hunt->build_id);
    RES_AUTO_FREE char *cached_path = NULL;
    int fd = find(client, id, 0, &cached_path);
    if (fd >= 0) {
        close(fd);
        try_path(hunt, cached_path);
    }
    end(client);
}

void res_hunt_try_debuginfod(res_hunt *hunt)
{
    if (!hunt->search->uses_debuginfod || res_hunt_is_over(hunt) || !has_usable_id(hunt))
        return;
    /* Loaded on demand, since it brings curl and TLS with it, and those cannot be unloaded. */
    void *library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_NODELETE);
    if (!library)
        return;
    if (!hunt->wants_debug)
        ask_debuginfod(hunt, library, "debuginfod_find_executable");
    if (!hunt->found.mapping)
        ask_debuginfod(hunt, library, "debuginfod_find_debuginfo");
    dlclose(library);
}
