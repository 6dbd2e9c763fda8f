/* The html view: one self-contained page. */
#include "rreport/html.h"

#include "common/units.h"
#include "rreport/facts.h"
#include "support/handles.h"
#include "support/text.h"

/* Up to this many CPUs, the histogram's axis covers those that were never busy too. */
enum { MAX_EMPTY_BARS = 65 };

static void open_group(page *p, const char *key, const char *title)
{
    page_open_object(p, NULL);
    page_add_text(p, "key", key);
    page_add_text(p, "title", title);
    page_open_array(p, "items");
}

static void close_group(page *p)
{
    page_close_array(p);
    page_close_object(p);
}

static void add_item(page *p, const fact *item)
{
    page_open_object(p, NULL);
    page_add_text(p, "key", item->key);
    page_add_text(p, "name", item->name);
    page_add_text(p, "text", item->readable);
    page_add_flag(p, "isWarning", item->is_warning);
    page_close_object(p);
}

static res_status add_waits(page *p, const report *r, const wait_summary *waits,
                            const wait_list *list, res_error *err)
{
    if (!list->rows.count)
        return RES_OK;
    uint64_t divisor = report_divisor(r, waits->event->run_count);
    open_group(p, list->key, list->title);
    for (const wait_row *row = list->rows.items; row < list->rows.items + list->rows.count; row++) {
        char *text;
        if (asprintf(&text, "%s (%s) in %s%s%s",
                     units_value(waits->event, (double)row->value / (double)divisor).text,
                     units_share((double)row->value, (double)list->whole).text, row->function->name,
                     *row->callers ? " < " : "", row->callers) < 0)
            return res_fail_memory(err);
        add_item(p, &(fact){"wait", row->call, .readable = text});
        free(text);
    }
    add_item(p,
             &(fact){"threads", "Threads", .readable = waits_explain(waits, list, divisor).text});
    close_group(p);
    return RES_OK;
}

static res_status add_facts(page *p, const report *r, const facts *f, res_error *err)
{
    page_open_array(p, "facts");
    RES_TRY(add_waits(p, r, &f->waits, &f->waits.working, err));
    RES_TRY(add_waits(p, r, &f->waits, &f->waits.idle, err));
    for (const fact_group *group = f->groups; group < f->groups + FACTS_TOPIC_COUNT; group++) {
        open_group(p, group->key, group->title);
        for (size_t i = 0; i < group->facts.count; i++)
            add_item(p, &group->facts.items[i]);
        close_group(p);
    }
    page_close_array(p);
    return RES_OK;
}

static void add_histogram(page *p, const report *r, const facts *f)
{
    const res_cpu_histogram *h = f->histogram;
    bool is_graded = facts_can_judge(h);
    uint64_t bar_count = h->cpu_count < MAX_EMPTY_BARS ? h->cpu_count + 1 : 0;
    bar_count = bar_count > h->busy_count ? bar_count : h->busy_count;
    page_open_object(p, "histogram");
    page_add_text(p, "basis", f->histogram_basis);
    page_add_real(p, "average", (double)h->cpu_ns / (double)h->elapsed_ns);
    page_open_array(p, "bars");
    for (uint64_t cpus = 0; h->run_count && cpus < bar_count; cpus++) {
        double ns = cpus < h->busy_count ? (double)h->busy_ns[cpus] : 0;
        page_open_object(p, NULL);
        page_add_real(p, "ns", report_shown(r, ns, h->run_count));
        page_add_text(p, "grade",
                      is_graded ? res_usage_name(res_usage_of(cpus, h->cpu_count)) : "");
        page_close_object(p);
    }
    page_close_array(p);
    page_close_object(p);
}

static res_status add_events(page *p, const report *r, const facts *f, res_error *err)
{
    page_add_count(p, "firstEvent", r->event);
    page_open_array(p, "events");
    for (uint32_t i = 0; i < res_catalog_event_count(r->catalog); i++) {
        RES_SCOPED(res_table_destroy_scoped) res_table *own = NULL;
        if (i != r->event)
            RES_TRY(res_table_create(r->catalog, i, NULL, &own, err));
        const res_table *table = own ? own : f->hotspots;
        RES_TRY(html_add_event(p, r, i, table, err));
    }
    page_close_array(p);
    return RES_OK;
}

res_status report_html(const report *r, res_error *err)
{
    RES_SCOPED(facts_deinit) facts f = {0};
    RES_SCOPED(page_deinit) page p = {0};
    RES_TRY(facts_gather(&f, r, err));
    RES_TRY(page_init(&p, err));
    page_add_text(&p, "name", res_base_name(res_result_name(r->result)));
    page_add_flag(&p, "sumsRuns", r->sums_runs);
    page_add_flag(&p, "isFiltered", r->picks_samples || r->picks_threads);
    page_add_flag(&p, "mixesSides", report_mixes_sides(r));
    page_add_flag(&p, "readsSource", r->reads_source);
    RES_TRY(add_facts(&p, r, &f, err));
    add_histogram(&p, r, &f);
    RES_TRY(add_events(&p, r, &f, err));
    RES_TRY(html_add_line_metrics(&p, r, err));
    RES_TRY(html_add_code(&p, r, err));
    RES_TRY(html_add_spans(&p, r, err));
    RES_TRY(html_add_samples(&p, r, err));
    return page_write(&p, page_report_template, r->out, err);
}
