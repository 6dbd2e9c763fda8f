#include "statistics/shares.h"

#include <math.h>
#include <result/compare.h>

/* Divided whatever the spreads, so that no row is left with nothing. */
static const double FIXED_SHARE = 0.1;
/* Smaller rows are many, and mostly spread by sampling alone. The square keeps a few dozen of them
 * from outweighing a large one. */
static const double FULL_SIZE_PERCENT = 5;

static double size_of(res_claim claim)
{
    return pow(fmin(1, claim.size_percent / FULL_SIZE_PERCENT), 2);
}

/* A larger spread earns no more, or one noisy row would take it all. */
static double weight_of(res_claim claim)
{
    return pow(fmin(1, claim.spread_percent / RES_SAME_PERCENT), 4);
}

void res_shares_add(res_shares *shares, res_claim claim)
{
    if (claim.is_program) {
        shares->has_program = true;
        shares->program_weight = weight_of(claim);
        return;
    }
    shares->row_count++;
    shares->sizes += size_of(claim);
    shares->weights += size_of(claim) * weight_of(claim);
}

/* The program counts for as much as all its rows together. */
double res_share_of(const res_shares *shares, res_claim claim)
{
    double fixed = claim.is_program ? 1 : 1 / (double)shares->row_count;
    fixed /= shares->has_program && shares->row_count ? 2 : 1;
    double all = shares->weights + shares->sizes * shares->program_weight;
    double own = (claim.is_program ? shares->sizes : size_of(claim)) * weight_of(claim);
    return all > 0 ? FIXED_SHARE * fixed + (1 - FIXED_SHARE) * own / all : fixed;
}

double res_share_with_spread(res_shares shares, res_claim claim, double spread_percent)
{
    double before = weight_of(claim);
    claim.spread_percent = spread_percent;
    if (claim.is_program)
        shares.program_weight = weight_of(claim);
    else
        shares.weights =
            fmax(0, shares.weights - size_of(claim) * before) + size_of(claim) * weight_of(claim);
    return res_share_of(&shares, claim);
}
