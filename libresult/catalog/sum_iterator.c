#include "catalog/sum_iterator.h"

static res_status check_scaling(const res_catalog *catalog, const res_matched_event *matched,
                                res_error *err)
{
    for (size_t s = 0; s < matched->sources.count; s++) {
        res_event_source source = matched->sources.items[s];
        const res_event_data *data = res_source_data(catalog, source);
        for (size_t i = 0; source.factor != 1 && i < data->sums.count; i++) {
            int64_t value = data->sums.items[i].value;
            if (res_multiply_checked(&value, source.factor, NULL) != RES_OK)
                return res_fail(err, RES_E_OVERFLOW, "%s: a value of '%s' does not fit in 64 bits",
                                catalog->result->name, matched->event.name);
        }
    }
    return RES_OK;
}

res_status res_sum_iterator_create(const res_catalog *catalog, uint32_t event,
                                   res_sum_iterator **out, res_error *err)
{
    RES_TRY(res_catalog_check_index(catalog, event, err));
    const res_matched_event *matched = &catalog->events.items[event];
    RES_TRY(check_scaling(catalog, matched, err));
    res_sum_iterator *made;
    RES_TRY(res_allocate(&made, 1, err));
    *made = res_sums_of(catalog, matched->sources.items, matched->sources.count);
    *out = made;
    return RES_OK;
}

void res_sum_iterator_destroy(res_sum_iterator *iterator)
{
    free(iterator);
}

const res_sum *res_sum_iterator_next(res_sum_iterator *iterator, uint32_t *run)
{
    const res_sum *sum = res_sums_next(iterator);
    if (sum && run)
        *run = iterator->source.run;
    return sum;
}
