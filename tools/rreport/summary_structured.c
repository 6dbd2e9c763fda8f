/* The summary view, for programs: one list of entries, as CSV, JSON or XML. */
#include "rreport/summary.h"

#include "support/text.h"
#include "support/utf8.h"

#include <libxml/xmlwriter.h>

/* The columns, and the attributes of an XML entry, whose section is its parent element. */
enum { SECTION, KEY, NAME, MODULE, VALUE, UNIT, TEXT, FIELD_COUNT };

static const grid_column columns[FIELD_COUNT] = {
    {"section", GRID_TEXT}, {"key", GRID_TEXT},  {"name", GRID_TEXT}, {"module", GRID_TEXT},
    {"value", GRID_FIGURE}, {"unit", GRID_TEXT}, {"text", GRID_TEXT}};

RES_DEFINE_SCOPED(xmlBuffer, xmlBufferFree)
RES_DEFINE_SCOPED(xmlTextWriter, xmlFreeTextWriter)

static void add_entry(grid *g, const char *const fields[FIELD_COUNT])
{
    for (size_t i = 0; i < FIELD_COUNT; i++)
        grid_add(g, fields[i] ? fields[i] : "");
}

static void add_group(grid *g, const fact_group *group)
{
    for (size_t i = 0; i < group->facts.count; i++) {
        const fact *item = &group->facts.items[i];
        add_entry(g, (const char *[FIELD_COUNT]){
                         group->key, item->key,
                         item->name, [VALUE] = item->is_number ? item->value : "", item->unit,
                         item->is_number ? item->readable : item->value});
    }
}

static void add_hotspots(const report *r, grid *g, const facts *f)
{
    const res_event *event = res_catalog_event(r->catalog, r->event);
    size_t count = summary_hotspot_count(r, f);
    for (size_t i = 0; i < count; i++) {
        const res_row *row = res_table_row(f->hotspots, i);
        char self[RES_DECIMAL_SIZE];
        res_decimal_format(row->self, event->scale, report_divisor(r, row->run_count), self);
        add_entry(g, (const char *[FIELD_COUNT]){"hotspots", "self", row->name, row->module, self,
                                                 event->unit, event->name});
    }
}

static void add_waits(const report *r, grid *g, const wait_summary *waits, const wait_list *list)
{
    for (size_t i = 0; i < list->rows.count; i++) {
        const wait_row *row = &list->rows.items[i];
        char value[RES_DECIMAL_SIZE];
        res_decimal_format(row->value, waits->event->scale,
                           report_divisor(r, waits->event->run_count), value);
        add_entry(g, (const char *[FIELD_COUNT]){list->key, row->call, row->function->name,
                                                 row->function->module, value, waits->event->unit,
                                                 row->callers});
    }
}

static void add_time(const report *r, grid *g, const res_cpu_histogram *h, const char *key,
                     const char *name, uint64_t time_ns, const char *text)
{
    char value[RES_DECIMAL_SIZE];
    res_decimal_format((int64_t)time_ns, 0, report_divisor(r, h->run_count), value);
    add_entry(
        g, (const char *[FIELD_COUNT]){"utilization", key, name, "", value, "nanoseconds", text});
}

static void add_histogram(const report *r, grid *g, const facts *f)
{
    const res_cpu_histogram *h = f->histogram;
    const char *source = !h->run_count                          ? "unknown"
                         : h->flags & RES_UTILIZATION_ESTIMATED ? "estimated"
                                                                : "measured";
    add_entry(g, (const char *[FIELD_COUNT]){"utilization", "source",
                                             source, [TEXT] = f->histogram_basis});
    for (size_t busy = 0; h->run_count && busy < h->busy_count; busy++) {
        char name[RES_DECIMAL_SIZE];
        add_time(r, g, h, "histogram", res_decimal_format((int64_t)busy, 0, 1, name),
                 h->busy_ns[busy],
                 facts_can_judge(h) ? res_usage_name(res_usage_of(busy, h->cpu_count)) : "");
    }
    for (res_usage usage = 0; h->run_count && h->cpu_count && usage < RES_USAGE_COUNT; usage++)
        add_time(r, g, h, "usage", res_usage_name(usage), h->usage_ns[usage], "");
}

/* ---- XML ---- */

#define XML_TRY(call)                                                                              \
    do {                                                                                           \
        if ((call) < 0)                                                                            \
            return res_fail_memory(err);                                                           \
    } while (0)

/* XML cannot hold control characters or invalid UTF-8, so they are spelled as on a terminal. */
static res_status write_field(xmlTextWriter *writer, const char *attribute, const char *text,
                              res_error *err)
{
    RES_AUTO_FREE char *valid = res_utf8_repair(text);
    RES_AUTO_FREE char *safe = valid ? terminal_safe_text(valid) : NULL;
    if (!safe)
        return res_fail_memory(err);
    if (*safe)
        XML_TRY(attribute ? xmlTextWriterWriteAttribute(writer, BAD_CAST attribute, BAD_CAST safe)
                          : xmlTextWriterWriteString(writer, BAD_CAST safe));
    return RES_OK;
}

static res_status write_entries(xmlTextWriter *writer, const grid *g, res_error *err)
{
    const char *section = "";
    for (size_t row = 0; row < grid_row_count(g); row++) {
        const grid_cell *cells = &g->cells.items[row * FIELD_COUNT];
        if (!res_text_equals(section, cells[SECTION].text)) {
            XML_TRY(*section ? xmlTextWriterEndElement(writer) : 0);
            section = cells[SECTION].text;
            XML_TRY(xmlTextWriterStartElement(writer, BAD_CAST section));
        }
        XML_TRY(xmlTextWriterStartElement(writer, BAD_CAST "entry"));
        for (size_t i = KEY; i < FIELD_COUNT; i++)
            RES_TRY(write_field(writer, i == TEXT ? NULL : columns[i].title, cells[i].text, err));
        XML_TRY(xmlTextWriterEndElement(writer));
    }
    return RES_OK;
}

/* The document is made in memory, because libxml2 would print its own message on a write error. */
static res_status print_xml(const report *r, const grid *g, res_error *err)
{
    RES_SCOPED(xmlBufferFree_scoped) xmlBuffer *buffer = xmlBufferCreate();
    RES_SCOPED(xmlFreeTextWriter_scoped)
    xmlTextWriter *writer = buffer ? xmlNewTextWriterMemory(buffer, 0) : NULL;
    if (!writer || g->has_failed)
        return res_fail_memory(err);
    XML_TRY(xmlTextWriterSetIndent(writer, 1));
    XML_TRY(xmlTextWriterStartDocument(writer, NULL, "UTF-8", NULL));
    XML_TRY(xmlTextWriterStartElement(writer, BAD_CAST "summary"));
    RES_TRY(write_entries(writer, g, err));
    XML_TRY(xmlTextWriterEndDocument(writer));
    fwrite(xmlBufferContent(buffer), 1, (size_t)xmlBufferLength(buffer), r->out);
    return RES_OK;
}

res_status summary_print_structured(const report *r, const facts *f, res_error *err)
{
    RES_SCOPED(grid_deinit) grid g = {0};
    grid_add_columns(&g, columns, FIELD_COUNT);
    for (size_t topic = 0; topic < FACTS_TOPIC_COUNT; topic++) {
        add_group(&g, &f->groups[topic]);
        if (topic == FACTS_EVENTS) {
            add_waits(r, &g, &f->waits, &f->waits.working);
            add_waits(r, &g, &f->waits, &f->waits.idle);
            add_hotspots(r, &g, f);
            add_histogram(r, &g, f);
        }
    }
    return r->format == FORMAT_XML ? print_xml(r, &g, err) : report_print(r, &g, err);
}
