/* A hybrid CPU has a PMU for each kind of core, so perf splits one event into parts such as
 * cpu_core/cycles/ and cpu_atom/cycles/. The catalog also offers their sum. */
#ifndef CATALOG_HYBRID_H
#define CATALOG_HYBRID_H

#include "catalog/catalog.h"

/* Call it once the events are matched and in order. A sum is the event of the parts' plain name
 * where some run has that, and else a new one at the end. It gets its name, members and portions,
 * and the caller works out the rest. */
RES_MUST_USE res_status res_catalog_add_hybrid_sums(res_catalog *catalog, res_error *err);

#endif
