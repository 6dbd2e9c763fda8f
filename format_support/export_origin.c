#include "format_support/export_origin.h"

#include "support/properties.h"
#include "support/run_properties.h"

typedef struct origin {
    res_run_id all; /* their exclusive or, which for one run is its id */
    uint64_t count;
    res_run_id lowest[RES_ORIGIN_LISTED_RUNS + 1]; /* in order; the last is scratch */
    size_t listed;
} origin;

static void add_id(origin *o, const res_run_id *id)
{
    for (size_t i = 0; i < sizeof id->bytes; i++)
        o->all.bytes[i] ^= id->bytes[i];
    o->count++;
    size_t at = o->listed;
    for (; at && memcmp(id, &o->lowest[at - 1], sizeof *id) < 0; at--)
        o->lowest[at] = o->lowest[at - 1];
    o->lowest[at] = *id;
    o->listed += o->listed < RES_ORIGIN_LISTED_RUNS;
}

const char *res_origin_format(const res_catalog *catalog, char word[RES_ORIGIN_SIZE])
{
    const res_result *result = res_catalog_result(catalog);
    origin o = {0};
    const char *earlier = NULL;
    for (uint32_t i = 0; i < res_result_run_count(result); i++) {
        const res_run *run = res_result_run(result, i);
        if (!res_catalog_uses_run(catalog, i))
            continue;
        size_t count;
        const res_run_id *members = res_run_members(run, &count);
        for (size_t m = 0; m < count; m++)
            add_id(&o, &members[m]);
        if (!count)
            add_id(&o, &res_run_get_info(run)->id);
        earlier = res_run_property(run, RES_PROPERTY_EXPORT_OF);
    }
    char *ids = stpcpy(word, RES_ORIGIN_PREFIX);
    res_run_id_format(&o.all, ids);
    /* An export of an export stands for the same runs, unless a filter has changed its id. */
    if (o.count == 1 && earlier && res_text_starts_with(earlier, ids) &&
        strlen(earlier) < RES_ORIGIN_SIZE - strlen(RES_ORIGIN_PREFIX))
        stpcpy(ids, earlier);
    for (size_t i = 0; o.count > 1 && i < o.listed; i++) {
        ids += RES_RUN_ID_TEXT_SIZE;
        ids[-1] = ',';
        res_run_id_format(&o.lowest[i], ids);
    }
    return word;
}

const char *res_origin_parse(const char *word, res_run_id *id)
{
    if (!res_text_starts_with(word, RES_ORIGIN_PREFIX) || strlen(word) >= RES_ORIGIN_SIZE)
        return NULL;
    const char *ids = word + strlen(RES_ORIGIN_PREFIX);
    const char *rest = ids;
    return res_next_listed_id(&rest, id) ? ids : NULL;
}
