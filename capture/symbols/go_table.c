#include "capture/symbols/go_table.h"

static const char *text_at(res_dwarf_cursor bytes, uint64_t offset)
{
    enum { LONGEST_TEXT = 1 << 16 };
    res_dwarf_take(&bytes, offset);
    if (res_dwarf_left(&bytes) > LONGEST_TEXT)
        bytes = res_dwarf_take(&bytes, LONGEST_TEXT);
    return res_dwarf_text(&bytes);
}

/* ---- The header ---- */

static size_t index_field_size(const res_go_table *table)
{
    return table->layout >= RES_GO_1_18 ? 4 : table->word_size;
}

static bool find_layout(uint64_t magic, res_go_layout *layout)
{
    static const uint32_t magics[] = {0xfffffffb, 0xfffffffa, 0xfffffff0, 0xfffffff1};
    for (size_t i = 0; i < RES_COUNT_OF(magics); i++) {
        *layout = (res_go_layout)i;
        if (magics[i] == magic)
            return true;
    }
    return false;
}

/* The parts come in this order, and each reaches to the next. */
static bool read_parts(res_go_table *table, res_dwarf_cursor bytes, res_dwarf_cursor *header)
{
    res_dwarf_cursor *parts[] = {&table->names, &table->file_lists, &table->paths, &table->values,
                                 &table->entries};
    res_dwarf_fixed(header, table->word_size); /* the number of files */
    if (table->layout >= RES_GO_1_18)
        table->text_vaddr = res_dwarf_fixed(header, table->word_size);
    for (size_t i = 0; i < RES_COUNT_OF(parts); i++) {
        *parts[i] = res_dwarf_from(bytes, res_dwarf_fixed(header, table->word_size));
        if (parts[i]->has_failed || parts[i]->at < (i ? parts[i - 1] : header)->at)
            return false;
        if (i)
            parts[i - 1]->end = parts[i]->at;
    }
    return true;
}

bool res_go_table_open(res_go_table *table, res_dwarf_cursor bytes)
{
    res_go_table read = {0};
    res_dwarf_cursor in = bytes;
    if (!find_layout(res_dwarf_fixed(&in, 4), &read.layout) || res_dwarf_fixed(&in, 2) != 0)
        return false;
    read.instruction_size = (uint8_t)res_dwarf_fixed(&in, 1);
    read.word_size = (uint8_t)res_dwarf_fixed(&in, 1);
    if (!read.instruction_size || read.instruction_size > 4 ||
        (read.word_size != 4 && read.word_size != 8))
        return false;
    read.function_count = res_dwarf_fixed(&in, read.word_size);
    if (read.layout != RES_GO_1_2 && !read_parts(&read, bytes, &in))
        return false;
    if (read.layout != RES_GO_1_2)
        in = read.entries;
    if (!read.function_count || read.function_count > UINT32_MAX)
        return false;
    read.index = res_dwarf_take(&in, (2 * read.function_count + 1) * index_field_size(&read));
    if (read.layout == RES_GO_1_2) {
        read.entries = read.names = read.paths = read.values = bytes;
        read.file_lists = res_dwarf_from(bytes, res_dwarf_fixed(&in, 4));
    }
    if (in.has_failed)
        return false;
    *table = read;
    return true;
}

/* ---- Functions ---- */

static uint64_t index_field(const res_go_table *table, uint64_t position)
{
    return res_dwarf_item(table->index, position, index_field_size(table));
}

/* An entry ends in two lists: offsets of further values, and references to data. */
static void read_lists(const res_go_table *table, res_dwarf_cursor in, uint64_t value_count,
                       uint64_t data_count, res_go_function *function)
{
    enum { INLINED_CALLS = 2 };
    uint64_t tree = table->layout == RES_GO_1_2 ? 4 : 3;
    if (value_count <= INLINED_CALLS || data_count <= tree)
        return;
    function->inlined_calls = (uint32_t)res_dwarf_item(in, INLINED_CALLS, 4);
    res_dwarf_take(&in, 4 * value_count);
    size_t size = index_field_size(table);
    res_dwarf_take(&in, (size_t)(in.at - table->entries.at) % size);
    function->inline_tree = res_dwarf_item(in, tree, size);
    uint64_t none = table->layout >= RES_GO_1_18 ? UINT32_MAX : 0;
    function->has_inline_tree = function->inlined_calls && function->inline_tree != none;
}

static res_go_function read_function(const res_go_table *table, uint64_t number)
{
    uint64_t start = index_field(table, 2 * number);
    res_go_function function = {table->text_vaddr + start,
                                index_field(table, 2 * number + 2) - start, ""};
    res_dwarf_cursor in = res_dwarf_from(table->entries, index_field(table, 2 * number + 1));
    if (res_dwarf_fixed(&in, index_field_size(table)) != start)
        return function;
    uint64_t name = res_dwarf_fixed(&in, 4);
    res_dwarf_take(&in, 8); /* of arguments and deferred calls */
    function.frame_sizes = (uint32_t)res_dwarf_fixed(&in, 4);
    function.files = (uint32_t)res_dwarf_fixed(&in, 4);
    function.lines = (uint32_t)res_dwarf_fixed(&in, 4);
    uint64_t value_count = res_dwarf_fixed(&in, 4);
    if (table->layout >= RES_GO_1_16)
        function.file_list = (uint32_t)res_dwarf_fixed(&in, 4);
    if (table->layout >= RES_GO_1_20)
        function.start_line = (uint32_t)res_dwarf_fixed(&in, 4);
    res_dwarf_cursor last = res_dwarf_take(&in, 4);
    if (in.has_failed)
        return function;
    function.name = text_at(table->names, name);
    function.flags = table->layout >= RES_GO_1_16 ? last.at[1] : 0;
    read_lists(table, in, value_count, last.at[3], &function);
    return function;
}

bool res_go_table_find(const res_go_table *table, uint64_t elf_vaddr, res_go_function *out)
{
    uint64_t next = 0;
    if (!table->function_count || elf_vaddr < table->text_vaddr)
        return false;
    for (uint64_t high = table->function_count + 1; next < high;) {
        uint64_t middle = next + (high - next) / 2;
        if (index_field(table, 2 * middle) <= elf_vaddr - table->text_vaddr)
            next = middle + 1;
        else
            high = middle;
    }
    if (next == 0 || next > table->function_count)
        return false;
    *out = read_function(table, next - 1);
    return true;
}

/* ---- Values that change with the address ---- */

/* A list of steps, each a change of the value, in zigzag, and the instructions for which it holds.
 * -1 past its end. */
static int32_t value_at(const res_go_table *table, uint32_t list, uint64_t position)
{
    res_dwarf_cursor in = res_dwarf_from(table->values, list);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = 0; list;) {
        uint32_t change = (uint32_t)res_dwarf_leb128(&in, false);
        uint64_t length = (uint32_t)res_dwarf_leb128(&in, false);
        if ((!change && end) || !length)
            break;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        end += length * table->instruction_size;
        if (position < end)
            return (int32_t)value;
    }
    return -1;
}

int32_t res_go_frame_size(const res_go_table *table, const res_go_function *function,
                          uint64_t elf_vaddr)
{
    int32_t size = value_at(table, function->frame_sizes, elf_vaddr - function->start);
    return size < 0 ? -1 : size;
}

static res_named_frame frame_at(const res_go_table *table, const res_go_function *function,
                                uint64_t position)
{
    res_named_frame frame = {res_function_named(function->name), ""};
    int32_t file = value_at(table, function->files, position);
    int32_t line = value_at(table, function->lines, position);
    res_dwarf_cursor in =
        res_dwarf_from(table->file_lists, 4 * ((uint64_t)function->file_list + (uint32_t)file));
    uint64_t path = res_dwarf_fixed(&in, 4);
    if (file >= 0 && line > 0 && !in.has_failed)
        frame.file = text_at(table->paths, path);
    frame.line = *frame.file ? (uint32_t)line : 0;
    return frame;
}

/* ---- Inlined calls ---- */

typedef struct inlined_call {
    const char *name; /* "" if there is no such call */
    uint64_t site;    /* an instruction that has the line of the call */
    uint32_t start_line;
} inlined_call;

static inlined_call read_inlined_call(const res_go_table *table, const res_go_function *function,
                                      uint32_t number)
{
    bool is_short = table->layout >= RES_GO_1_20;
    res_dwarf_cursor in =
        res_dwarf_from(table->inline_trees, table->function_data_vaddr + function->inline_tree -
                                                table->inline_trees_vaddr);
    res_dwarf_take(&in, is_short ? 16 * (uint64_t)number + 4 : 20 * (uint64_t)number + 12);
    uint64_t name = res_dwarf_fixed(&in, 4);
    inlined_call call = {"", res_dwarf_fixed(&in, 4)};
    call.start_line = is_short ? (uint32_t)res_dwarf_fixed(&in, 4) : 0;
    bool starts_name =
        table->layout == RES_GO_1_2 || !name || !res_dwarf_item(table->names, name - 1, 1);
    if (!in.has_failed && starts_name && call.site < function->size)
        call.name = text_at(table->names, name);
    return call;
}

res_status res_go_add_frames(const res_go_table *table, const res_go_function *function,
                             uint64_t elf_vaddr, res_named_frames *frames, res_error *err)
{
    uint64_t position = elf_vaddr - function->start;
    /* A call's number is above that of the call which it was inlined into. */
    for (int32_t limit = INT32_MAX;
         function->has_inline_tree && frames->count + 1 < RES_MAX_INLINE_DEPTH;) {
        int32_t number = value_at(table, function->inlined_calls, position);
        if (number < 0 || number >= limit)
            break;
        inlined_call call = read_inlined_call(table, function, (uint32_t)number);
        if (!*call.name)
            break;
        res_named_frame frame = frame_at(table, function, position);
        frame.function.name = call.name;
        frame.function.file = frame.file;
        frame.function.start_line = call.start_line;
        RES_TRY(res_vec_push(frames, frame, err));
        position = call.site;
        limit = number;
    }
    res_named_frame frame = frame_at(table, function, position);
    res_named_frame first = frame_at(table, function, 0);
    frame.function.file = first.file;
    frame.function.start_line = function->start_line ? function->start_line : first.line;
    return res_vec_push(frames, frame, err);
}

bool res_go_table_any_inline_tree(const res_go_table *table, uint64_t *elf_vaddr)
{
    for (uint64_t i = 0; i < table->function_count; i++) {
        res_go_function function = read_function(table, i);
        *elf_vaddr = table->function_data_vaddr + function.inline_tree;
        if (function.has_inline_tree)
            return true;
    }
    return false;
}

/* Zeros would pass for calls of the first function, so those do not count. */
bool res_go_table_has_inline_trees(const res_go_table *table)
{
    enum { MOST_TRIED = 64 };
    size_t tried = 0;
    size_t sound = 0;
    for (uint64_t i = 0; i < table->function_count && tried < MOST_TRIED; i++) {
        res_go_function function = read_function(table, i);
        if (!function.has_inline_tree)
            continue;
        const char *name = read_inlined_call(table, &function, 0).name;
        tried++;
        sound += name != (const char *)table->names.at && strchr(name, '.');
    }
    return 4 * sound > 3 * tried;
}
