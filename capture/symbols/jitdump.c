#include "capture/symbols/jitdump.h"

#include "support/jit_names.h"

#include <byteswap.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAGIC = 0x4A695444, FLAG_PROCESSOR_CLOCK = 1 };
enum { CODE_LOAD, CODE_MOVE, DEBUG_INFO, CODE_CLOSE, UNWINDING_INFO };

/* Where fields lie. Every record begins with its kind, its size and its time. */
enum {
    HEADER_SIZE_AT = 8,
    HEADER_PADDING_AT = 16,
    HEADER_FLAGS_AT = 32,
    HEADER_BYTES = 40,
    RECORD_SIZE_AT = 4,
    RECORD_TIME_AT = 8,
    RECORD_BYTES = 16,
    LOAD_START_AT = 32,
    LOAD_SIZE_AT = 40,
    LOAD_BYTES = 56, /* the name and the code follow */
    MOVE_OLD_AT = 32,
    MOVE_NEW_AT = 40,
    MOVE_BYTES = 64,
    LINES_START_AT = 16,
    LINES_COUNT_AT = 24,
    LINES_BYTES = 32,
    LINE_NUMBER_AT = 8,
    LINE_BYTES = 16, /* the file's name follows */
    FRAMES_SIZE_AT = 16,
    FRAMES_INDEX_SIZE_AT = 24,
    FRAMES_BYTES = 40 /* .eh_frame and .eh_frame_hdr follow */
};

/* V8 signs the header's padding, and adds an ELF header's size to the addresses of its lines. */
static const uint32_t V8_PADDING = 0xDEADBEEF;
enum { V8_LINE_SHIFT = 64 };

/* Larger tables of lines or frames are not read. */
enum { MOST_TABLE_BYTES = 16 << 20 };

void res_jitdump_deinit(res_jitdump *dump)
{
    if (dump->stream)
        fclose(dump->stream);
    res_jit_table_deinit(&dump->table);
    res_vec_deinit(&dump->record);
    *dump = (res_jitdump){0};
}

static uint32_t u32_at(const res_jitdump *dump, const uint8_t *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return dump->is_swapped ? bswap_32(value) : value;
}

static uint64_t u64_at(const res_jitdump *dump, const uint8_t *bytes)
{
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return dump->is_swapped ? bswap_64(value) : value;
}

static bool read_at(const res_jitdump *dump, uint64_t position, void *bytes, size_t size)
{
    return pread(fileno(dump->stream), bytes, size, (off_t)position) == (ssize_t)size;
}

/* ---- Following the file ---- */

static void read_header(res_jitdump *dump)
{
    uint8_t header[HEADER_BYTES];
    if (!read_at(dump, 0, header, sizeof header))
        return;
    dump->is_swapped = u32_at(dump, header) != MAGIC;
    if (u32_at(dump, header) != MAGIC || u32_at(dump, header + HEADER_SIZE_AT) < HEADER_BYTES) {
        dump->damage = "it has no jitdump's header";
        return;
    }
    dump->position = u32_at(dump, header + HEADER_SIZE_AT);
    dump->is_from_v8 = u32_at(dump, header + HEADER_PADDING_AT) == V8_PADDING;
    if (u64_at(dump, header + HEADER_FLAGS_AT) & FLAG_PROCESSOR_CLOCK)
        dump->uses_times = false;
}

static res_status add_code(res_jitdump *dump, const uint8_t *record, res_jit_code *code,
                           res_error *err)
{
    uint64_t time_ns = u64_at(dump, record + RECORD_TIME_AT);
    code->earliest_ns = dump->uses_times ? time_ns : 0;
    code->latest_ns = dump->uses_times ? time_ns : UINT64_MAX;
    return res_jit_table_add(&dump->table, code, err);
}

static res_status read_load(res_jitdump *dump, uint32_t size, res_error *err)
{
    uint8_t record[LOAD_BYTES + RES_JIT_NAME_CAPACITY];
    size_t wanted = size < sizeof record ? size : sizeof record - 1;
    if (size <= LOAD_BYTES || !read_at(dump, dump->position, record, wanted) ||
        (wanted == size && !memchr(record + LOAD_BYTES, 0, size - LOAD_BYTES))) {
        dump->damage = "a record of code has no name";
        return RES_OK;
    }
    record[wanted] = '\0';
    res_jit_code code = {u64_at(dump, record + LOAD_START_AT), u64_at(dump, record + LOAD_SIZE_AT),
                         .load_at = dump->position, .lines_at = dump->lines_at,
                         .frames_at = dump->frames_at};
    if (code.size >= size - LOAD_BYTES) {
        dump->damage = "the code is larger than its record";
        return RES_OK;
    }
    dump->lines_at = dump->frames_at = 0;
    RES_TRY(res_jit_table_name(&dump->table, (const char *)record + LOAD_BYTES, &code, err));
    return add_code(dump, record, &code, err);
}

static res_status read_move(res_jitdump *dump, uint32_t size, res_error *err)
{
    uint8_t record[MOVE_BYTES];
    if (size < MOVE_BYTES || !read_at(dump, dump->position, record, sizeof record)) {
        dump->damage = "a record of a move is too short";
        return RES_OK;
    }
    uint64_t old_start = u64_at(dump, record + MOVE_OLD_AT);
    const res_jit_code *old = res_jit_table_newest(&dump->table, old_start);
    if (!old || old->start != old_start)
        return RES_OK;
    res_jit_code code = *old;
    code.start = u64_at(dump, record + MOVE_NEW_AT);
    return add_code(dump, record, &code, err);
}

res_status res_jitdump_read(res_jitdump *dump, uint64_t until_ns, res_error *err)
{
    struct stat status;
    if (!dump->stream || dump->damage || fstat(fileno(dump->stream), &status) != 0)
        return RES_OK;
    uint64_t end = (uint64_t)status.st_size;
    if (!dump->position)
        read_header(dump);
    uint8_t head[RECORD_BYTES];
    while (dump->position && !dump->damage && dump->position + RECORD_BYTES <= end &&
           read_at(dump, dump->position, head, sizeof head)) {
        dump->is_cut = false;
        if (dump->uses_times && dump->horizon_ns > until_ns)
            return RES_OK;
        uint32_t kind = u32_at(dump, head);
        uint32_t size = u32_at(dump, head + RECORD_SIZE_AT);
        if (size > end - dump->position)
            break;
        if (size < RECORD_BYTES)
            dump->damage = "a record is shorter than its header";
        else if (kind == CODE_LOAD)
            RES_TRY(read_load(dump, size, err));
        else if (kind == CODE_MOVE)
            RES_TRY(read_move(dump, size, err));
        else if (kind == DEBUG_INFO)
            dump->lines_at = dump->position;
        else if (kind == UNWINDING_INFO)
            dump->frames_at = dump->position;
        if (dump->damage)
            break;
        dump->position += size;
        dump->horizon_ns = u64_at(dump, head + RECORD_TIME_AT);
    }
    dump->is_cut = !dump->damage && dump->position != end;
    return RES_OK;
}

/* ---- What is read on demand ---- */

/* Leaves `record` empty unless it has at least `least` bytes. A NUL follows it. */
static res_status fetch(res_jitdump *dump, uint64_t position, size_t least, res_error *err)
{
    uint8_t head[RECORD_BYTES];
    dump->record.count = 0;
    if (!position || !read_at(dump, position, head, sizeof head))
        return RES_OK;
    size_t size = u32_at(dump, head + RECORD_SIZE_AT);
    if (size < least || size > MOST_TABLE_BYTES)
        return RES_OK;
    RES_TRY(res_vec_reserve(&dump->record, size + 1, err));
    dump->record.items[size] = 0;
    dump->record.count = read_at(dump, position, dump->record.items, size) ? size : 0;
    return RES_OK;
}

/* Some releases of V8 write stray memory, with NULs in it, for the name of the script. Its length
 * is right, so the rows can be found if all are of the function's own script. */
static bool has_rows_of_length(const res_jitdump *dump, uint64_t count, size_t name_length)
{
    enum { MOST_PADDING = 8 };
    size_t room = dump->record.count - LINES_BYTES;
    size_t row_size = LINE_BYTES + name_length + 1;
    if (!dump->is_from_v8 || count > room / row_size || room - count * row_size > MOST_PADDING)
        return false;
    for (size_t row = 1; row <= count; row++) {
        if (dump->record.items[LINES_BYTES + row * row_size - 1])
            return false;
    }
    return true;
}

res_status res_jitdump_find_line(res_jitdump *dump, const res_jit_code *code, uint64_t offset,
                                 const char **file, uint32_t *line, res_error *err)
{
    uint8_t load[LOAD_BYTES];
    RES_TRY(fetch(dump, code->lines_at, LINES_BYTES, err));
    if (!dump->record.count || !read_at(dump, code->load_at, load, sizeof load))
        return RES_OK;
    const uint8_t *record = dump->record.items;
    uint64_t start = u64_at(dump, load + LOAD_START_AT); /* before any move */
    if (u64_at(dump, record + LINES_START_AT) != start)
        return RES_OK;
    start += dump->is_from_v8 ? V8_LINE_SHIFT : 0;
    uint64_t count = u64_at(dump, record + LINES_COUNT_AT);
    const char *script = res_jit_code_function(code).file;
    bool is_regular = has_rows_of_length(dump, count, strlen(script));
    const char *name = script;
    const char *best_name = NULL;
    uint32_t best_line = 0;
    uint64_t best_offset = 0;
    for (size_t at = LINES_BYTES; count--;) {
        if (at + LINE_BYTES >= dump->record.count)
            return RES_OK;
        const char *text = (const char *)record + at + LINE_BYTES;
        size_t length = is_regular ? strlen(script) : strlen(text);
        bool repeats_name = strcmp(text, "\xff") == 0;
        if (!repeats_name)
            name = *text && strlen(text) == length && !strstr(text, "://") ? text : script;
        uint64_t row_offset = u64_at(dump, record + at) - start;
        if (row_offset > code->size)
            return RES_OK;
        if (row_offset <= offset && row_offset >= best_offset) {
            best_offset = row_offset;
            best_name = name;
            best_line = u32_at(dump, record + at + LINE_NUMBER_AT);
        }
        at += LINE_BYTES + length + 1;
    }
    if (best_name && best_line <= INT32_MAX) {
        *file = best_name;
        *line = best_line;
    }
    return RES_OK;
}

res_status res_jitdump_read_frames(res_jitdump *dump, const res_jit_code *code,
                                   const uint8_t **bytes, size_t *size, res_error *err)
{
    *size = 0;
    RES_TRY(fetch(dump, code->frames_at, FRAMES_BYTES, err));
    if (!dump->record.count || dump->is_swapped)
        return RES_OK;
    uint64_t total = u64_at(dump, dump->record.items + FRAMES_SIZE_AT);
    uint64_t index_size = u64_at(dump, dump->record.items + FRAMES_INDEX_SIZE_AT);
    if (total <= dump->record.count - FRAMES_BYTES && index_size <= total)
        *size = total - index_size;
    *bytes = dump->record.items + FRAMES_BYTES;
    return RES_OK;
}

size_t res_jitdump_read_code(res_jitdump *dump, const res_jit_code *code, uint64_t offset,
                             uint8_t *bytes, size_t size)
{
    char name[RES_JIT_NAME_CAPACITY];
    uint64_t name_at = code->load_at + LOAD_BYTES;
    ssize_t got = pread(fileno(dump->stream), name, sizeof name, (off_t)name_at);
    const char *end = got > 0 ? memchr(name, 0, (size_t)got) : NULL;
    if (!end || offset >= code->size)
        return 0;
    if (size > code->size - offset)
        size = code->size - offset;
    return read_at(dump, name_at + (size_t)(end - name) + 1 + offset, bytes, size) ? size : 0;
}
