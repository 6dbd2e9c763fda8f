#include "capture/symbols/kernel_table.h"

#include "support/text.h"

#define PAGE_BYTES 4096

void res_kernel_table_deinit(res_kernel_table *table)
{
    res_vec_deinit(&table->symbols);
    res_vec_deinit(&table->text);
}

res_status res_kernel_table_expect_kernel(res_kernel_table *table, res_error *err)
{
    enum { SYMBOLS = 200000, TEXT_BYTES = 5 << 20 };
    RES_TRY(res_vec_reserve(&table->symbols, SYMBOLS, err));
    return res_vec_reserve(&table->text, TEXT_BYTES, err);
}

res_status res_kernel_table_add(res_kernel_table *table, uint64_t address, char type,
                                const char *name, const char *module, res_error *err)
{
    size_t count = table->symbols.count;
    res_kernel_symbol symbol = {address,
                                .module = count ? table->symbols.items[count - 1].module : 0};
    RES_TRY(res_vec_extend(&table->text, 1, err));
    /* Lines of one module share their copy of its name. */
    if (!*module) {
        symbol.module = 0;
    } else if (!res_text_equals(module, res_kernel_symbol_module(table, &symbol))) {
        symbol.module = (uint32_t)table->text.count;
        RES_TRY(res_vec_append(&table->text, module, strlen(module) + 1, err));
    }
    symbol.text = (uint32_t)table->text.count;
    RES_TRY(res_vec_push(&table->text, type, err));
    RES_TRY(res_vec_append(&table->text, name, strlen(name) + 1, err));
    if (table->text.count > UINT32_MAX)
        return res_fail(err, RES_E_LIMIT, "the kernel's symbols have over 4 GB of names");
    return res_vec_push(&table->symbols, symbol, err);
}

/* Aliases stay in the order of their lines. */
static int compare_symbols(const void *left, const void *right)
{
    const res_kernel_symbol *a = left;
    const res_kernel_symbol *b = right;
    return a->address != b->address ? RES_COMPARE(a->address, b->address)
                                    : RES_COMPARE(a->text, b->text);
}

/* The kernel lists its own symbols in order, so only those of modules need sorting. */
void res_kernel_table_complete(res_kernel_table *table)
{
    res_kernel_symbol *symbols = table->symbols.items;
    size_t count = table->symbols.count;
    size_t settled = 0;
    while (settled + 1 < count && compare_symbols(&symbols[settled], &symbols[settled + 1]) < 0)
        settled++;
    for (size_t i = settled; i < count; i++)
        while (settled && compare_symbols(&symbols[settled - 1], &symbols[i]) > 0)
            settled--;
    if (settled < count)
        qsort(symbols + settled, count - settled, sizeof *symbols, compare_symbols);
    table->is_whole = true;
}

res_status res_kernel_table_copy_module(res_kernel_table *table, const res_kernel_table *whole,
                                        const char *module, res_error *err)
{
    for (size_t i = 0; i < whole->symbols.count; i++) {
        const res_kernel_symbol *symbol = &whole->symbols.items[i];
        if (symbol->module && res_text_equals(res_kernel_symbol_module(whole, symbol), module))
            RES_TRY(res_kernel_table_add(table, symbol->address,
                                         res_kernel_symbol_type(whole, symbol),
                                         res_kernel_symbol_name(whole, symbol), module, err));
    }
    table->is_whole = true;
    return RES_OK;
}

size_t res_kernel_table_next(const res_kernel_table *table, uint64_t address)
{
    size_t next = 0;
    for (size_t high = table->symbols.count; next < high;) {
        size_t middle = next + (high - next) / 2;
        if (table->symbols.items[middle].address <= address)
            next = middle + 1;
        else
            high = middle;
    }
    return next;
}

/* The table has no sizes. A symbol ends at the next; the last of a module, within two pages. */
const res_kernel_symbol *res_kernel_table_find(const res_kernel_table *table, uint64_t address)
{
    const res_kernel_symbol *symbols = table->symbols.items;
    size_t next = res_kernel_table_next(table, address);
    if (next == 0)
        return NULL;
    /* Of aliases, perf shows the one that is listed last. Data only ends the code before it. */
    const res_kernel_symbol *symbol = &symbols[next - 1];
    for (; !res_kernel_type_is_code(res_kernel_symbol_type(table, symbol)); symbol--) {
        if (symbol == symbols || symbol[-1].address != symbol->address)
            return NULL;
    }
    const char *name = res_kernel_symbol_name(table, symbol);
    if (res_text_equals(name, "_etext") || res_text_equals(name, "_einittext"))
        return NULL;
    bool is_last = next == table->symbols.count ||
                   !res_text_equals(res_kernel_symbol_module(table, &symbols[next]),
                                    res_kernel_symbol_module(table, symbol));
    return is_last && address / PAGE_BYTES >= symbol->address / PAGE_BYTES + 2 ? NULL : symbol;
}
