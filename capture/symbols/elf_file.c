#include "capture/symbols/elf_file.h"

#include "support/hash.h"
#include "support/text.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

FILE *res_open_regular(const char *path)
{
    /* Merely opening a device can have effects, so look first; and again, in case it changed. */
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
    int fd = S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (fd < 0)
        return NULL;
    FILE *stream = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? fdopen(fd, "r") : NULL;
    if (!stream)
        close(fd);
    return stream;
}

const char *res_elf_section_header(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
    size_t names;
    *header = (GElf_Shdr){0};
    if (!gelf_getshdr(section, header) || elf_getshdrstrndx(elf, &names) != 0)
        return "";
    const char *name = elf_strptr(elf, names, header->sh_name);
    return name ? name : "";
}

Elf_Scn *res_elf_find_section(Elf *elf, const char *name, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (res_text_equals(res_elf_section_header(elf, section, header), name))
            return section;
    return NULL;
}

void res_build_id_spell(const void *bytes, ssize_t size, char text[RES_BUILD_ID_CAPACITY])
{
    text[0] = '\0';
    for (ssize_t i = 0; i < size && size <= RES_BUILD_ID_CAPACITY / 2; i++)
        snprintf(text + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
}

static bool read_headers(res_elf_file *file, Elf *elf)
{
    GElf_Ehdr header;
    size_t section_count;
    size_t names;
    if (!gelf_getehdr(elf, &header) || elf_getshdrnum(elf, &section_count) != 0)
        return false;
    const void *id = NULL;
    ssize_t id_size = dwelf_elf_gnu_build_id(elf, &id);
    res_build_id_spell(id, id_size, file->build_id);

    GElf_Shdr found;
    if (section_count == 0 || elf_getshdrstrndx(elf, &names) != 0 ||
        !gelf_getshdr(elf_getscn(elf, names), &found)) {
        file->headers[0].size = file->size; /* nothing says which parts will be read */
        return true;
    }
    file->headers[0].size =
        sizeof header + header.e_phoff + (uint64_t)header.e_phnum * header.e_phentsize;
    file->headers[1].offset = header.e_shoff;
    file->headers[1].size = gelf_fsize(elf, ELF_T_SHDR, section_count, EV_CURRENT);
    file->headers[2] = (struct res_file_range){found.sh_offset, found.sh_size};
    file->is_debug_only = res_elf_find_section(elf, ".text", &found) && found.sh_type == SHT_NOBITS;
    return true;
}

/* Takes over `elf` and `mapping`, either of which may be a failure. */
static bool finish_opening(res_elf_file *file, Elf *elf, void *mapping)
{
    file->mapping = mapping == MAP_FAILED ? NULL : mapping;
    bool is_open = file->mapping && read_headers(file, elf);
    elf_end(elf);
    if (!is_open)
        res_elf_file_close(file);
    return is_open;
}

int64_t res_file_time_ns(struct timespec time)
{
    int64_t ns;
    if (__builtin_mul_overflow(time.tv_sec, 1000000000, &ns) ||
        __builtin_add_overflow(ns, time.tv_nsec, &ns))
        return INT64_MAX;
    return ns;
}

/* Copies and archives set the time of modification back, but cannot do that to the birth. */
static int64_t written_unix_ns(int fd, const struct stat *status)
{
    struct timespec time = status->st_mtim;
    struct statx more;
    if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &more) == 0 && (more.stx_mask & STATX_BTIME) &&
        more.stx_btime.tv_sec > time.tv_sec)
        time = (struct timespec){more.stx_btime.tv_sec, more.stx_btime.tv_nsec};
    return res_file_time_ns(time);
}

static bool leads_to(const char *path, const struct stat *file, struct stat *now)
{
    return stat(path, now) == 0 && now->st_ino == file->st_ino && now->st_dev == file->st_dev;
}

/* A path through a process ends with that, and changes to the file would then go unseen. */
static char *copy_lasting_path(const char *path, const struct stat *file)
{
    struct stat now;
    RES_AUTO_FREE char *real = res_text_starts_with(path, "/proc/") ? realpath(path, NULL) : NULL;
    return real && leads_to(real, file, &now) ? RES_TAKE(real) : strdup(path);
}

bool res_elf_file_open(res_elf_file *file, const char *path)
{
    *file = (res_elf_file){0};
    RES_SCOPED(fclose_scoped) FILE *stream = res_open_regular(path);
    if (!stream || fstat(fileno(stream), &file->status) != 0 ||
        !(file->path = copy_lasting_path(path, &file->status)))
        return false;
    int fd = fileno(stream);
    struct statfs system;
    file->has_virtual_device =
        fstatfs(fd, &system) == 0 &&
        (system.f_type == OVERLAYFS_SUPER_MAGIC || (uint32_t)system.f_type == BTRFS_SUPER_MAGIC);
    file->written_unix_ns = written_unix_ns(fd, &file->status);
    file->size = (size_t)file->status.st_size;
    elf_version(EV_CURRENT);
    /* Only a shared mapping can be duplicated without its descriptor. */
    return finish_opening(file, elf_begin(fd, ELF_C_READ, NULL),
                          mmap(NULL, file->size, PROT_READ, MAP_SHARED, fd, 0));
}

bool res_elf_file_open_memory(res_elf_file *file, const void *bytes, size_t size)
{
    *file = (res_elf_file){.size = size};
    void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    elf_version(EV_CURRENT);
    Elf *elf = copy == MAP_FAILED ? NULL : elf_memory(memcpy(copy, bytes, size), size);
    return finish_opening(file, elf, copy);
}

void res_elf_file_close(res_elf_file *file)
{
    if (file->mapping)
        munmap(file->mapping, file->size);
    free(file->path);
    *file = (res_elf_file){0};
}

/* The kernel answers with an error where memcpy would raise SIGBUS. */
static bool copy_mapped(char *to, char *from, size_t size)
{
    while (size) {
        ssize_t copied = process_vm_readv(getpid(), &(struct iovec){to, size}, 1,
                                          &(struct iovec){from, size}, 1, 0);
        if (copied < 0 && (errno == EPERM || errno == ENOSYS)) /* a sandbox */
            return memcpy(to, from, size);
        if (copied <= 0)
            return false;
        to += copied;
        from += copied;
        size -= (size_t)copied;
    }
    return true;
}

bool res_elf_file_is_intact(const res_elf_file *file)
{
    const struct stat *then = &file->status;
    struct stat now;
    char last_byte;
    if (!file->path)
        return true;
    /* Of a file that is out of reach, one can only tell that it has not been cut short. */
    if (!leads_to(file->path, then, &now))
        return copy_mapped(&last_byte, (char *)file->mapping + file->size - 1, 1);
    return now.st_size == then->st_size && now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

res_binary_state res_elf_file_state(const res_elf_file *file)
{
    struct stat now;
    if (!file->path)
        return RES_BINARY_UNTOUCHED;
    if (!leads_to(file->path, &file->status, &now))
        return RES_BINARY_OUT_OF_SIGHT;
    return res_file_time_ns(now.st_ctim) == res_file_time_ns(file->status.st_ctim)
               ? RES_BINARY_UNTOUCHED
               : RES_BINARY_TOUCHED;
}

static bool pin_range(const res_elf_view *view, uint64_t offset, uint64_t size)
{
    if (offset > view->mapping_size || size > view->mapping_size - offset)
        return false;
    if (size == 0)
        return true;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *start = (char *)view->mapping + offset / page * page;
    size_t length = (offset % page + size + page - 1) / page * page;
    void *copy = mmap(NULL, length, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (copy == MAP_FAILED)
        return false;
    if (copy_mapped(copy, start, length) &&
        mremap(copy, length, length, MREMAP_MAYMOVE | MREMAP_FIXED, start) != MAP_FAILED)
        return true;
    munmap(copy, length);
    return false;
}

/* The place comes from mmap because ThreadSanitizer does not see mremap. If the twin landed where
 * another thread's pin_range had just moved a copy from, it would take the two for one memory. */
static void *map_twin(const res_elf_file *file)
{
    void *place = mmap(NULL, file->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (place == MAP_FAILED)
        return MAP_FAILED;
    void *twin = mremap(file->mapping, 0, file->size, MREMAP_MAYMOVE | MREMAP_FIXED, place);
    if (twin == MAP_FAILED)
        munmap(place, file->size);
    return twin;
}

/* A build id is not enough: strip, dwz and objcopy change a file and keep it. */
static uint64_t stamp_of(const res_elf_file *file)
{
    const struct stat *status = &file->status;
    const uint64_t facts[] = {status->st_dev, status->st_ino, file->size,
                              (uint64_t)res_file_time_ns(status->st_mtim),
                              (uint64_t)res_file_time_ns(status->st_ctim)};
    uint64_t of_id = res_hash_bytes(file->build_id, strlen(file->build_id), 0);
    return file->path ? res_hash_bytes(facts, sizeof facts, of_id) : 0;
}

res_elf_view res_elf_file_header_view(const res_elf_file *file)
{
    res_elf_view view = {0};
    void *twin = file->mapping ? map_twin(file) : MAP_FAILED;
    if (twin == MAP_FAILED)
        return view;
    view.mapping = twin;
    view.mapping_size = file->size;
    view.stamp = stamp_of(file);
    /* libelf writes to the section headers when it inflates, so they must be private anyway. */
    bool is_whole = true;
    for (size_t i = 0; is_whole && i < RES_COUNT_OF(file->headers); i++)
        is_whole = pin_range(&view, file->headers[i].offset, file->headers[i].size);
    if (is_whole && res_elf_file_is_intact(file))
        view.elf = elf_memory(view.mapping, view.mapping_size);
    if (!view.elf)
        res_elf_view_close(&view);
    return view;
}

res_elf_view res_elf_file_view(const res_elf_file *file)
{
    static const char *const names[] = {".eh_frame", ".eh_frame_hdr", ".debug_frame"};
    res_elf_view view = res_elf_file_header_view(file);
    for (size_t i = 0; i < RES_COUNT_OF(names); i++) {
        GElf_Shdr header;
        Elf_Scn *section = res_elf_find_section(view.elf, names[i], &header);
        if (section && header.sh_type != SHT_NOBITS && !res_elf_view_pin(&view, section))
            res_elf_view_close(&view);
    }
    return view;
}

void res_elf_view_close(res_elf_view *view)
{
    elf_end(view->elf);
    if (view->mapping)
        munmap(view->mapping, view->mapping_size);
    *view = (res_elf_view){0};
}

bool res_elf_view_pin(const res_elf_view *view, Elf_Scn *section)
{
    GElf_Shdr header;
    return gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
           pin_range(view, header.sh_offset, header.sh_size);
}

bool res_elf_view_pin_bytes(const res_elf_view *view, const void *bytes, size_t size)
{
    return pin_range(view, (uintptr_t)bytes - (uintptr_t)view->mapping, size);
}

Elf_Data *res_elf_view_read(const res_elf_view *view, Elf_Scn *section)
{
    Elf_Data *data = res_elf_view_pin(view, section) ? elf_getdata(section, NULL) : NULL;
    return data && data->d_buf && data->d_size ? data : NULL;
}
