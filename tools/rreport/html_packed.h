/* Long lists of integers as one text, in the base-64 VLQ of source maps. It takes a third of the
 * room of a JSON array, and script/report/packed.js reads it faster. */
#ifndef RREPORT_HTML_PACKED_H
#define RREPORT_HTML_PACKED_H

#include "page/page.h"

/* A zeroed one is empty. If memory runs out, page_write reports it. */
typedef struct html_packed {
    res_bytes digits;
    bool lacked_memory;
} html_packed;

void html_packed_deinit(html_packed *list);

void html_pack(html_packed *list, uint64_t number);
void html_pack_signed(html_packed *list, int64_t number);

/* The bytes that html_pack takes for it. */
size_t html_packed_size(uint64_t number);

void html_add_packed(page *p, const char *key, const html_packed *list);

#endif
