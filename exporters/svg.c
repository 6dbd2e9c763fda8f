/* A flame graph of one event, as a picture without scripts. */
#include "format_support/exporter.h"

#include "format_support/export_contents.h"
#include "support/handles.h"
#include "support/hash.h"
#include "support/text.h"
#include "support/utf8.h"
#include "support/vec.h"

#include <inttypes.h>
#include <libxml/chvalid.h>
#include <libxml/xmlwriter.h>
#include <math.h>
#include <stdarg.h>

RES_DECLARE_EXPORTER(svg);

enum {
    PICTURE_WIDTH = 1200,
    MARGIN = 12,
    GRAPH_WIDTH = PICTURE_WIDTH - 2 * MARGIN,
    HEADING_HEIGHT = 62,
    FOOTER_HEIGHT = 32,
    ROW_HEIGHT = 18,
    LABEL_PADDING = 4,
    MAX_DEPTH = 512,
    MAX_TITLE_LETTERS = 4096,
    MAX_FRAMES = 20000
};

#define LETTER_WIDTH 6.7 /* of an 11 px monospace font */
#define LEAST_WIDTH 0.1

/* Colours tell neighbours apart, and kernel from user code by blue against orange. */
static const char style[] =
    "text{font:12px system-ui,sans-serif;fill:#59636e}"
    ".heading{font-size:17px;font-weight:600;fill:#1b2129}.paper{fill:#fff}"
    "g text{font:11px ui-monospace,Menlo,Consolas,monospace;fill:#1b2129;pointer-events:none}"
    "g:hover rect{stroke:#1b2129}"
    ".user0{fill:#f9c784}.user1{fill:#f7b26b}.user2{fill:#fbd9a0}.user3{fill:#f4a672}"
    ".kernel{fill:#a3c9f0}.unresolved{fill:#d3d8de}.negative{fill:#c9b8ea}"
    "@media(prefers-color-scheme:dark){"
    ".paper{fill:#14171c}text{fill:#9aa5b1}.heading{fill:#e8ecf1}g:hover rect{stroke:#fff}}";

typedef struct frame {
    res_branch node;
    double left;
    double width;
} frame;

typedef struct flame_graph {
    res_catalog *catalog;
    xmlTextWriter *xml;
    bool has_failed;
    const res_event *event;
    uint64_t divisor;
    RES_VEC(frame) frames; /* depth first, from the root */
    int64_t total;
    double least_width;
    size_t node_count; /* drawn or not */
    uint32_t depth;    /* of the deepest frame */
    RES_VEC(char) text;
} flame_graph;

static void flame_graph_deinit(flame_graph *p)
{
    xmlFreeTextWriter(p->xml);
    res_catalog_destroy(p->catalog);
    res_vec_deinit(&p->frames);
    res_vec_deinit(&p->text);
}

/* ---- Layout ---- */

static void drop_narrowest_frames(flame_graph *p)
{
    size_t kept = 0;
    p->least_width *= 2;
    for (size_t i = 0; i < p->frames.count; i++) {
        if (p->frames.items[i].width >= p->least_width)
            p->frames.items[kept++] = p->frames.items[i];
    }
    p->frames.count = kept;
}

static res_status keep_frame(flame_graph *p, frame next, res_error *err)
{
    if (next.width >= p->least_width)
        RES_TRY(res_vec_push(&p->frames, next, err));
    while (p->frames.count > MAX_FRAMES)
        drop_narrowest_frames(p);
    return RES_OK;
}

/* Widths follow weights, so that negative values do not cancel their neighbours. */
static res_status lay_out(flame_graph *p, uint32_t event, res_error *err)
{
    RES_SCOPED(res_tree_iterator_destroy_scoped) res_tree_iterator *tree = NULL;
    double next_left[MAX_DEPTH + 2] = {MARGIN}; /* by depth */
    const res_branch *node;
    RES_TRY(res_tree_iterator_create(p->catalog, event, NULL, &tree, err));
    RES_TRY(res_tree_iterator_next(tree, &node, err));
    double scale = node->weight ? GRAPH_WIDTH / (double)node->weight : 0;
    p->total = node->total;
    p->least_width = LEAST_WIDTH;
    for (; node; p->node_count++) {
        if (node->depth <= MAX_DEPTH) {
            double width = node->depth ? (double)node->weight * scale : GRAPH_WIDTH;
            double left = next_left[node->depth + 1] = next_left[node->depth];
            next_left[node->depth] += width;
            RES_TRY(keep_frame(p, (frame){*node, left, width}, err));
        }
        RES_TRY(res_tree_iterator_next(tree, &node, err));
    }
    for (size_t i = 0; i < p->frames.count; i++) {
        if (p->frames.items[i].node.depth > p->depth)
            p->depth = p->frames.items[i].node.depth;
    }
    return RES_OK;
}

/* ---- XML ---- */

static void open_element(flame_graph *p, const char *name)
{
    p->has_failed |= xmlTextWriterStartElement(p->xml, BAD_CAST name) < 0;
}

static void close_element(flame_graph *p)
{
    p->has_failed |= xmlTextWriterEndElement(p->xml) < 0;
}

static void set_attribute(flame_graph *p, const char *name, const char *value)
{
    p->has_failed |= xmlTextWriterWriteAttribute(p->xml, BAD_CAST name, BAD_CAST value) < 0;
}

/* Not by printf, whose decimal point follows the caller's locale. */
static void set_length(flame_graph *p, const char *name, double pixels)
{
    char text[RES_DECIMAL_SIZE];
    set_attribute(p, name, res_decimal_format(llround(pixels * 100), 2, 1, text));
}

/* Fills p->text, with the bytes that XML cannot hold or a reader cannot see spelled \xNN. */
static res_status spell(flame_graph *p, const char *raw)
{
    RES_AUTO_FREE char *valid = res_utf8_repair(raw);
    if (!valid)
        return RES_E_NO_MEMORY;
    p->text.count = 0;
    for (const char *at = valid; *at;) {
        int size = (int)strnlen(at, 4);
        int letter = xmlGetUTF8Char((const unsigned char *)at, &size);
        bool is_plain = letter >= ' ' && letter != '\x7f' && xmlIsCharQ(letter);
        for (const char *end = at + (size > 0 ? size : 1); at < end; at++) {
            char spelled[8] = {*at};
            if (!is_plain)
                snprintf(spelled, sizeof spelled, "\\x%02x", (unsigned char)*at);
            RES_TRY(res_vec_append(&p->text, spelled, strlen(spelled), NULL));
        }
    }
    return res_vec_push(&p->text, '\0', NULL);
}

/* Writes at most `limit` letters, the last of which is an ellipsis if there were more. */
static void write_cut(flame_graph *p, const char *raw, int limit)
{
    /* A letter takes at most four bytes, so no more than this can show. */
    RES_AUTO_FREE char *start = strndup(raw, 4 * ((size_t)limit + 1));
    if (!start || spell(p, start) != RES_OK) {
        p->has_failed = true;
        return;
    }
    xmlChar *text = BAD_CAST p->text.items;
    bool is_cut = xmlUTF8Strlen(text) > limit;
    if (is_cut)
        text[xmlUTF8Strsize(text, limit - 1)] = '\0';
    p->has_failed |= xmlTextWriterWriteFormatString(p->xml, "%s%s", (const char *)text,
                                                    is_cut ? "\u2026" : "") < 0;
}

RES_PRINTF(2) static void write_text(flame_graph *p, const char *format, ...)
{
    char *raw;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&raw, format, arguments);
    va_end(arguments);
    p->has_failed |= length < 0;
    if (length >= 0) {
        write_cut(p, raw, INT_MAX);
        free(raw);
    }
}

static void open_text(flame_graph *p, double x, double y)
{
    open_element(p, "text");
    set_length(p, "x", x);
    set_length(p, "y", y);
}

/* ---- Drawing ---- */

static const char *colour_class(const res_branch *node, const res_symbol *symbol)
{
    static const char *const user[] = {"user0", "user1", "user2", "user3"};
    if (node->total < 0)
        return "negative";
    if (symbol && res_text_equals(symbol->module, "[kernel.kallsyms]"))
        return "kernel";
    if (!symbol || symbol->flags & RES_SYMBOL_UNRESOLVED)
        return "unresolved";
    return user[res_hash_bytes(symbol->name, strlen(symbol->name), 0) % RES_COUNT_OF(user)];
}

static void write_tooltip(flame_graph *p, const res_branch *node, const res_symbol *symbol)
{
    char total[RES_DECIMAL_SIZE];
    char self[RES_DECIMAL_SIZE];
    char share[RES_DECIMAL_SIZE];
    open_element(p, "title");
    write_cut(p, symbol ? symbol->name : "all", MAX_TITLE_LETTERS);
    if (symbol && !res_text_equals(symbol->module, "[unknown]"))
        write_text(p, " (%s)", symbol->module);
    write_text(p, ": total %s %s",
               res_decimal_format(node->total, p->event->scale, p->divisor, total), p->event->unit);
    double basis_points = 1e4 * (double)node->total / (double)p->total;
    if (fabs(basis_points) < 1e15)
        write_text(p, " (%s%%)", res_decimal_format(llround(basis_points), 2, 1, share));
    write_text(p, ", self %s", res_decimal_format(node->self, p->event->scale, p->divisor, self));
    close_element(p);
}

static void draw_frame(flame_graph *p, frame place)
{
    const res_branch *node = &place.node;
    const res_symbol *symbol = res_catalog_symbol(p->catalog, node->symbol);
    double top = HEADING_HEIGHT + (double)node->depth * ROW_HEIGHT;
    int letters = (int)((place.width - 2 * LABEL_PADDING) / LETTER_WIDTH);
    open_element(p, "g");
    write_tooltip(p, node, symbol);
    open_element(p, "rect");
    set_attribute(p, "class", colour_class(node, symbol));
    set_length(p, "x", place.left);
    set_length(p, "y", top);
    set_length(p, "width", place.width - fmin(place.width / 4, 1));
    set_length(p, "height", ROW_HEIGHT - 1);
    set_length(p, "rx", 2);
    close_element(p);
    if (letters >= 3) {
        open_text(p, place.left + LABEL_PADDING, top + ROW_HEIGHT - 5.5);
        write_cut(p, symbol ? symbol->name : "all", letters);
        close_element(p);
    }
    close_element(p);
    p->has_failed |= xmlTextWriterWriteRaw(p->xml, BAD_CAST "\n") < 0;
}

static void draw_heading(flame_graph *p)
{
    char total[RES_DECIMAL_SIZE];
    open_text(p, MARGIN, 28);
    set_attribute(p, "class", "heading");
    write_text(p, "%s", res_base_name(res_result_name(res_catalog_result(p->catalog))));
    close_element(p);
    open_text(p, MARGIN, 47);
    write_text(p, "%s: %s %s", p->event->name,
               res_decimal_format(p->total, p->event->scale, p->divisor, total), p->event->unit);
    if (p->event->run_count > 1)
        write_text(p, ", the %s of %" PRIu64 " runs", p->divisor > 1 ? "mean" : "sum",
                   p->event->run_count);
    close_element(p);
}

static void draw_footer(flame_graph *p, double height)
{
    open_text(p, MARGIN, height - MARGIN);
    write_text(p, "%s",
               p->node_count > 1 ? "Callers are above their callees; a frame's width is "
                                   "its total, callees included."
                                 : "This event has no samples.");
    if (p->frames.count < p->node_count)
        write_text(p, " Left out: %zu of %zu frames, too narrow or more than %d deep.",
                   p->node_count - p->frames.count, p->node_count, MAX_DEPTH);
    close_element(p);
}

static void draw(flame_graph *p)
{
    char view_box[48];
    unsigned height = HEADING_HEIGHT + (p->depth + 1) * ROW_HEIGHT + FOOTER_HEIGHT;
    snprintf(view_box, sizeof view_box, "0 0 %d %u", PICTURE_WIDTH, height);
    p->has_failed |= xmlTextWriterStartDocument(p->xml, NULL, "UTF-8", NULL) < 0;
    open_element(p, "svg");
    set_attribute(p, "xmlns", "http://www.w3.org/2000/svg");
    set_attribute(p, "viewBox", view_box);
    set_length(p, "width", PICTURE_WIDTH);
    set_length(p, "height", height);
    p->has_failed |= xmlTextWriterWriteElement(p->xml, BAD_CAST "style", BAD_CAST style) < 0;
    open_element(p, "rect");
    set_attribute(p, "class", "paper");
    set_attribute(p, "width", "100%");
    set_attribute(p, "height", "100%");
    close_element(p);
    draw_heading(p);
    for (size_t i = 0; i < p->frames.count; i++)
        draw_frame(p, p->frames.items[i]);
    draw_footer(p, height);
    p->has_failed |= xmlTextWriterEndDocument(p->xml) < 0;
}

/* libxml2 would print a failed write; the stream keeps it for our caller to report. */
static int write_bytes(void *out, const char *bytes, int size)
{
    fwrite(bytes, 1, (size_t)size, out);
    return size;
}

static res_status write_svg(flame_graph *p, FILE *out, res_error *err)
{
    xmlOutputBuffer *buffer = xmlOutputBufferCreateIO(write_bytes, NULL, out, NULL);
    p->xml = buffer ? xmlNewTextWriter(buffer) : NULL;
    if (!p->xml) {
        xmlOutputBufferClose(buffer);
        return res_fail_memory(err);
    }
    draw(p);
    return p->has_failed ? res_fail_memory(err) : RES_OK;
}

res_status res_svg_export(const res_result *result, const res_export_opts *opts, FILE *out,
                          res_error *err)
{
    RES_SCOPED(flame_graph_deinit) flame_graph p = {0};
    const char *name = res_result_name(result);
    uint32_t event;
    RES_TRY(res_export_catalog(result, opts, &p.catalog, &event, err));
    p.event = res_catalog_event(p.catalog, event);
    if (p.event->flags & RES_EVENT_COUNTED_ONLY)
        return res_fail(err, RES_E_UNSUPPORTED, "%s: %s was only counted, so it has no flame graph",
                        name, p.event->name);
    p.divisor = opts->flags & RES_EXPORT_SUM || !p.event->run_count ? 1 : p.event->run_count;
    RES_TRY(lay_out(&p, event, err));
    RES_TRY(write_svg(&p, out, err));
    if (!opts->event && res_catalog_event_count(p.catalog) > 1)
        res_remark(&opts->listener, "%s: the flame graph shows %s, one of %u events", name,
                   p.event->name, res_catalog_event_count(p.catalog));
    return RES_OK;
}
