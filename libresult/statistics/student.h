/* Student's t distribution. */
#ifndef STATISTICS_STUDENT_H
#define STATISTICS_STUDENT_H

/* The probability of a value further from 0 than `t`, on either side. */
double res_student_tails(double t, double degrees);

/* The t above 0 that leaves this probability in the two tails together. */
double res_student_quantile(double tails, double degrees);

#endif
