/* Divides the chance of a false alarm among the rows that are tested together.
 *
 * Most of it goes to rows whose values lie far enough apart, over all runs and whatever their side,
 * to hold a change that matters. Where nothing changed, that spread is independent of the row's t,
 * so the choice costs no false alarms (Westfall, Kropf and Finos, 2004). */
#ifndef STATISTICS_SHARES_H
#define STATISTICS_SHARES_H

#include <stdbool.h>
#include <stddef.h>

/* The chance of any false alarm. */
#define RES_ERROR_RATE 0.05

/* What a row's share depends on. None of it may depend on which run is on which side. */
typedef struct res_claim {
    bool is_program;
    double size_percent;   /* of the program */
    double spread_percent; /* the change that would explain all of its spread */
} res_claim;

/* The claims so far. It starts zeroed. */
typedef struct res_shares {
    bool has_program;
    size_t row_count;      /* without the program's */
    double sizes;          /* what the rows would weigh if all their spreads were large */
    double weights;        /* what they do weigh */
    double program_weight; /* as a part of `sizes` */
} res_shares;

void res_shares_add(res_shares *shares, res_claim claim);

/* Once all claims are added, their shares add up to 1. */
double res_share_of(const res_shares *shares, res_claim claim);

/* The share that a claim would have with another spread. */
double res_share_with_spread(res_shares shares, res_claim claim, double spread_percent);

#endif
