/* Prints the ten hottest functions of a profile in any format that can be imported. */
#include <result/convert.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    res_result *result = NULL;
    res_catalog *catalog = NULL;
    res_table *table = NULL;
    res_error err = {.message = "usage: top_ten FILE"};
    bool failed =
        argc != 2 || res_import_open(argv[1], NULL, &result, &err) ||
        res_catalog_create(result, NULL, &catalog, &err) ||
        res_table_create(catalog, res_catalog_find_event(catalog, NULL), NULL, &table, &err);
    if (failed || (res_result_flags(result) & RES_RESULT_PARTIAL))
        fprintf(stderr, "%s\n", failed ? err.message : "the profile is damaged or unfinished");

    const res_row *row;
    for (size_t i = 0; !failed && i < 10 && (row = res_table_row(table, i)); i++) {
        const res_event *event = res_table_event(table);
        char mean[RES_DECIMAL_SIZE];
        res_decimal_format(row->self, event->scale, row->run_count, mean);
        printf("%16s %s  %s\n", mean, event->unit, row->name);
    }
    res_table_destroy(table);
    res_catalog_destroy(catalog);
    res_result_close(result);
    return failed;
}
