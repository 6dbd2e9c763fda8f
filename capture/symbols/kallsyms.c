/* The kernel's symbol table: lines of "ADDRESS TYPE NAME", then "[MODULE]" where there is one. */
#include "capture/symbols/elf_file.h"
#include "capture/symbols/kernel_cache.h"
#include "capture/symbols/symbol_source.h"
#include "support/pool.h"
#include "support/text.h"

#include <ctype.h>

#define RUNNING_TABLE "/proc/kallsyms"

typedef struct kallsyms {
    res_symbols base;
    res_kernel_table table; /* as far as it has been read */
    res_kernel_cache cache;
    res_pool names; /* those given out, since the table's move */
    const char *path;
    const char *anchor;
    FILE *stream;
    char *line;
    size_t line_capacity;
    uint64_t origin;
    bool is_running; /* it is the table of the running kernel */
    bool has_origin;
    bool has_code;
    bool is_hidden;
    char buffer[1 << 16]; /* stdio would read /proc a kilobyte at a time */
} kallsyms;

/* ---- Reading ---- */

/* Ends the first word of `*rest` and steps past it. "" if there is none. */
static const char *take_word(char **rest)
{
    char *word = *rest;
    while (*word && (unsigned char)*word <= ' ')
        word++;
    char *end = word + strcspn(word, " \t\r\n");
    *rest = end + (*end != '\0');
    *end = '\0';
    return word;
}

static res_status read_line(kallsyms *reader, char *line, res_error *err)
{
    char *rest = line;
    uint64_t address = 0;
    for (; isxdigit((unsigned char)*rest); rest++)
        address = address << 4 | (uint64_t)((*rest & 0xf) + 9 * (*rest >> 6));
    if (rest == line || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
        return RES_OK;
    char type = rest[1];
    rest += 3;
    const char *name = take_word(&rest);
    const char *module = *rest ? take_word(&rest) : "";
    if (!*name || name[0] == '$') /* Arm's marks between code and data */
        return RES_OK;
    reader->is_hidden = address == 0 && (type == 't' || type == 'T');
    reader->has_code |= res_kernel_type_is_code(type);
    reader->base.is_passing |= *module != '\0';
    if ((!reader->has_origin || address < reader->origin) && !*module &&
        res_text_equals(name, reader->anchor)) {
        reader->origin = address;
        reader->has_origin = true;
    }
    return res_kernel_table_add(&reader->table, address, type, name, module, err);
}

static bool can_read_on(const kallsyms *reader)
{
    return reader->stream && !reader->is_hidden;
}

static res_status read_on(kallsyms *reader, res_error *err)
{
    if (getline(&reader->line, &reader->line_capacity, reader->stream) > 0)
        return read_line(reader, reader->line, err);
    if (!feof(reader->stream)) /* ferror does not tell of a line that found no memory */
        return res_fail_errno(err, "%s: cannot read", reader->path);
    fclose(RES_TAKE(reader->stream));
    reader->base.is_passing = true; /* a module may yet be loaded */
    res_kernel_table_complete(&reader->table);
    return RES_OK;
}

/* The running kernel takes as long to print its table as a short program takes to run. It prints
 * its own symbols first and in order, so there the reading can pause past the wanted address. */
static bool has_read_past(const kallsyms *reader, uint64_t offset)
{
    if (!reader->is_running || !reader->has_code || !reader->has_origin)
        return false;
    const res_kernel_symbol *last = &reader->table.symbols.items[reader->table.symbols.count - 1];
    uint64_t address = reader->origin + offset;
    return last->address > address && address >= reader->origin && !last->module;
}

/* After a failure, the table may lack a line. */
static res_status read_past(kallsyms *reader, uint64_t offset, res_error *err)
{
    res_status status = RES_OK;
    while (status == RES_OK && can_read_on(reader) && !has_read_past(reader, offset))
        status = read_on(reader, err);
    if (status != RES_OK)
        res_kernel_cache_close(&reader->cache);
    return status;
}

/* Most stacks reach nearly to the end of the kernel's code. A few more lines take the cache past
 * that end, and save the next run from reading everything again for an address just beyond. */
static void leave_to_cache(kallsyms *reader)
{
    enum { LINES_PER_FURTHER_LINE = 32 };
    res_kernel_table *table = &reader->table;
    bool is_sound = res_kernel_cache_wants(&reader->cache, table);
    size_t wanted = table->symbols.count + table->symbols.count / LINES_PER_FURTHER_LINE;
    while (is_sound && can_read_on(reader) && table->symbols.count < wanted)
        is_sound = read_on(reader, NULL) == RES_OK;
    /* The symbols of modules come in no order, and are of no use without the rest. */
    while (is_sound && !table->is_whole && table->symbols.items[table->symbols.count - 1].module)
        table->symbols.count--;
    if (is_sound && !reader->is_hidden)
        res_kernel_cache_store(&reader->cache, table);
    res_kernel_cache_close(&reader->cache);
}

/* ---- The handle ---- */

static void deinit(res_symbols *base)
{
    kallsyms *reader = (kallsyms *)base;
    leave_to_cache(reader);
    res_kernel_table_deinit(&reader->table);
    res_pool_deinit(&reader->names);
    fclose_scoped(&reader->stream);
    free(reader->line);
}

static res_status look_up(res_symbols *base, uint64_t offset, res_error *err)
{
    kallsyms *reader = (kallsyms *)base;
    uint64_t address = reader->origin + offset;
    const res_kernel_table *table = &reader->cache.table;
    if (!res_kernel_cache_has_address(&reader->cache, address)) {
        RES_TRY(read_past(reader, offset, err));
        table = &reader->table;
    }
    base->is_passing |= reader->cache.has_checked_modules;
    const res_kernel_symbol *symbol = res_kernel_table_find(table, address);
    if (!symbol)
        return RES_OK;
    const char *name = res_kernel_symbol_name(table, symbol);
    res_function function = res_function_named("");
    function.flags = res_kernel_symbol_type(table, symbol) == 't' ? RES_FUNCTION_LOCAL : 0;
    RES_TRY(res_pool_intern_text(&reader->names, &name, err));
    RES_TRY(res_function_set_symbol(&function, name, &base->text, err));
    return res_symbols_add_frame(base, function, err);
}

/* Keeps only that module's symbols, and counts from its first function. */
static res_status narrow_to_module(kallsyms *reader, const char *module, res_error *err)
{
    const res_kernel_table *whole = &reader->cache.table;
    if (!res_kernel_cache_has_module(&reader->cache, module)) {
        RES_TRY(read_past(reader, UINT64_MAX, err));
        whole = &reader->table;
    }
    RES_SCOPED(res_kernel_table_deinit) res_kernel_table own = {0};
    RES_TRY(res_kernel_table_copy_module(&own, whole, module, err));
    leave_to_cache(reader);
    if (reader->stream)
        fclose(RES_TAKE(reader->stream));
    res_kernel_table_deinit(&reader->table);
    reader->table = own;
    own = (res_kernel_table){0};
    reader->base.is_passing = true;
    for (size_t i = 0; i < reader->table.symbols.count && !reader->has_origin; i++) {
        const res_kernel_symbol *symbol = &reader->table.symbols.items[i];
        reader->origin = symbol->address;
        reader->has_origin =
            res_kernel_type_is_code(res_kernel_symbol_type(&reader->table, symbol));
    }
    return RES_OK;
}

res_status res_symbols_open_kallsyms_below(const char *root, const char *path, const char *anchor,
                                           res_symbols **out, res_error *err)
{
    kallsyms *reader;
    RES_TRY(res_allocate(&reader, 1, err));
    reader->base = (res_symbols){look_up, deinit};
    RES_SCOPED(res_symbols_close_scoped) res_symbols *symbols = &reader->base;
    bool is_module = anchor[0] == '[';
    reader->is_running = res_text_equals(path, RUNNING_TABLE);
    reader->path = res_arena_printf(&symbols->text, "%s%s", root, path);
    reader->anchor = res_arena_printf(&symbols->text, "%s", is_module ? "" : anchor);
    if (!reader->path || !reader->anchor)
        return res_fail_memory(err);
    reader->stream = res_open_regular(reader->path);
    if (!reader->stream)
        return res_fail_errno(err, "%s: cannot read it as a file of kernel symbols", path);
    setvbuf(reader->stream, reader->buffer, _IOFBF, sizeof reader->buffer);
    if (reader->is_running)
        RES_TRY(res_kernel_table_expect_kernel(&reader->table, err));
    /* The first lines are always read: the kernel may have begun to hide its addresses. */
    while (can_read_on(reader) &&
           !(reader->is_running && reader->has_code && (reader->has_origin || !*reader->anchor)))
        RES_TRY(read_on(reader, err));
    if (reader->is_running && can_read_on(reader) && !reader->base.is_passing)
        res_kernel_cache_open(&reader->cache, root);
    if (is_module && !reader->is_hidden)
        RES_TRY(narrow_to_module(reader, anchor, err));
    bool is_usable = !reader->is_hidden && reader->has_code && (!*anchor || reader->has_origin);
    *out = is_usable ? RES_TAKE(symbols) : NULL;
    return RES_OK;
}

res_status res_symbols_open_kallsyms(const char *path, const char *anchor, res_symbols **out,
                                     res_error *err)
{
    return res_symbols_open_kallsyms_below("", path, anchor, out, err);
}
