#include "page/page.h"

#include "common/terminal.h"

#include <math.h>
#include <string.h>

enum { MAX_TEXT_BYTES = 2000, BUDGET_OF_ALL_EVENTS = 30000, LEAST_BUDGET = 300 };

/* A function takes far more room than a node, for its names and its row of figures. So a tree's
 * new functions have a budget too, in bytes for each node of the tree's. */
enum { FUNCTION_BYTES_FOR_A_NODE = 80, ROW_BYTES = 110 };

static const char data_mark[] = "{{data}}";

res_status page_init(page *p, res_error *err)
{
    *p = (page){0};
    p->json.out = open_memstream(&p->data, &p->data_size);
    if (!p->json.out)
        return res_fail_memory(err);
    page_open_object(p, NULL);
    return RES_OK;
}

void page_deinit(page *p)
{
    if (p->json.out)
        fclose(p->json.out);
    free(p->data);
    res_vec_deinit(&p->symbols);
    res_map_deinit(&p->symbol_ids);
}

static void add_symbols(page *p)
{
    page_open_array(p, "symbols");
    for (size_t i = 0; i < p->symbols.count; i++) {
        const res_symbol *symbol = p->symbols.items[i];
        page_open_object(p, NULL);
        page_add_text(p, "name", symbol->name);
        page_add_text(p, "module", symbol->module);
        page_add_text(p, "file", symbol->file);
        page_add_count(p, "line", symbol->start_line);
        page_close_object(p);
    }
    page_close_array(p);
}

res_status page_write(page *p, const unsigned char *template, FILE *out, res_error *err)
{
    add_symbols(p);
    page_close_object(p);
    if (fflush(p->json.out) != 0 || ferror(p->json.out) || p->json.lacked_memory)
        return res_fail_memory(err);
    const char *html = (const char *)template;
    const char *mark = strstr(html, data_mark);
    fwrite(html, 1, (size_t)(mark - html), out);
    /* Only a < can end a script element or start a comment in it, and JSON has it only in text. */
    for (size_t i = 0; i < p->data_size; i++) {
        if (p->data[i] == '<')
            fputs("\\u003c", out);
        else
            putc_unlocked(p->data[i], out);
    }
    fputs(mark + strlen(data_mark), out);
    return RES_OK;
}

/* ---- Values ---- */

void page_open_object(page *p, const char *key)
{
    res_json_open(&p->json, key, '{');
}

void page_close_object(page *p)
{
    res_json_close(&p->json, '}');
}

void page_open_array(page *p, const char *key)
{
    res_json_open(&p->json, key, '[');
}

void page_close_array(page *p)
{
    res_json_close(&p->json, ']');
}

void page_add_count(page *p, const char *key, uint64_t count)
{
    page_add_real(p, key, (double)count);
}

void page_add_flag(page *p, const char *key, bool flag)
{
    res_json_literal(&p->json, key, flag ? "true" : "false");
}

typedef struct short_text {
    char text[MAX_TEXT_BYTES + sizeof "\u2026"];
} short_text;

static short_text shorten(const char *text)
{
    short_text cut;
    int length = (int)strnlen(text, MAX_TEXT_BYTES);
    /* A cut goes before a letter's first byte. */
    while (length > MAX_TEXT_BYTES - 4 && ((unsigned char)text[length] & 0xc0) == 0x80)
        length--;
    snprintf(cut.text, sizeof cut.text, "%.*s%s", length, text, text[length] ? "\u2026" : "");
    return cut;
}

void page_add_text(page *p, const char *key, const char *text)
{
    RES_AUTO_FREE char *safe = terminal_safe_text(shorten(text).text);
    res_json_text(&p->json, key, safe);
}

void page_add_code(page *p, const char *key, const char *line)
{
    res_json_text(&p->json, key, shorten(line).text);
}

void page_add_real(page *p, const char *key, double number)
{
    char text[32];
    snprintf(text, sizeof text, "%.15g", number);
    res_json_literal(&p->json, key, isfinite(number) ? text : "null");
}

void page_add_value(page *p, const char *key, const res_event *event, int64_t sum, uint64_t divisor)
{
    char text[RES_DECIMAL_SIZE];
    res_json_literal(&p->json, key, res_decimal_format(sum, event->scale, divisor, text));
}

void page_add_event_names(page *p, const res_event *event)
{
    static const char *const dimensions[] = {[RES_DIMENSION_OTHER] = "other",
                                             [RES_DIMENSION_TIME] = "time",
                                             [RES_DIMENSION_BYTES] = "bytes"};
    int64_t size;
    page_add_text(p, "name", event->name);
    page_open_object(p, "unit");
    page_add_text(p, "name", event->unit);
    page_add_text(p, "dimension", dimensions[res_unit_dimension(event->unit, &size)]);
    page_add_count(p, "size", (uint64_t)size);
    page_close_object(p);
}

uint32_t page_symbol_id(page *p, const res_symbol *symbol)
{
    uint32_t id = (uint32_t)p->symbols.count;
    if (!res_map_get(&p->symbol_ids, (uintptr_t)symbol, &id))
        p->json.lacked_memory |= res_vec_push(&p->symbols, symbol, NULL) != RES_OK ||
                                 res_map_put(&p->symbol_ids, (uintptr_t)symbol, id, NULL) != RES_OK;
    return id;
}

void page_add_symbol(page *p, const char *key, const res_symbol *symbol)
{
    page_add_real(p, key, symbol ? (double)page_symbol_id(p, symbol) : -1);
}

static size_t text_bytes(const char *text)
{
    size_t length = strnlen(text, MAX_TEXT_BYTES);
    size_t bytes = length;
    for (size_t i = 0; i < length; i++)
        bytes += text[i] == '<' ? strlen("u003c") : 0;
    return bytes;
}

size_t page_symbol_bytes(const res_symbol *symbol)
{
    return sizeof "{'name':'','module':'','file':'','line':1000}" + text_bytes(symbol->name) +
           text_bytes(symbol->module) + text_bytes(symbol->file);
}

size_t page_bytes(const page *p)
{
    size_t bytes = (size_t)ftell(p->json.out);
    for (size_t i = 0; i < p->symbols.count; i++)
        bytes += page_symbol_bytes(p->symbols.items[i]);
    return bytes;
}

bool page_has_symbol(const page *p, const res_symbol *symbol)
{
    uint32_t id;
    return res_map_get(&p->symbol_ids, (uintptr_t)symbol, &id);
}

/* ---- Trees ---- */

size_t page_budget(const res_catalog *catalog)
{
    size_t sampled = 0;
    for (uint32_t i = 0; i < res_catalog_event_count(catalog); i++)
        sampled += !(res_catalog_event(catalog, i)->flags & RES_EVENT_COUNTED_ONLY);
    size_t budget = BUDGET_OF_ALL_EVENTS / (sampled ? sampled : 1);
    return budget > LEAST_BUDGET ? budget : LEAST_BUDGET;
}

/* In this order a parent always comes before its children, so any first part of it is a tree. */
static int by_falling_weight(const void *left, const void *right, void *context)
{
    const page_tree *r = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    int order = RES_COMPARE(r->weights[b], r->weights[a]);
    order = order ? order : RES_COMPARE(r->nodes[a].depth, r->nodes[b].depth);
    return order ? order : RES_COMPARE(a, b);
}

static int by_index(const void *left, const void *right)
{
    return RES_COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* Cuts a ranking where one of the budgets ends. */
static void keep_affordable(page *p, const res_catalog *catalog, const res_node *nodes,
                            res_ids *ranked)
{
    size_t budget = page_budget(catalog);
    size_t bytes = 0;
    size_t count = 1;
    for (; count < ranked->count && count < budget && bytes < budget * FUNCTION_BYTES_FOR_A_NODE;
         count++) {
        const res_symbol *symbol = res_catalog_symbol(catalog, nodes[ranked->items[count]].symbol);
        bytes += page_has_symbol(p, symbol) ? 0 : page_symbol_bytes(symbol) + ROW_BYTES;
        page_symbol_id(p, symbol);
    }
    ranked->count = count;
}

res_status page_add_tree(page *p, const res_catalog *catalog, page_tree tree, res_ids *kept,
                         res_error *err)
{
    const res_node *nodes = tree.nodes;
    RES_AUTO_FREE uint32_t *child_counts = NULL;
    RES_TRY(res_allocate(&child_counts, tree.count, err));
    for (size_t i = tree.count; i-- > 1;) {
        tree.weights[nodes[i].parent] = fmax(tree.weights[nodes[i].parent], tree.weights[i]);
        child_counts[nodes[i].parent]++;
    }
    for (uint32_t i = 0; i < tree.count; i++) {
        if (nodes[i].depth <= PAGE_MAX_DEPTH)
            RES_TRY(res_vec_push(kept, i, err));
    }
    qsort_r(kept->items, kept->count, sizeof *kept->items, by_falling_weight, &tree);
    keep_affordable(p, catalog, nodes, kept);
    res_vec_sort(kept, by_index);
    uint64_t child_count = 0;
    for (const uint32_t *id = kept->items; id < kept->items + kept->count; id++)
        child_count += (tree.child_counts ? tree.child_counts : child_counts)[*id];
    page_add_count(p, "omitted", child_count - (kept->count - 1));
    page_add_count(p, "maxDepth", PAGE_MAX_DEPTH);
    page_open_array(p, "depth");
    for (size_t i = 0; i < kept->count; i++)
        page_add_count(p, NULL, nodes[kept->items[i]].depth);
    page_close_array(p);
    page_open_array(p, "symbol");
    for (size_t i = 0; i < kept->count; i++)
        page_add_symbol(p, NULL, res_catalog_symbol(catalog, nodes[kept->items[i]].symbol));
    page_close_array(p);
    return RES_OK;
}
