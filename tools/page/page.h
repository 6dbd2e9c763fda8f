/* A self-contained HTML page: a template that holds the script and style, and the data as JSON.
 * script/types.js describes the data. If memory runs out, page_write reports it. */
#ifndef TOOLS_PAGE_H
#define TOOLS_PAGE_H

#include "support/hash.h"
#include "support/json.h"
#include "support/vec.h"

#include <result/tree.h>

/* The templates, which embed.cmake puts together. */
extern const unsigned char page_report_template[];
extern const unsigned char page_diff_template[];

typedef struct page {
    res_json json; /* inside the data's outer object */
    char *data;
    size_t data_size;
    RES_VEC(const res_symbol *) symbols; /* those that the data refers to */
    res_map symbol_ids;
} page;

RES_MUST_USE res_status page_init(page *p, res_error *err);
void page_deinit(page *p);

/* Adds the symbols to the data, and writes the page. */
RES_MUST_USE res_status page_write(page *p, const unsigned char *template, FILE *out,
                                   res_error *err);

/* These add a member called `key`, or an element if that is NULL. */
void page_open_object(page *p, const char *key);
void page_close_object(page *p);
void page_open_array(page *p, const char *key);
void page_close_array(page *p);
void page_add_count(page *p, const char *key, uint64_t count);
void page_add_flag(page *p, const char *key, bool flag);

/* Control characters and invalid bytes are spelled \xNN, and an endless text is cut. */
void page_add_text(page *p, const char *key, const char *text);

/* The same for a line of source, whose control characters, such as tabs, stay. */
void page_add_code(page *p, const char *key, const char *line);

/* null unless it is finite. */
void page_add_real(page *p, const char *key, double number);

/* sum / divisor in the event's unit, with the digits that CSV reports have. */
void page_add_value(page *p, const char *key, const res_event *event, int64_t sum,
                    uint64_t divisor);

/* The members "name" and "unit". */
void page_add_event_names(page *p, const res_event *event);

/* The symbol's index in the data, or -1 for NULL. Its catalog must live until page_write. */
void page_add_symbol(page *p, const char *key, const res_symbol *symbol);
bool page_has_symbol(const page *p, const res_symbol *symbol);

/* That index, for data that is not JSON's own. */
uint32_t page_symbol_id(page *p, const res_symbol *symbol);

/* About how much room a symbol takes, and how much the data so far does. */
size_t page_symbol_bytes(const res_symbol *symbol);
size_t page_bytes(const page *p);

/* How many nodes of a tree, or lines of source, each of the catalog's events may have. */
size_t page_budget(const res_catalog *catalog);

enum { PAGE_MAX_DEPTH = 1000 };

/* Each array has an entry for each node. */
typedef struct page_tree {
    const res_node *nodes; /* depth first, from the root; `end` is not needed */
    size_t count;
    double *weights;              /* they are overwritten */
    const uint32_t *child_counts; /* in the whole tree; NULL if this is the whole */
} page_tree;

/* Keeps the nodes of the greatest weight with their ancestors, adds a TreeData's members for them,
 * and lists them in `kept`, so that the caller can add a column for each of its figures. */
RES_MUST_USE res_status page_add_tree(page *p, const res_catalog *catalog, page_tree tree,
                                      res_ids *kept, res_error *err);

#endif
