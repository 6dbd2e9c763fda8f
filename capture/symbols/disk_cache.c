/* An entry is a file that gets its name once it is whole, and is never written to again. So there
 * are no locks, and a reader's mapping stays good when the file is replaced or removed. */
#include "capture/symbols/disk_cache.h"

#include "support/descriptor.h"
#include "support/text.h"
#include "support/vec.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define ENDING ".cache"
#define MAGIC "rescach1"

enum {
    /* After larger writes, the kernel maps as much at a touch, and it counts as our memory. */
    BLOCK_BYTES = 64 << 10,
    /* Without this, a job that needs more than fits would write everything anew each time. */
    SPARED_SECONDS = 600,
    FREE_SPACE_PER_BYTE = 8 /* the result may have to fit on the same disk */
};

/* It follows the bytes, so that they begin at a page and are written in whole pages. */
typedef struct entry_trailer {
    char magic[8];
    uint64_t key;
    uint64_t checksum;
} entry_trailer;

RES_DEFINE_SCOPED(DIR, closedir)

/* ---- The folder ---- */

/* Under sudo, the home may be another user's, and a folder of root's would be in their way. */
static int enter_folder(int parent, const char *name)
{
    struct stat status;
    if (parent < 0 || fstat(parent, &status) != 0 || (status.st_uid && status.st_uid != geteuid()))
        return -1;
    mkdirat(parent, name, S_IRWXU);
    return openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int open_cache_home(void)
{
    const char *given = secure_getenv("XDG_CACHE_HOME");
    const char *home = secure_getenv("HOME");
    char path[PATH_MAX];
    int length = given && given[0] == '/' ? snprintf(path, sizeof path, "%s", given)
                 : home && home[0] == '/' ? snprintf(path, sizeof path, "%s/.cache", home)
                                          : PATH_MAX;
    if (length >= PATH_MAX)
        return -1;
    int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0)
        return fd;
    while (length > 1 && path[length - 1] == '/')
        path[--length] = '\0';
    const char *name = res_base_name(path);
    RES_AUTO_FREE char *above = strndup(path, (size_t)(name - path));
    RES_SCOPED(res_close_descriptor)
    int parent = above ? open(above, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    return enter_folder(parent, name);
}

/* There, writing is slow, and a file that another host removes takes its mappings with it. */
static bool is_remote(int folder)
{
    static const uint32_t remote[] = {
        0x00006969, /* NFS */
        0x5346414f, /* OpenAFS */
        0x6b414653, /* kAFS */
        0x01021997, /* 9P */
        0x00c36400, /* Ceph */
        0xff534d42, /* CIFS */
        0xfe534d42, /* SMB2 */
        0x0bd00bd0, /* Lustre */
        0x47504653, /* GPFS */
        0x65735546, /* FUSE */
    };
    struct statfs system;
    bool is_listed = fstatfs(folder, &system) != 0;
    for (size_t i = 0; !is_listed && i < RES_COUNT_OF(remote); i++)
        is_listed = (uint32_t)system.f_type == remote[i];
    return is_listed;
}

static bool is_private(int fd, struct stat *status)
{
    return fd >= 0 && fstat(fd, status) == 0 && status->st_uid == geteuid() &&
           !(status->st_mode & (S_IRWXG | S_IRWXO));
}

static int open_folder(void)
{
    const char *is_off = getenv("RESULT_NO_CACHE");
    RES_SCOPED(res_close_descriptor) int home = is_off && *is_off ? -1 : open_cache_home();
    int folder = enter_folder(home, "libresult");
    struct stat status;
    if (is_private(folder, &status) && !is_remote(folder))
        return folder;
    res_close_descriptor(&folder);
    return -1;
}

bool res_disk_cache_is_usable(void)
{
    RES_SCOPED(res_close_descriptor) int folder = open_folder();
    return folder >= 0;
}

/* ---- Reading ---- */

static size_t block_size(size_t size, size_t at)
{
    return size - at < BLOCK_BYTES ? size - at : BLOCK_BYTES;
}

/* Read through the mapping, all of a large entry would count as our memory. */
static bool is_sound(int fd, uint64_t key, size_t size)
{
    entry_trailer trailer;
    RES_AUTO_FREE char *block = malloc(BLOCK_BYTES);
    if (!block || pread(fd, &trailer, sizeof trailer, (off_t)size) != sizeof trailer ||
        memcmp(trailer.magic, MAGIC, sizeof trailer.magic) != 0 || trailer.key != key)
        return false;
    XXH3_state_t hash;
    XXH3_64bits_reset(&hash);
    for (size_t at = 0; at < size; at += BLOCK_BYTES) {
        size_t wanted = block_size(size, at);
        if (read(fd, block, wanted) != (ssize_t)wanted)
            return false;
        XXH3_64bits_update(&hash, block, wanted);
    }
    return XXH3_64bits_digest(&hash) == trailer.checksum;
}

res_cache_entry res_disk_cache_find(const char *name, uint64_t key)
{
    char file[NAME_MAX];
    snprintf(file, sizeof file, "%s" ENDING, name);
    RES_SCOPED(res_close_descriptor) int folder = open_folder();
    RES_SCOPED(res_close_descriptor)
    int fd = folder < 0 ? -1 : openat(folder, file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (!is_private(fd, &status) || !S_ISREG(status.st_mode) ||
        status.st_size <= (off_t)sizeof(entry_trailer))
        return (res_cache_entry){0};
    size_t size = (size_t)status.st_size - sizeof(entry_trailer);
    const void *mapping =
        is_sound(fd, key, size) ? mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0) : MAP_FAILED;
    if (mapping == MAP_FAILED)
        return (res_cache_entry){0};
    futimens(fd, NULL); /* its date is that of its last use */
    return (res_cache_entry){mapping, size};
}

void res_cache_entry_close(res_cache_entry *entry)
{
    if (entry->bytes)
        munmap((void *)entry->bytes, entry->size);
    *entry = (res_cache_entry){0};
}

/* ---- Making room ---- */

typedef struct listed_file {
    time_t used;
    uint64_t size;
    char name[NAME_MAX + 1];
} listed_file;

static int compare_last_use(const void *a, const void *b)
{
    return RES_COMPARE(((const listed_file *)a)->used, ((const listed_file *)b)->used);
}

static bool fits(uint64_t bytes, size_t count)
{
    return bytes <= RES_DISK_CACHE_BYTES && count <= RES_DISK_CACHE_ENTRIES;
}

/* Removes the files that were used longest ago, also those that a killed writer left. False if
 * the rest is still too much. */
static bool trim(int folder)
{
    int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    RES_SCOPED(closedir_scoped) DIR *listing = fdopendir(fd);
    if (!listing) {
        res_close_descriptor(&fd);
        return false;
    }
    RES_AUTO_VEC RES_VEC(listed_file) files = {0};
    uint64_t bytes = 0;
    struct stat status;
    for (const struct dirent *found; (found = readdir(listing));) {
        if (!res_text_ends_with(found->d_name, ENDING) ||
            fstatat(folder, found->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        listed_file file = {status.st_mtime, (uint64_t)status.st_size};
        snprintf(file.name, sizeof file.name, "%s", found->d_name);
        if (res_vec_push(&files, file, NULL) != RES_OK)
            return false;
        bytes += file.size;
    }
    res_vec_sort(&files, compare_last_use);
    size_t count = files.count;
    time_t now = time(NULL);
    for (size_t i = 0; i < files.count && !fits(bytes, count); i++) {
        const listed_file *file = &files.items[i];
        if (labs(now - file->used) > SPARED_SECONDS && unlinkat(folder, file->name, 0) == 0) {
            bytes -= file->size;
            count--;
        }
    }
    return fits(bytes, count);
}

/* Going past the limit on a file's size would end the process. */
static bool may_write(int folder, uint64_t size)
{
    struct rlimit limit;
    struct statfs system;
    return size <= RES_DISK_CACHE_BYTES && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           size <= limit.rlim_cur && fstatfs(folder, &system) == 0 &&
           size * FREE_SPACE_PER_BYTE <= system.f_bavail * (uint64_t)system.f_bsize;
}

/* ---- Writing ---- */

static bool write_entry(int fd, uint64_t key, const struct iovec *parts, size_t count)
{
    XXH3_state_t hash;
    XXH3_64bits_reset(&hash);
    for (const struct iovec *part = parts; part < parts + count; part++) {
        for (size_t at = 0; at < part->iov_len; at += BLOCK_BYTES) {
            const char *block = (const char *)part->iov_base + at;
            size_t size = block_size(part->iov_len, at);
            XXH3_64bits_update(&hash, block, size);
            if (write(fd, block, size) != (ssize_t)size)
                return false;
        }
    }
    entry_trailer trailer = {.key = key, .checksum = XXH3_64bits_digest(&hash)};
    memcpy(trailer.magic, MAGIC, sizeof trailer.magic);
    return write(fd, &trailer, sizeof trailer) == sizeof trailer;
}

void res_disk_cache_store(const char *name, uint64_t key, const struct iovec *parts, size_t count)
{
    RES_SCOPED(res_close_descriptor) int folder = open_folder();
    uint64_t file_size = sizeof(entry_trailer);
    for (size_t i = 0; i < count; i++)
        file_size += parts[i].iov_len;
    uint64_t unique;
    if (folder < 0 || !may_write(folder, file_size) || getentropy(&unique, sizeof unique) != 0)
        return;
    char file[NAME_MAX];
    char unfinished[NAME_MAX];
    snprintf(file, sizeof file, "%s" ENDING, name);
    snprintf(unfinished, sizeof unfinished, "unfinished-%016" PRIx64 ENDING, unique);
    RES_SCOPED(res_close_descriptor)
    int fd = openat(folder, unfinished, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    /* It takes its full size at once, so that other writers count it in. */
    if (fd >= 0 &&
        !(ftruncate(fd, (off_t)file_size) == 0 && trim(folder) &&
          write_entry(fd, key, parts, count) && renameat(folder, unfinished, folder, file) == 0))
        unlinkat(folder, unfinished, 0);
}
