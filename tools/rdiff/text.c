/* The comparison for people: text for a terminal, and Markdown for a pull request.
 *
 * Whatever came from an input is printed through a grid, which keeps it harmless in both. */
#include "rdiff/diff.h"

#include "common/grouping.h"
#include "common/units.h"
#include "rdiff/groups.h"
#include "support/formatting.h"
#include "support/text.h"

#include <math.h>

enum { DEFAULT_ROWS = 20, DEFAULT_UNTESTED_ROWS = 5, WIDE_TERMINAL = 100, CHART_WIDTH = 20 };

#define NOTABLE_PERCENT 0.5 /* of either side */

/* The columns that a table has besides its key. */
enum { SHOWS_MEANS = 1, SHOWS_VERDICTS = 2, SHOWS_REACH = 4, SHOWS_GROUPS = 8 };

typedef struct line {
    const diff_event *of;
    const res_change *change;
} line;

typedef RES_VEC(line) lines;

typedef struct page {
    const diff *d;
    FILE *out;
    bool is_markdown;
    lines measures;
    lines rows;     /* of the first event */
    lines programs; /* the program's row of each event that has no table of its own */
    size_t hidden_rows;
    size_t small_rows; /* shown, though too small to test */
    bool has_withheld; /* among the rows that are shown */
    unsigned columns;  /* SHOWS_*, of any table so far */
} page;

static void page_deinit(page *p)
{
    res_vec_deinit(&p->measures);
    res_vec_deinit(&p->rows);
    res_vec_deinit(&p->programs);
}

static bool is_narrow(const page *p)
{
    size_t width = p->is_markdown ? 0 : terminal_columns(p->out);
    return width && width < WIDE_TERMINAL;
}

static bool is_too_small(const page *p, const res_change *change)
{
    const diff_event *first = &p->d->events.items[0];
    return !(change->flags & (RES_CHANGE_TESTED | DIFF_ROW_WITHHELD)) &&
           !diff_why_untested(first->comparison) && change != first->rows.items;
}

/* Unless a number of rows was asked for, no significant one is cut off, and those too small to test
 * do not crowd out the others. */
static bool is_shown(const page *p, const res_change *change)
{
    if (p->d->row_limit)
        return p->rows.count <= p->d->row_limit;
    bool is_notable =
        fmax(fabs(change->share_percent[0]), fabs(change->share_percent[1])) >= NOTABLE_PERCENT;
    if (is_too_small(p, change) && (!is_notable || p->small_rows >= DEFAULT_UNTESTED_ROWS))
        return false;
    return p->rows.count <= DEFAULT_ROWS || diff_is_significant(change);
}

static res_status choose_lines(page *p, res_error *err)
{
    const diff *d = p->d;
    const diff_event *first = &d->events.items[0];
    size_t count = first->rows.count;
    for (size_t i = 0; count > 1 && i < count; i++) {
        const res_change *change = &first->rows.items[i];
        if (i > 0 && change->mean[0] == 0 && change->mean[1] == 0)
            continue;
        if (!is_shown(p, change)) {
            p->hidden_rows++;
            continue;
        }
        p->small_rows += is_too_small(p, change);
        p->has_withheld |= (change->flags & DIFF_ROW_WITHHELD) != 0;
        RES_TRY(res_vec_push(&p->rows, ((line){first, change}), err));
    }
    for (size_t i = count > 1; i < d->events.count; i++) {
        const diff_event *of = &d->events.items[i];
        const res_change *rows = of->rows.items;
        for (size_t k = 0; k < of->rows.count && rows[k].row == rows->row; k++)
            RES_TRY(res_vec_push(of->measure ? &p->measures : &p->programs, ((line){of, &rows[k]}),
                                 err));
    }
    return RES_OK;
}

/* Prints a line of our own words. */
RES_PRINTF(3) static void say(const page *p, terminal_style style, const char *format, ...)
{
    char text[256];
    RES_FORMAT_INTO(text, format);
    if (p->is_markdown)
        fprintf(p->out, "%s\n", text);
    else
        terminal_print_wrapped(p->out, style, text, 0);
}

static res_status print_grid(const page *p, const grid *g, res_error *err)
{
    RES_TRY(p->is_markdown ? grid_print_markdown(g, p->out, err) : grid_print_text(g, p->out, err));
    putc('\n', p->out);
    return RES_OK;
}

/* ---- Cells ---- */

static terminal_style style_of(const res_change *change)
{
    static const terminal_style styles[] = {[RES_VERDICT_INCONCLUSIVE] = STYLE_YELLOW,
                                            [RES_VERDICT_SLOWER] = STYLE_RED,
                                            [RES_VERDICT_FASTER] = STYLE_GREEN};
    return change->flags & RES_CHANGE_TESTED ? styles[change->verdict] : STYLE_DIM;
}

static void add_percent(grid *g, const char *sign, double percent)
{
    if (isfinite(percent))
        grid_addf(g, "%s%.*f%%", sign, percent < 999.95, percent);
    else
        grid_add(g, "");
}

static void add_change(grid *g, const res_change *change)
{
    double percent = change->change_percent;
    if (change->flags & (RES_CHANGE_APPEARED | RES_CHANGE_VANISHED))
        grid_add(g, diff_presence(change));
    else if (isinf(percent))
        grid_add(g, "from 0");
    else
        add_percent(g, percent > 0 ? "+" : percent < 0 ? "-" : "", fabs(percent));
    grid_decorate(g, diff_is_significant(change) ? style_of(change) : STYLE_PLAIN, NULL);
}

static void add_verdict(grid *g, line l, double largest)
{
    const res_change *change = l.change;
    if (isinf(change->change_ci95))
        grid_addf(g, "\u00b1%s",
                  units_value_like(l.of->event, change->difference_ci95, largest).text);
    else
        add_percent(g, "\u00b1", change->change_ci95);
    grid_decorate(g, STYLE_DIM, NULL);
    grid_add(g, diff_verdict(change));
    grid_decorate(g, style_of(change), NULL);
}

static void add_reach(grid *g, const res_change *change)
{
    add_percent(g, "", diff_is_undecided(change) ? change->detectable_percent : NAN);
    if (diff_is_undecided(change) && change->runs_needed)
        grid_addf(g, "%s runs", units_count((double)change->runs_needed).text);
    else
        grid_add(g, "");
}

static res_status add_group(const page *p, grid *g, line l, res_error *err)
{
    const diff *d = p->d;
    static const char *const bars[] = {"\u2581", "\u2582", "\u2583", "\u2584",
                                       "\u2585", "\u2586", "\u2587", "\u2588"};
    const size_t highest = RES_COUNT_OF(bars) - 1;
    group_chart chart;
    char text[CHART_WIDTH * sizeof "\u2588"] = "";
    char *end = text;
    RES_TRY(
        groups_chart(d, l.of, l.change, is_narrow(p) ? CHART_WIDTH / 2 : CHART_WIDTH, &chart, err));
    for (const double *height = chart.heights; height < chart.heights + chart.count; height++)
        end = stpcpy(end, isnan(*height) ? "\u00b7" : bars[lround(*height * (double)highest)]);
    const char *name = groups_name_of(d, l.of, l.change);
    if (!*name && l.change->verdict == RES_VERDICT_INCONCLUSIVE && l.change->difference != 0)
        grid_addf(g, "%s?", d->groups.entries.items[l.change->group]);
    else
        grid_add(g, name);
    grid_add(g, text);
    grid_decorate(g, diff_is_significant(l.change) ? style_of(l.change) : STYLE_DIM, NULL);
    return RES_OK;
}

/* ---- Tables ---- */

static void add_columns(const page *p, grid *g, const lines *table, unsigned columns)
{
    static const struct {
        grid_column column;
        unsigned part;
    } all[] = {{{"Base", GRID_FIGURE}, SHOWS_MEANS},     {{"New", GRID_FIGURE}, SHOWS_MEANS},
               {{"Change", GRID_FIGURE}, SHOWS_MEANS},   {{"95% CI", GRID_FIGURE}, SHOWS_VERDICTS},
               {{"Verdict", GRID_TEXT}, SHOWS_VERDICTS}, {{"Detects", GRID_FIGURE}, SHOWS_REACH},
               {{"Needs", GRID_FIGURE}, SHOWS_REACH}};
    const group_titles *titles = columns & SHOWS_GROUPS ? groups_titles(p->d) : NULL;
    for (size_t i = 0; i < RES_COUNT_OF(all); i++) {
        const char *title = titles && i <= RES_SIDE_NEW ? titles->sides[i] : all[i].column.title;
        /* A narrow terminal keeps a row's chart longer than its interval. */
        bool is_spare =
            titles && all[i].part == SHOWS_VERDICTS && all[i].column.type == GRID_FIGURE;
        if (columns & all[i].part)
            grid_add_spare_column(g, title, all[i].column.type,
                                  is_spare ? GROUPING_SPARE_FUNCTION + 1 : 0);
    }
    if (titles) {
        grid_add_column(g, titles->group, GRID_NAME);
        grid_add_spare_column(g, titles->chart, GRID_TEXT, GROUPING_SPARE_FUNCTION);
    }
    if (table != &p->rows)
        grid_add_column(g, table == &p->measures ? "Measured exactly" : "Event", GRID_NAME);
    else
        grouping_add_readable_columns(g, &p->d->by);
}

static bool is_program(line l)
{
    return l.change->row == l.of->rows.items->row;
}

static double larger_mean(const res_change *change)
{
    return fmax(fabs(change->mean[0]), fabs(change->mean[1]));
}

static res_status print_columns(const page *p, const lines *table, unsigned columns, res_error *err)
{
    RES_SCOPED(grid_deinit) grid g = {0};
    /* Rows share a unit, but not the program's, in which small ones would lose their digits. */
    double largest_row = 0;
    for (size_t i = 1; i < table->count; i++) {
        if (!is_program(table->items[i]))
            largest_row = fmax(largest_row, larger_mean(table->items[i].change));
    }
    add_columns(p, &g, table, columns);
    for (size_t i = 0; i < table->count; i++) {
        line l = table->items[i];
        bool stands_alone =
            res_comparison_design(l.of->comparison)->flags & RES_DESIGN_INDEPENDENT_ROWS;
        double largest = is_program(l) || stands_alone ? larger_mean(l.change) : largest_row;
        if (columns == SHOWS_REACH && !diff_is_undecided(l.change))
            continue;
        if (columns & SHOWS_MEANS) {
            grid_add(&g, units_value_like(l.of->event, l.change->mean[0], largest).text);
            grid_add(&g, units_value_like(l.of->event, l.change->mean[1], largest).text);
            add_change(&g, l.change);
        }
        if (columns & SHOWS_VERDICTS)
            add_verdict(&g, l, largest);
        if (columns & SHOWS_REACH)
            add_reach(&g, l.change);
        if (columns & SHOWS_GROUPS)
            RES_TRY(add_group(p, &g, l, err));
        if (table != &p->rows)
            grid_add(&g, l.of->event->name);
        else
            grouping_add_readable_cells(&g, &p->d->by, l.change->row);
    }
    return print_grid(p, &g, err);
}

/* On a narrow terminal, what inconclusive rows would need goes into a table of its own. */
static res_status print_table(page *p, const lines *table, res_error *err)
{
    unsigned columns = SHOWS_MEANS;
    for (size_t i = 0; i < table->count; i++) {
        const res_change *change = table->items[i].change;
        columns |= change->flags & (RES_CHANGE_TESTED | DIFF_ROW_WITHHELD) ? SHOWS_VERDICTS : 0;
        columns |= diff_is_undecided(change) ? SHOWS_REACH : 0;
    }
    if (diff_has_groups(p->d))
        columns = (columns & ~(unsigned)SHOWS_REACH) | SHOWS_GROUPS;
    p->columns |= columns;
    if (!is_narrow(p) || !(columns & SHOWS_REACH))
        return table->count ? print_columns(p, table, columns, err) : RES_OK;
    RES_TRY(print_columns(p, table, columns & ~(unsigned)SHOWS_REACH, err));
    return print_columns(p, table, SHOWS_REACH, err);
}

/* ---- Around the tables ---- */

static void add_subject(const page *p, grid *g, size_t part)
{
    const diff *d = p->d;
    const diff_event *first = &d->events.items[0];
    const uint64_t *runs = res_comparison_design(first->comparison)->runs;
    const char *measure = !p->rows.count || !grouping_is_code(&d->by) ? ""
                          : d->flags & RES_COMPARE_TOTAL              ? ", with callees"
                                                                      : ", self";
    const char *const *groups = d->groups.entries.items;
    size_t group_count = d->groups.entries.count;
    if (diff_has_groups(d) && part == RES_SIDE_BASE)
        grid_addf(g, "%s, %s runs", d->names[part], units_count((double)(runs[0] + runs[1])).text);
    else if (diff_has_groups(d) && part == RES_SIDE_NEW)
        grid_addf(g, "%s values of %s, from %s to %s", units_count((double)group_count).text,
                  d->split_key, groups[0], groups[group_count - 1]);
    else if (part <= RES_SIDE_NEW)
        grid_addf(g, "%s, %s run%s", d->names[part], units_count((double)runs[part]).text,
                  res_plural(runs[part]));
    else
        grid_addf(g, "%s%s, mean per run", first->event->name, measure);
}

/* Text has a line for each part. A Markdown table needs a header, so there they are columns. */
static res_status print_subject(const page *p, res_error *err)
{
    bool has_groups = diff_has_groups(p->d);
    const char *const titles[] = {has_groups ? "Input" : "Base",
                                  has_groups ? groups_titles(p->d)->chart : "New", "Event"};
    RES_SCOPED(grid_deinit) grid g = {0};
    if (!p->is_markdown) {
        grid_add_column(&g, "", GRID_TEXT);
        grid_add_column(&g, "", GRID_NAME);
    }
    for (size_t part = 0; part < RES_COUNT_OF(titles); part++) {
        if (p->is_markdown) {
            grid_add_column(&g, titles[part], GRID_TEXT);
        } else {
            grid_add(&g, titles[part]);
            grid_decorate(&g, STYLE_BOLD, NULL);
        }
        add_subject(p, &g, part);
    }
    return print_grid(p, &g, err);
}

/* Counts the rows of the first event, and the exact measures. */
static void print_tally(const page *p)
{
    const diff_event *events = p->d->events.items;
    const char *start = p->is_markdown ? "### Profile comparison: " : "";
    size_t counts[RES_VERDICT_FASTER + 1] = {0};
    bool is_tested = false;
    for (const diff_event *of = events; of < events + p->d->events.count; of++) {
        for (size_t i = 0; (of == events || of->measure) && i < of->rows.count; i++) {
            const res_change *change = &of->rows.items[i];
            counts[change->verdict] += (change->flags & RES_CHANGE_TESTED) != 0;
            is_tested |= (change->flags & RES_CHANGE_TESTED) != 0;
        }
    }
    if (!is_tested)
        say(p, STYLE_BOLD, "%sDifferences only, with no claim of significance", start);
    else
        say(p, STYLE_BOLD, "%s%zu slower, %zu faster, %zu same, %zu inconclusive", start,
            counts[RES_VERDICT_SLOWER], counts[RES_VERDICT_FASTER], counts[RES_VERDICT_SAME],
            counts[RES_VERDICT_INCONCLUSIVE]);
}

/* A gate that passes for lack of runs must not look like a clean bill of health. */
static void print_gate(const page *p)
{
    const diff *d = p->d;
    size_t failed = d->failed_rows;
    size_t open = d->doubtful_rows;
    if (failed)
        say(p, STYLE_RED, "The gate fails: %zu row%s grew by more than %g%%.", failed,
            res_plural(failed), d->fail_above);
    else if (open)
        say(p, STYLE_YELLOW, "The gate passes, but noise could hide more than %g%% in %zu row%s.",
            d->fail_above, open, res_plural(open));
    else if (!isnan(d->fail_above))
        say(p, STYLE_GREEN, "The gate at %g%% passes.", d->fail_above);
}

static void print_legend(const page *p)
{
    const res_compare_design *design = res_comparison_design(p->d->events.items[0].comparison);
    if (p->columns & SHOWS_REACH) {
        say(p, STYLE_DIM, "Detects: the smallest change that these runs would reliably find.");
        say(p, STYLE_DIM, "Needs: the runs on each side that would find a change of %g%%.",
            RES_SAME_PERCENT);
    }
    const char *caveat;
    for (size_t i = 0; (caveat = diff_caveat(p->d, i)); i++)
        say(p, STYLE_DIM, "%s", caveat);
    if (p->has_withheld)
        say(p, STYLE_DIM, "Withheld: %s.", p->d->events.items[0].why_withheld);
    if (p->small_rows && (design->flags & RES_DESIGN_INDEPENDENT_ROWS))
        say(p, STYLE_DIM, "A row needs two runs a side for a test, and the total equal numbers.");
    else if (p->small_rows)
        say(p, STYLE_DIM, "Untested rows are too small to judge.");
    if (design->flags & RES_DESIGN_NORMALIZED)
        say(p, STYLE_DIM, "Rows are scaled to the base's total, which hides a uniform change.");
    if (design->block_count > 1)
        say(p, STYLE_DIM, "The sides are compared within each of %u hosts.", design->block_count);
    if (p->hidden_rows)
        say(p, STYLE_DIM, "%s more row%s: --top N shows more.",
            units_count((double)p->hidden_rows).text, res_plural(p->hidden_rows));
}

static res_status print_tables(page *p, res_error *err)
{
    RES_TRY(choose_lines(p, err));
    RES_TRY(print_subject(p, err));
    RES_TRY(print_table(p, &p->measures, err));
    RES_TRY(print_table(p, &p->rows, err));
    return print_table(p, &p->programs, err);
}

res_status diff_print_text(const diff *d, FILE *out, res_error *err)
{
    RES_SCOPED(page_deinit) page p = {d, out};
    RES_TRY(print_tables(&p, err));
    print_tally(&p);
    print_gate(&p);
    print_legend(&p);
    return RES_OK;
}

/* Those who read a pull request never see standard error, so the notes are on the page. */
res_status diff_print_markdown(const diff *d, FILE *out, res_error *err)
{
    RES_SCOPED(page_deinit) page p = {d, out, .is_markdown = true};
    RES_SCOPED(grid_deinit) grid notes = {0};
    print_tally(&p);
    print_gate(&p);
    putc('\n', out);
    RES_TRY(print_tables(&p, err));
    grid_add_column(&notes, "Notes", GRID_TEXT);
    for (size_t i = 0; i < d->notes.count; i++)
        grid_add(&notes, d->notes.items[i]);
    if (d->notes.count)
        RES_TRY(print_grid(&p, &notes, err));
    print_legend(&p);
    return RES_OK;
}
