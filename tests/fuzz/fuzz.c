#include "fuzz.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define TARGET(name, ...) {#name, fuzz_##name},

/* clang-format off */
const fuzz_target fuzz_targets[] = {
    {"res", fuzz_res},
    {"chunks", fuzz_chunks},
    RES_FORMATS(TARGET, RES_NO_FORMAT, TARGET)
    {"any", fuzz_any},
    {"perf-fields", fuzz_perf_fields},
    {"trace-format", fuzz_trace_format},
    {"unwind", fuzz_unwind},
    {"binary", fuzz_binary},
    {"symbol-table", fuzz_symbol_table},
    {"go-table", fuzz_go_table},
    {"dwarf-package", fuzz_dwarf_package},
    {"code", fuzz_code},
    {"perf-map", fuzz_perf_map},
    {"jitdump", fuzz_jitdump},
    {"analysis", fuzz_analysis},
    {"agent", fuzz_agent},
    {0},
};
/* clang-format on */

const fuzz_target *fuzz_target_find(const char *name)
{
    for (const fuzz_target *target = fuzz_targets; target->name; target++) {
        if (strcmp(target->name, name) == 0)
            return target;
    }
    fprintf(stderr, "there is no fuzz target '%s'\n", name);
    exit(2);
}

void fuzz_fail(const char *what, const char *detail)
{
    fprintf(stderr, "FAULT: %s: %s\n", what, detail);
    abort();
}

bool fuzz_accepts(res_status status, const res_error *err)
{
    if (status == RES_OK)
        return true;
    FUZZ_CHECK(err->status == (int32_t)status && *err->message);
    if (status == RES_E_INVALID || status == RES_E_NO_MEMORY)
        fuzz_fail("the refusal does not name a fault of the input", err->message);
    return false;
}

fuzz_file fuzz_file_create(const void *bytes, size_t size)
{
    fuzz_file file = {memfd_create("fuzz", MFD_CLOEXEC)};
    FUZZ_CHECK(file.fd >= 0 && (!size || pwrite(file.fd, bytes, size, 0) == (ssize_t)size));
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}

void fuzz_file_close(fuzz_file *file)
{
    close(file->fd);
}

static fuzz_bytes take_bytes(fuzz_bytes *in, size_t size)
{
    fuzz_bytes taken = {in->at, size < in->left ? size : in->left};
    in->at += taken.left;
    in->left -= taken.left;
    return taken;
}

uint64_t fuzz_take(fuzz_bytes *in, size_t size)
{
    fuzz_bytes taken = take_bytes(in, size);
    uint64_t value = 0;
    while (taken.left--)
        value = value << 8 | taken.at[taken.left];
    return value;
}

bool fuzz_take_varint(fuzz_bytes *in, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; shift < 64 && in->left; shift += 7) {
        uint64_t byte = fuzz_take(in, 1);
        *value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

bool fuzz_take_field(fuzz_bytes *in, fuzz_field *field)
{
    *field = (fuzz_field){0};
    if (!fuzz_take_varint(in, &field->tag) || field->tag < 8)
        return false;
    uint64_t type = field->tag & 7;
    if (type == FUZZ_VARINT)
        return fuzz_take_varint(in, &field->number);
    uint64_t size = type == FUZZ_FIXED64 ? 8 : 4;
    if (type == FUZZ_DELIMITED ? !fuzz_take_varint(in, &size)
                               : type != FUZZ_FIXED64 && type != FUZZ_FIXED32)
        return false;
    field->content = take_bytes(in, size);
    return field->content.left == size;
}
