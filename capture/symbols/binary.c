#include "capture/symbols/binary.h"

#include "capture/symbols/dwarf_cursor.h"
#include "capture/symbols/file_lookup.h"
#include "support/text.h"
#include "support/vec.h"

#include <elfutils/libdwelf.h>
#include <inttypes.h>
#include <link.h>
#include <sys/auxv.h>
#include <zlib.h>

typedef struct segment {
    uint64_t file_offset;
    uint64_t size;
    uint64_t elf_vaddr;
} segment;

struct res_binary {
    const res_binary_search *search;
    res_elf_file file;
    char *recorded_path;
    int32_t live_pid;
    RES_VEC(segment) segments;
    char *debuglink; /* NULL if none */
    uint32_t debuglink_crc;
};

RES_DEFINE_SCOPED(res_binary, res_binary_close)

/* How a file was reached, which decides what it takes to trust it when there is no build id. */
typedef enum found_by { BY_SYMFS, BY_PATH, BY_LIVE_PATH, BY_LIVE_MAPPING } found_by;

typedef struct candidate_check {
    const res_binary_query *query;
    found_by found_by;
    res_binary_miss miss;
} candidate_check;

static res_binary_miss judge(const res_binary_query *query, found_by way, const res_elf_file *file)
{
    if (*query->build_id)
        return res_build_id_matches(query->build_id, file->build_id) ? RES_BINARY_FOUND
                                                                     : RES_BINARY_DIFFERENT;
    if (way == BY_SYMFS || (way == BY_LIVE_MAPPING && !query->inode))
        return RES_BINARY_FOUND;
    if (!query->is_same_host || !query->inode)
        return RES_BINARY_UNPROVEN;
    if (file->status.st_ino != query->inode ||
        (file->status.st_dev != query->device && !file->has_virtual_device))
        return RES_BINARY_DIFFERENT;
    /* A rebuilt file often gets the inode of the old one, but not while a process holds that. */
    bool is_newer = query->recorded_unix_ns && file->written_unix_ns > query->recorded_unix_ns;
    return way == BY_PATH && is_newer ? RES_BINARY_DIFFERENT : RES_BINARY_FOUND;
}

static bool is_recorded_file(res_file_lookup *lookup, const res_elf_file *file)
{
    candidate_check *t = lookup->context;
    res_binary_miss verdict = judge(t->query, t->found_by, file);
    if (t->miss == RES_BINARY_ABSENT && verdict != RES_BINARY_FOUND)
        t->miss = verdict;
    return verdict == RES_BINARY_FOUND;
}

/* Without a build id, the first file that the user vouches for is the only one. */
static void try_symfs(res_file_lookup *lookup, const char *path)
{
    static const char *const endings[] = {"", ".debug"};
    for (size_t i = 0; i < RES_COUNT_OF(endings); i++) {
        res_file_lookup_try(lookup, "%s/%s%s", lookup->search->symfs, path, endings[i]);
        if (*lookup->build_id || !lookup->found.mapping)
            res_file_lookup_try(lookup, "%s/%s%s", lookup->search->symfs, res_base_name(path),
                                endings[i]);
    }
}

static void try_live_process(res_file_lookup *lookup, candidate_check *t, const char *path)
{
    const res_binary_query *query = t->query;
    t->found_by = BY_LIVE_PATH;
    res_file_lookup_try(lookup, "/proc/%d/root%s", query->live_pid, path);
    t->found_by = BY_LIVE_MAPPING;
    res_file_lookup_try(lookup, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, query->live_pid,
                        query->map_start, query->map_end);
    /* Unlike map_files this needs no privilege. It may well be another file, which is not reported.
     */
    res_binary_miss miss = t->miss;
    t->found_by = BY_LIVE_PATH;
    res_file_lookup_try(lookup, "/proc/%d/exe", query->live_pid);
    t->miss = miss;
}

static void try_own_vdso(res_file_lookup *lookup, const res_binary_query *query)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes it as a number. */
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    res_elf_file file;
    if (!header || res_file_lookup_is_over(lookup) ||
        !res_elf_file_open_memory(&file, header,
                                  header->e_shoff + (size_t)header->e_shnum * header->e_shentsize))
        return;
    /* A 32-bit process has another vDSO, and only its address gives that away. */
    bool is_our_class = !query->map_end || (query->map_end > UINT32_MAX) == (sizeof(void *) > 4);
    if (*query->build_id ? res_build_id_matches(query->build_id, file.build_id)
                         : query->is_same_host && is_our_class) {
        res_elf_file_close(&lookup->found);
        lookup->found = file;
    } else {
        res_elf_file_close(&file);
    }
}

static res_binary_miss find_file(res_binary *binary, const res_binary_query *query)
{
    const char *path = binary->recorded_path;
    candidate_check t = {query, BY_SYMFS, RES_BINARY_ABSENT};
    res_file_lookup lookup = {.search = binary->search,
                              .live_pid = query->live_pid,
                              .build_id = query->build_id,
                              .accepts = is_recorded_file,
                              .context = &t};
    if (binary->search->symfs)
        try_symfs(&lookup, path);
    if (res_text_equals(path, "[vdso]"))
        try_own_vdso(&lookup, query);
    if (path[0] == '/') {
        t.found_by = BY_PATH;
        res_file_lookup_try(&lookup, "%s", path);
        if (query->live_pid)
            try_live_process(&lookup, &t, path);
    }
    lookup.accepts = NULL;
    res_file_lookup_try_build_id_folders(&lookup);
    res_file_lookup_try_debuginfod(&lookup);
    binary->file = lookup.found;
    return lookup.found.mapping ? RES_BINARY_FOUND : t.miss;
}

static res_status read_segments(res_binary *binary, Elf *elf, res_error *err)
{
    uint64_t end = 0;
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
        if (header.p_type != PT_LOAD)
            continue;
        segment loaded = {header.p_offset, header.p_filesz, header.p_vaddr};
        if (binary->file.is_debug_only) {
            /* The offsets are gone, but linkers put a segment at the first one that is congruent
             * to its address. Past writable data, whose size on disk is gone too, nothing is sure.
             */
            if (header.p_flags & PF_W)
                break;
            uint64_t alignment = header.p_align ? header.p_align : 1;
            loaded.file_offset = end + (header.p_vaddr - end) % alignment;
            loaded.size = header.p_memsz;
            end = loaded.file_offset + loaded.size;
        }
        RES_TRY(res_vec_push(&binary->segments, loaded, err));
    }
    return RES_OK;
}

static res_status read_debuglink(res_binary *binary, const res_elf_view *view, res_error *err)
{
    GElf_Shdr header;
    if (!res_elf_view_pin(view, res_elf_find_section(view->elf, ".gnu_debuglink", &header)))
        return RES_OK;
    const char *name = dwelf_elf_gnu_debuglink(view->elf, &binary->debuglink_crc);
    if (name && !(binary->debuglink = strdup(name)))
        return res_fail_memory(err);
    return RES_OK;
}

const char *res_binary_miss_text(res_binary_miss miss)
{
    static const char *const reasons[] = {[RES_BINARY_ABSENT] = "not found",
                                          [RES_BINARY_DIFFERENT] = "the file is another build",
                                          [RES_BINARY_UNPROVEN] = "no build id to check it by",
                                          [RES_BINARY_UNREADABLE] = "the file cannot be read"};
    return reasons[miss];
}

size_t res_map_path_length(const char *path)
{
    static const char deleted[] = " (deleted)";
    return strlen(path) - (res_text_ends_with(path, deleted) ? strlen(deleted) : 0);
}

res_status res_binary_find(const res_binary_search *search, const res_binary_query *query,
                           res_binary **out, res_binary_miss *miss, res_error *err)
{
    RES_SCOPED(res_binary_close_scoped) res_binary *binary = NULL;
    *out = NULL;
    RES_TRY(res_allocate(&binary, 1, err));
    binary->search = search;
    binary->live_pid = query->live_pid;
    binary->recorded_path = strndup(query->path, res_map_path_length(query->path));
    if (!binary->recorded_path)
        return res_fail_memory(err);

    *miss = find_file(binary, query);
    if (*miss != RES_BINARY_FOUND)
        return RES_OK;
    RES_SCOPED(res_elf_view_close) res_elf_view view = res_elf_file_header_view(&binary->file);
    if (!view.elf) {
        *miss = RES_BINARY_UNREADABLE;
        return RES_OK;
    }
    RES_TRY(read_segments(binary, view.elf, err));
    RES_TRY(read_debuglink(binary, &view, err));
    *out = RES_TAKE(binary);
    return RES_OK;
}

void res_binary_close(res_binary *binary)
{
    if (!binary)
        return;
    res_elf_file_close(&binary->file);
    res_vec_deinit(&binary->segments);
    free(binary->recorded_path);
    free(binary->debuglink);
    free(binary);
}

const char *res_binary_build_id(const res_binary *binary)
{
    return binary->file.build_id;
}

bool res_binary_is_intact(const res_binary *binary)
{
    return res_elf_file_is_intact(&binary->file);
}

res_binary_state res_binary_check(const res_binary *binary)
{
    return res_elf_file_state(&binary->file);
}

bool res_binary_elf_vaddr(const res_binary *binary, uint64_t file_offset, uint64_t *elf_vaddr)
{
    for (size_t i = 0; i < binary->segments.count; i++) {
        const segment *loaded = &binary->segments.items[i];
        if (file_offset - loaded->file_offset < loaded->size) {
            *elf_vaddr = file_offset - loaded->file_offset + loaded->elf_vaddr;
            return true;
        }
    }
    return false;
}

res_elf_view res_binary_view(const res_binary *binary)
{
    return res_elf_file_view(&binary->file);
}

static bool has_crc(const res_elf_file *file, uint32_t wanted)
{
    RES_SCOPED(fclose_scoped) FILE *stream = res_open_regular(file->path);
    uint8_t block[1 << 16];
    uLong crc = 0;
    for (size_t size; stream && (size = fread(block, 1, sizeof block, stream));)
        crc = crc32_z(crc, block, size);
    return stream && crc == wanted;
}

static bool has_debug_sections(const res_elf_file *file)
{
    RES_SCOPED(res_elf_view_close) res_elf_view view = res_elf_file_header_view(file);
    GElf_Shdr header;
    return res_elf_find_section(view.elf, ".debug_info", &header) ||
           res_elf_find_section(view.elf, ".zdebug_info", &header) ||
           (file->is_debug_only && res_elf_find_section(view.elf, ".symtab", &header));
}

static bool is_debug_file(res_file_lookup *lookup, const res_elf_file *file)
{
    const res_binary *binary = lookup->context;
    if (file->status.st_ino == binary->file.status.st_ino &&
        file->status.st_dev == binary->file.status.st_dev)
        return false;
    if (*lookup->build_id && *file->build_id)
        return res_text_equals(lookup->build_id, file->build_id) && has_debug_sections(file);
    return binary->debuglink && has_crc(file, binary->debuglink_crc);
}

static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) : 0;
}

/* Tries `name` where GDB would, and beside the file that stands in for the recorded path. */
static void try_beside(res_file_lookup *lookup, const res_binary *binary, const char *name,
                       const char *ending)
{
    const char *path = binary->recorded_path;
    int length = folder_length(path);
    res_file_lookup_try_roots(lookup, "%.*s/%s%s", length, path, name, ending);
    res_file_lookup_try_roots(lookup, "%.*s/.debug/%s%s", length, path, name, ending);
    res_file_lookup_try_roots(lookup, "/usr/lib/debug%.*s/%s%s", length, path, name, ending);
    path = binary->file.path;
    if (path && !res_text_equals(path, binary->recorded_path)) {
        res_file_lookup_try(lookup, "%.*s/%s%s", folder_length(path), path, name, ending);
        res_file_lookup_try(lookup, "%.*s/.debug/%s%s", folder_length(path), path, name, ending);
    }
}

static res_file_lookup debug_lookup(const res_binary *binary, const char *build_id)
{
    return (res_file_lookup){.search = binary->search,
                             .live_pid = binary->live_pid,
                             .build_id = build_id,
                             .wants_debug = true};
}

static res_elf_view finish_debug_lookup(res_file_lookup *lookup)
{
    res_file_lookup_try_build_id_folders(lookup);
    res_file_lookup_try_debuginfod(lookup);
    res_elf_view view = res_elf_file_view(&lookup->found);
    res_elf_file_close(&lookup->found);
    return view;
}

res_elf_view res_binary_debug_view(const res_binary *binary)
{
    res_file_lookup lookup = debug_lookup(binary, binary->file.build_id);
    lookup.accepts = is_debug_file;
    lookup.context = (void *)binary;
    if (binary->debuglink)
        try_beside(&lookup, binary, binary->debuglink, "");
    try_beside(&lookup, binary, res_base_name(binary->recorded_path), ".debug");
    try_beside(&lookup, binary, res_base_name(binary->recorded_path), "");
    return finish_debug_lookup(&lookup);
}

res_supplement_link res_supplement_link_read(const res_elf_view *view)
{
    GElf_Shdr header;
    Elf_Data *data =
        res_elf_view_read(view, res_elf_find_section(view->elf, ".debug_sup", &header));
    if (!data)
        return (res_supplement_link){0};
    res_dwarf_cursor in = {data->d_buf, (const uint8_t *)data->d_buf + data->d_size};
    res_dwarf_take(&in, 3); /* the version, and which of the two files it is */
    const char *path = res_dwarf_text(&in);
    res_dwarf_cursor checksum = res_dwarf_take(&in, res_dwarf_leb128(&in, false));
    return (res_supplement_link){path, checksum.at, res_dwarf_left(&checksum)};
}

static bool is_shared_debug_file(res_file_lookup *lookup, const res_elf_file *file)
{
    if (res_build_id_matches(lookup->build_id, file->build_id))
        return true;
    RES_SCOPED(res_elf_view_close) res_elf_view view = res_elf_file_header_view(file);
    res_supplement_link link = res_supplement_link_read(&view);
    char checksum[RES_BUILD_ID_CAPACITY];
    res_build_id_spell(link.checksum, (ssize_t)link.checksum_size, checksum);
    return link.path && !*link.path && res_build_id_matches(lookup->build_id, checksum);
}

res_elf_view res_binary_shared_debug_view(const res_binary *binary, const char *path,
                                          const char *build_id)
{
    res_file_lookup lookup = debug_lookup(binary, build_id);
    lookup.accepts = is_shared_debug_file;
    if (path[0] == '/') {
        res_file_lookup_try_roots(&lookup, "%s", path);
    } else {
        try_beside(&lookup, binary, path, "");
        res_file_lookup_try_roots(&lookup, "/usr/lib/debug/.dwz/%s", res_base_name(path));
    }
    return finish_debug_lookup(&lookup);
}

static bool is_package(res_file_lookup *lookup, const res_elf_file *file)
{
    RES_SCOPED(res_elf_view_close) res_elf_view view = res_elf_file_header_view(file);
    GElf_Shdr header;
    (void)lookup;
    return res_elf_find_section(view.elf, ".debug_cu_index", &header) != NULL;
}

res_elf_view res_binary_package_view(const res_binary *binary)
{
    res_file_lookup lookup = debug_lookup(binary, "");
    lookup.accepts = is_package;
    try_beside(&lookup, binary, res_base_name(binary->recorded_path), ".dwp");
    return finish_debug_lookup(&lookup);
}
