/* Finds the rows in which people add a table up, so that nothing counts twice. */
#include "format_support/text/sheet.h"

#include "support/text.h"

#include <math.h>

#define TOTAL_NAMES "total|totals|total:|grand total|subtotal|sub total|[total]"
#define SUM_NAMES "sum|sum:|all|overall|gesamt|summe|somme"

/* Only ever compared, within the rounding of its terms; no value is made from it. */
typedef struct tally {
    double sum;
    double slack;
    size_t rows;
} tally;

typedef struct finder {
    res_sheet *sheet;
    const res_total_columns *columns;
    res_map groups;
    RES_VEC(tally) tallies;
} finder;

static void finder_deinit(finder *f)
{
    res_map_deinit(&f->groups);
    res_vec_deinit(&f->tallies);
}

/* Its name, or where that is empty, its first cell if that says Total. */
static const char *caption(const finder *f, size_t row)
{
    const char *name = res_sheet_text(f->sheet, row, f->columns->name);
    const char *first = res_sheet_text(f->sheet, row, 0);
    return !*name && res_name_is(first, TOTAL_NAMES "|" SUM_NAMES) ? first : name;
}

static bool may_be_total(const finder *f, size_t row)
{
    const res_sheet_row *rows = f->sheet->rows.items;
    if (f->columns->is_tree && (row == 0 || rows[row].indent > rows[0].indent))
        return false;
    const char *name = caption(f, row);
    if (*name && !res_name_is(name, TOTAL_NAMES "|" SUM_NAMES))
        return false;
    for (size_t i = 0; i < RES_COUNT_OF(f->columns->details); i++) {
        const char *detail = res_sheet_text(f->sheet, row, f->columns->details[i]);
        if (detail != name && res_sheet_has_value(f->sheet, row, f->columns->details[i]))
            return false;
    }
    return true;
}

static void add_row(const finder *f, size_t row, tally *to)
{
    const res_sheet_column *column = &f->sheet->columns.items[f->columns->value];
    res_number number;
    if (!res_number_parse(res_sheet_text(f->sheet, row, f->columns->value), column->decimal_mark,
                          &number) ||
        (column->unit && !res_number_convert(&number, column->unit)))
        return;
    double step = pow(10, number.exponent);
    to->sum += (double)number.digits * step;
    to->slack += number.exponent < 0 ? step / 2 : 0;
    to->rows++;
}

/* The tally of the row's event, in its own run or in all. Valid until the next call. */
static res_status tally_of(finder *f, size_t row, bool in_all_runs, tally **out, res_error *err)
{
    uint32_t run = in_all_runs ? UINT32_MAX : res_sheet_id(f->sheet, row, f->columns->run);
    uint64_t key = res_pair_key(run, res_sheet_id(f->sheet, row, f->columns->event));
    uint32_t index = (uint32_t)f->tallies.count;
    if (!res_map_get(&f->groups, key, &index)) {
        RES_TRY(res_vec_push(&f->tallies, (tally){0}, err));
        RES_TRY(res_map_put(&f->groups, key, index, err));
    }
    *out = &f->tallies.items[index];
    return RES_OK;
}

static bool adds_up(const tally *own, const tally *others, bool is_called_total)
{
    double slack = fabs(own->sum) * 1e-12 + (is_called_total ? own->slack + others->slack : 0);
    return others->rows >= (is_called_total ? 1U : 2U) && fabs(own->sum - others->sum) <= slack;
}

static res_status judge(finder *f, size_t row, const tally *above, bool *is_total, res_error *err)
{
    const char *name = caption(f, row);
    bool is_called_total = res_name_is(name, TOTAL_NAMES);
    tally own = {0};
    tally *others;
    add_row(f, row, &own);
    *is_total = adds_up(&own, above, is_called_total) || (is_called_total && !own.rows);
    RES_TRY(tally_of(f, row, true, &others, err));
    *is_total |= adds_up(&own, others, is_called_total);
    RES_TRY(tally_of(f, row, false, &others, err));
    *is_total |= adds_up(&own, others, is_called_total);
    /* In lower case it is a likely name for a function. */
    if (*is_total || !is_called_total || res_text_equals(name, "total"))
        return RES_OK;
    return res_fail_at_cell(f->sheet, row, f->columns->value, err,
                            "the row '%s' is not the sum of the others; delete it, or give it a "
                            "module if it is a function",
                            name);
}

res_status res_sheet_drop_totals(res_sheet *sheet, const res_total_columns *columns, res_error *err)
{
    RES_SCOPED(finder_deinit) finder f = {sheet, columns};
    size_t row = 0;
    while (row < sheet->rows.count && !may_be_total(&f, row))
        row++;
    if (row == sheet->rows.count)
        return RES_OK;
    for (row = 0; row < sheet->rows.count; row++) {
        for (int in_all_runs = 0; in_all_runs <= 1 && !may_be_total(&f, row); in_all_runs++) {
            tally *group;
            RES_TRY(tally_of(&f, row, in_all_runs, &group, err));
            add_row(&f, row, group);
        }
    }
    tally above = {0};
    size_t kept = 0;
    uint64_t first_line = 0;
    for (row = 0; row < sheet->rows.count; row++) {
        bool is_total = false;
        if (may_be_total(&f, row))
            RES_TRY(judge(&f, row, &above, &is_total, err));
        if (is_total) {
            above = (tally){0};
            first_line = first_line ? first_line : sheet->rows.items[row].line;
        } else {
            add_row(&f, row, &above);
            sheet->rows.items[kept++] = sheet->rows.items[row];
        }
    }
    size_t dropped = sheet->rows.count - kept;
    sheet->rows.count = kept;
    if (!kept)
        return res_fail_at_line(sheet->input, first_line, err, RES_E_CORRUPT,
                                "the table holds nothing but totals");
    if (dropped)
        res_remark(&sheet->input->opts.listener,
                   "%s: skipped %zu row%s of totals, starting at line %" PRIu64, sheet->input->name,
                   dropped, res_plural(dropped), first_line);
    return RES_OK;
}
