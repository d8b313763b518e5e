/* Student's t distribution, for errors that rest on few independent values. */
#ifndef BL_STATS_STUDENT_H
#define BL_STATS_STUDENT_H

/** Local. The point that t exceeds with this probability, which is below 1/2. */
double bl_student_quantile(double tail, int degrees);

/** Local. What an error with so many degrees of freedom is multiplied by, so that 1.96 of it to
 * each side make a 95% interval. */
double bl_small_sample_factor(double degrees);

#endif
