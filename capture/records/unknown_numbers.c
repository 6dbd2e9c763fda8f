#include "capture/records/unknown_numbers.h"

#include <inttypes.h>
#include <stdio.h>

void res_unknown_numbers_add(res_unknown_numbers *tally, int64_t number)
{
    tally->count++;
    if (tally->distinct > RES_MOST_UNKNOWN_NUMBERS)
        return;
    for (size_t i = 0; i < tally->distinct; i++) {
        if (tally->numbers[i] == number)
            return;
    }
    if (tally->distinct++ < RES_MOST_UNKNOWN_NUMBERS)
        tally->numbers[tally->distinct - 1] = number;
}

res_number_list res_unknown_numbers_list(const res_unknown_numbers *tally)
{
    res_number_list list = {""};
    for (size_t i = 0, used = 0; i < tally->distinct; i++) {
        if (i == RES_MOST_UNKNOWN_NUMBERS)
            snprintf(list.text + used, sizeof list.text - used, " and more");
        else
            used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s%" PRId64,
                                     i ? ", " : "", tally->numbers[i]);
    }
    return list;
}
