/* The kernel's symbol table: lines of "ADDRESS TYPE NAME", then "[MODULE]" where there is one. */
#include "capture/symbols/elf_file.h"
#include "capture/symbols/symbol_source.h"
#include "support/text.h"

#include <ctype.h>

#define PAGE_BYTES 4096

typedef struct kernel_symbol {
    uint64_t address;
    const char *name; /* NULL for data, which only ends the code before it */
    const char *module;
    uint32_t line;
    bool is_local;
} kernel_symbol;

typedef struct kallsyms {
    res_symbols base;
    RES_VEC(kernel_symbol) symbols; /* sorted, once the stream has ended */
    const char *path;
    const char *anchor;
    FILE *stream;
    char *line;
    size_t line_capacity;
    uint64_t origin;
    bool has_origin;
    bool has_code;
    bool is_hidden;
    char buffer[1 << 16]; /* stdio would read /proc a kilobyte at a time */
} kallsyms;

static void deinit(res_symbols *base)
{
    kallsyms *table = (kallsyms *)base;
    res_vec_deinit(&table->symbols);
    fclose_scoped(&table->stream);
    free(table->line);
}

/* Lines of one module share their copy of its name. */
static const char *keep_module(kallsyms *table, const char *module)
{
    size_t count = table->symbols.count;
    const char *previous = count ? table->symbols.items[count - 1].module : "";
    return res_text_equals(module, previous)
               ? previous
               : res_arena_copy(&table->base.text, module, strlen(module));
}

static res_status read_line(kallsyms *table, char *line, res_error *err)
{
    const char *anchor = table->anchor;
    char *rest = line;
    uint64_t address = 0;
    for (; isxdigit((unsigned char)*rest); rest++)
        address = address << 4 | (uint64_t)((*rest & 0xf) + 9 * (*rest >> 6));
    if (rest == line || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
        return RES_OK;
    char type = rest[1];
    const char *name = strtok_r(rest + 3, " \t\r\n", &rest);
    const char *module = name ? strtok_r(NULL, " \t\r\n", &rest) : NULL;
    if (!name || name[0] == '$') /* Arm's marks between code and data */
        return RES_OK;
    bool is_code = strchr("tTwW", type) != NULL;
    table->is_hidden = address == 0 && (type == 't' || type == 'T');
    table->base.is_passing |= module != NULL;

    if (anchor[0] == '[' && !(module && res_text_equals(module, anchor)))
        return RES_OK;
    bool is_anchor =
        module ? is_code && res_text_equals(module, anchor) : res_text_equals(name, anchor);
    if (is_anchor && (!table->has_origin || address < table->origin)) {
        table->origin = address;
        table->has_origin = true;
    }
    kernel_symbol symbol = {.address = address,
                            .name = is_code ? res_arena_copy(&table->base.text, name, strlen(name))
                                            : NULL,
                            .module = keep_module(table, module ? module : ""),
                            .line = (uint32_t)table->symbols.count,
                            .is_local = type == 't'};
    table->has_code |= is_code;
    if ((is_code && !symbol.name) || !symbol.module)
        return res_fail_memory(err);
    return res_vec_push(&table->symbols, symbol, err);
}

static int compare_symbols(const void *left, const void *right)
{
    const kernel_symbol *a = left;
    const kernel_symbol *b = right;
    return a->address != b->address ? RES_COMPARE(a->address, b->address)
                                    : RES_COMPARE(a->line, b->line);
}

/* The kernel lists its own symbols in order, so only those of modules need sorting. */
static void sort_symbols(kallsyms *table)
{
    kernel_symbol *symbols = table->symbols.items;
    size_t count = table->symbols.count;
    size_t settled = 0;
    while (settled + 1 < count && compare_symbols(&symbols[settled], &symbols[settled + 1]) < 0)
        settled++;
    for (size_t i = settled; i < count; i++)
        while (settled && compare_symbols(&symbols[settled - 1], &symbols[i]) > 0)
            settled--;
    if (settled < count)
        qsort(symbols + settled, count - settled, sizeof *symbols, compare_symbols);
}

/* The running kernel takes as long to print its table as a short program takes to run. It prints
 * its own symbols first and in order, so there the reading can pause past the wanted address. */
static bool has_read_past(const kallsyms *table, uint64_t offset)
{
    if (!table->has_origin || !table->has_code || table->anchor[0] == '[')
        return false;
    const kernel_symbol *last = &table->symbols.items[table->symbols.count - 1];
    return last->address > table->origin + offset && table->origin + offset >= table->origin &&
           !*last->module && res_text_equals(table->path, "/proc/kallsyms");
}

static res_status read_past(kallsyms *table, uint64_t offset, res_error *err)
{
    while (table->stream && !table->is_hidden && !has_read_past(table, offset)) {
        if (getline(&table->line, &table->line_capacity, table->stream) > 0) {
            RES_TRY(read_line(table, table->line, err));
            continue;
        }
        if (ferror(table->stream))
            return res_fail_errno(err, "%s: cannot read", table->path);
        fclose(RES_TAKE(table->stream));
        table->base.is_passing = true; /* a module may yet be loaded */
        sort_symbols(table);
    }
    return RES_OK;
}

/* The table has no sizes. A symbol ends at the next; the last of a module, within two pages. */
static const kernel_symbol *find_symbol(const kallsyms *table, uint64_t address)
{
    const kernel_symbol *symbols = table->symbols.items;
    size_t next = 0;
    for (size_t high = table->symbols.count; next < high;) {
        size_t middle = next + (high - next) / 2;
        if (symbols[middle].address <= address)
            next = middle + 1;
        else
            high = middle;
    }
    if (next == 0)
        return NULL;
    /* Of aliases, perf shows the one that is listed last. */
    const kernel_symbol *symbol = &symbols[next - 1];
    while (!symbol->name && symbol > symbols && symbol[-1].address == symbol->address)
        symbol--;
    if (!symbol->name || res_text_equals(symbol->name, "_etext") ||
        res_text_equals(symbol->name, "_einittext"))
        return NULL;
    bool is_last =
        next == table->symbols.count || !res_text_equals(symbols[next].module, symbol->module);
    return is_last && address / PAGE_BYTES >= symbol->address / PAGE_BYTES + 2 ? NULL : symbol;
}

static res_status look_up(res_symbols *base, uint64_t offset, res_error *err)
{
    kallsyms *table = (kallsyms *)base;
    RES_TRY(read_past(table, offset, err));
    const kernel_symbol *symbol = find_symbol(table, table->origin + offset);
    if (!symbol)
        return RES_OK;
    res_function function = res_function_named("");
    function.flags = symbol->is_local ? RES_FUNCTION_LOCAL : 0;
    RES_TRY(res_function_set_symbol(&function, symbol->name, &base->text, err));
    return res_symbols_add_frame(base, function, err);
}

res_status res_symbols_open_kallsyms(const char *path, const char *anchor, res_symbols **out,
                                     res_error *err)
{
    kallsyms *table;
    RES_TRY(res_allocate(&table, 1, err));
    table->base = (res_symbols){look_up, deinit};
    RES_SCOPED(res_symbols_close_scoped) res_symbols *symbols = &table->base;
    table->path = res_arena_copy(&symbols->text, path, strlen(path));
    table->anchor = res_arena_copy(&symbols->text, anchor, strlen(anchor));
    if (!table->path || !table->anchor)
        return res_fail_memory(err);
    table->stream = res_open_regular(path);
    if (!table->stream)
        return res_fail_errno(err, "%s: cannot read it as a file of kernel symbols", path);
    setvbuf(table->stream, table->buffer, _IOFBF, sizeof table->buffer);
    RES_TRY(read_past(table, 0, err));
    bool is_usable = !table->is_hidden && table->has_code && (!*anchor || table->has_origin);
    *out = is_usable ? RES_TAKE(symbols) : NULL;
    return RES_OK;
}
