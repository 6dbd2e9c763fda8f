/* The features without which a reader would show wrong figures, as Chunk.required numbers them. */
#ifndef FILE_FEATURES_H
#define FILE_FEATURES_H

#include "file/columns.h"
#include "model/run.h"

enum { RES_FEATURE_FILLERS = 1, RES_FEATURE_CORE_COUNTERS = 2 };

static inline bool res_feature_is_known(uint32_t feature)
{
    return feature == RES_FEATURE_FILLERS || feature == RES_FEATURE_CORE_COUNTERS;
}

/* The feature that a chunk of this run needs, or 0. */
uint32_t res_feature_needed(const res_chunk *chunk, const res_run *run);

#endif
