/* An ELF file that stays readable after it is deleted, and holds no descriptor.
 *
 * Touching a mapped file that someone has cut short raises SIGBUS. So whatever a view reads is
 * first pinned: those pages are replaced by a private copy, and the rest are never touched. */
#ifndef CAPTURE_SYMBOLS_ELF_FILE_H
#define CAPTURE_SYMBOLS_ELF_FILE_H

#include "capture/symbols/binary.h"

#include <gelf.h>
#include <stdio.h>
#include <sys/stat.h>

#define RES_BUILD_ID_CAPACITY 129

typedef struct res_elf_file {
    void *mapping; /* NULL if there is no file */
    size_t size;
    char *path; /* NULL for a copy of memory */
    struct stat status;
    int64_t written_unix_ns;
    bool has_virtual_device; /* its file system shows stat another device than it shows perf */
    bool is_debug_only;      /* its code was left out */
    char build_id[RES_BUILD_ID_CAPACITY];
    /* Where the headers are, which must be pinned before libelf can look for anything else. */
    struct res_file_range {
        uint64_t offset;
        uint64_t size;
    } headers[3];
} res_elf_file;

/* NULL, with errno set, unless the path is a regular file that can be read. Never blocks. */
FILE *res_open_regular(const char *path);

/* INT64_MAX if it does not fit. */
int64_t res_file_time_ns(struct timespec time);

/* These return false, and leave *file zeroed, unless they find ELF that can be read. */
bool res_elf_file_open(res_elf_file *file, const char *path);
bool res_elf_file_open_memory(res_elf_file *file, const void *bytes, size_t size);

/* A zeroed file is fine. Its views live on. */
void res_elf_file_close(res_elf_file *file);

/* False once the file has been written to in place. */
bool res_elf_file_is_intact(const res_elf_file *file);

res_binary_state res_elf_file_state(const res_elf_file *file);

/* The first has the headers pinned, the second the call frame information too. */
res_elf_view res_elf_file_header_view(const res_elf_file *file);
res_elf_view res_elf_file_view(const res_elf_file *file);

/* False if the section is not all there. */
bool res_elf_view_pin(const res_elf_view *view, Elf_Scn *section);

/* The same for bytes of the view's mapping. */
bool res_elf_view_pin_bytes(const res_elf_view *view, const void *bytes, size_t size);

/* Pins a section and returns its contents; NULL if it has none, or if `section` is NULL. */
Elf_Data *res_elf_view_read(const res_elf_view *view, Elf_Scn *section);

/* Fills in the section's header and returns its name; "" if either cannot be read. */
const char *res_elf_section_header(Elf *elf, Elf_Scn *section, GElf_Shdr *header);

/* NULL if there is no such section. */
Elf_Scn *res_elf_find_section(Elf *elf, const char *name, GElf_Shdr *header);

/* Spells a build id in hex; "" if it is empty or absurdly long. */
void res_build_id_spell(const void *bytes, ssize_t size, char text[RES_BUILD_ID_CAPACITY]);

#endif
