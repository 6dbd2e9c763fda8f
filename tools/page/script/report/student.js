// The 95% interval of a mean, for selections among runs.

/**
 * The chance that Student's t lies within ±t (Abramowitz and Stegun, 26.7.3 and 26.7.4).
 * @param {number} t
 * @param {number} degrees a whole number
 */
function studentCoverage(t, degrees) {
  const angle = Math.atan(t / Math.sqrt(degrees));
  const cosine = Math.cos(angle);
  const isOdd = degrees % 2;
  let sum = 0;
  for (let power = isOdd, term = isOdd ? cosine : 1; power <= degrees - 2; power += 2) {
    sum += term;
    term *= cosine * cosine * (power + 1) / (power + 2);
  }
  return isOdd ? (angle + Math.sin(angle) * sum) * 2 / Math.PI : Math.sin(angle) * sum;
}

/** @type {Map<number, number>} by degrees of freedom */
const studentQuantiles = new Map();

/** @param {number} degrees */
function studentQuantile(degrees) {
  let [low, high] = [1, 13];
  while (!studentQuantiles.has(degrees) && high - low > 1e-12) {
    const middle = (low + high) / 2;
    if (studentCoverage(middle, degrees) < 0.95) low = middle;
    else high = middle;
  }
  const quantile = studentQuantiles.get(degrees) ?? low;
  studentQuantiles.set(degrees, quantile);
  return quantile;
}

/**
 * Half the width of the interval.
 * @param {number} sum of the runs' values
 * @param {number} squares the sum of their squares
 * @param {number} count at least 2
 */
export function meanInterval(sum, squares, count) {
  const variance = Math.max(0, squares - sum * sum / count) / (count - 1);
  return studentQuantile(count - 1) * Math.sqrt(variance / count);
}
