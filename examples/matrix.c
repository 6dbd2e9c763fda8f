/* Multiplies two matrices on several threads, in an order that is hard on the cache.
 * Usage: matrix [SIZE [THREADS]] */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

#define NOINLINE __attribute__((noinline))

enum { DEFAULT_SIZE = 700, DEFAULT_THREADS = 4, MAX_SIZE = 20000, MAX_THREADS = 64 };

typedef struct band {
    const double *left;
    const double *right;
    double *product;
    size_t size;
    size_t first_row;
    size_t end_row;
} band;

static NOINLINE void fill(double *matrix, size_t size, double step)
{
    for (size_t i = 0; i < size * size; i++)
        matrix[i] = step * (double)(i % 97);
}

static inline double element(const double *matrix, size_t size, size_t row, size_t column)
{
    return matrix[row * size + column];
}

static NOINLINE void multiply(const band *rows)
{
    size_t size = rows->size;
    for (size_t i = rows->first_row; i < rows->end_row; i++) {
        for (size_t j = 0; j < size; j++) {
            double sum = 0;
            for (size_t k = 0; k < size; k++)
                sum += element(rows->left, size, i, k) * element(rows->right, size, k, j);
            rows->product[i * size + j] = sum;
        }
    }
}

static void *work(void *rows)
{
    prctl(PR_SET_NAME, "worker");
    multiply(rows);
    return NULL;
}

static NOINLINE double trace(const double *matrix, size_t size)
{
    double sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += element(matrix, size, i, i);
    return sum;
}

int main(int argc, char **argv)
{
    size_t size = argc > 1 ? strtoul(argv[1], NULL, 10) : DEFAULT_SIZE;
    size_t thread_count = argc > 2 ? strtoul(argv[2], NULL, 10) : DEFAULT_THREADS;
    if (size < 1 || size > MAX_SIZE || thread_count < 1 || thread_count > MAX_THREADS) {
        fprintf(stderr, "usage: matrix [SIZE [THREADS]]\n");
        return 2;
    }
    double *left = calloc(3 * size * size, sizeof *left);
    if (!left) {
        perror("matrix");
        return 1;
    }
    double *right = left + size * size;
    double *product = right + size * size;
    fill(left, size, 0.5);
    fill(right, size, 0.25);

    pthread_t threads[MAX_THREADS];
    band bands[MAX_THREADS];
    for (size_t t = 0; t < thread_count; t++) {
        bands[t] = (band){
            left, right, product, size, size * t / thread_count, size * (t + 1) / thread_count};
        if (pthread_create(&threads[t], NULL, work, &bands[t]) != 0) {
            fprintf(stderr, "matrix: cannot start a thread\n");
            exit(1);
        }
    }
    for (size_t t = 0; t < thread_count; t++)
        pthread_join(threads[t], NULL);

    printf("trace of the %zu x %zu product: %.1f\n", size, size, trace(product, size));
    free(left);
    return 0;
}
