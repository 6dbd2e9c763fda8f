/* Keeps two recorders from writing under one name. */
#ifndef RCOLLECT_RECORDING_OUTPUT_CLAIM_H
#define RCOLLECT_RECORDING_OUTPUT_CLAIM_H

#include "support/vec.h"

/* The descriptors that hold the claims. A zeroed list is empty. */
typedef RES_VEC(int) output_claims;

/* Fails if another recorder has claimed the path, or what it links to. The file need not exist.
 * A claim leaves nothing on the disk, and ends with its process. */
RES_MUST_USE res_status output_claim(output_claims *claims, const char *path, res_error *err);

void output_claims_release(output_claims *claims);

#endif
