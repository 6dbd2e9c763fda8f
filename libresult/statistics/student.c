#include "statistics/student.h"

#include <float.h>
#include <math.h>

enum { MAX_TERMS = 100000, MAX_STEPS = 100 };

/* Each step of Newton's method doubles the digits, so the one after this would change none. */
static const double CLOSE_ENOUGH = 1e-9;

/* lgamma itself sets a global. */
static double log_gamma(double x)
{
    int sign;
    return lgamma_r(x, &sign);
}

static double away_from_zero(double x)
{
    return fabs(x) < DBL_MIN ? DBL_MIN : x;
}

/* The regularised incomplete beta function at x = 1 - rest, from its continued fraction
 * (DLMF 8.17.22) by Lentz's method. It converges quickly for x below (a + 1) / (a + b + 2). */
static double lower_beta(double a, double b, double x, double rest)
{
    double fraction = 1;
    double upper = 1;
    double lower = 0;
    for (int term = 1; term < MAX_TERMS; term++) {
        double m = floor(term / 2.0);
        double part = term % 2 ? -(a + m) * (a + b + m) : m * (b - m);
        part *= x / ((a + term - 1) * (a + term));
        lower = 1 / away_from_zero(1 + part * lower);
        upper = away_from_zero(1 + part / upper);
        fraction *= upper * lower;
        if (fabs(upper * lower - 1) <= DBL_EPSILON)
            break;
    }
    double log_beta = log_gamma(a) + log_gamma(b) - log_gamma(a + b);
    return exp(a * log(x) + b * log(rest) - log_beta) / (a * fraction);
}

double res_student_tails(double t, double degrees)
{
    if (isinf(t * t))
        return 0;
    double a = degrees / 2;
    double x = degrees / (degrees + t * t);
    double rest = t * t / (degrees + t * t);
    return x < (a + 1) / (a + 2.5) ? lower_beta(a, 0.5, x, rest) : 1 - lower_beta(0.5, a, rest, x);
}

/* The logarithm of the tails is concave in that of t, so Newton's method there closes in from above
 * and never overshoots. */
double res_student_quantile(double tails, double degrees)
{
    double log_peak =
        log_gamma((degrees + 1) / 2) - log_gamma(degrees / 2) - log(degrees * M_PI) / 2;
    double t = 2;
    while (res_student_tails(t, degrees) > tails)
        t *= 2;
    for (int i = 0; i < MAX_STEPS; i++) {
        double beyond = res_student_tails(t, degrees);
        double density = exp(log_peak - (degrees + 1) / 2 * log1p(t * t / degrees));
        double step = log(beyond / tails) * beyond / (2 * density * t);
        t *= exp(step);
        if (fabs(step) < CLOSE_ENOUGH)
            break;
    }
    return t;
}
