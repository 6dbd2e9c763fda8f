/* Reads the data source of a precise memory sample, the kernel's perf_mem_data_src. */
#ifndef CAPTURE_RECORDS_DATA_SOURCE_H
#define CAPTURE_RECORDS_DATA_SOURCE_H

#include <stdint.h>

/* The level that served a load, as a constant text. NULL if the operation was no load. */
const char *res_data_source_level(uint64_t data_source);

#endif
