/* Times ScaLAPACK's pdgesv once, on the system that benches/src/systems.rs generates.
 *
 * usage: mpirun pdgesv ORDER BLOCK GRID_ROWS GRID_COLUMNS
 * Prints the seconds, and the sum of the magnitudes in x. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <math.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void Cblacs_get(int, int, int *);
void Cblacs_gridinit(int *, const char *, int, int);
void Cblacs_gridinfo(int, int *, int *, int *, int *);
int numroc_(int *, int *, int *, int *, int *);
void descinit_(int *, int *, int *, int *, int *, int *, int *, int *, int *, int *);
void pdgesv_(int *, int *, double *, int *, int *, int *, int *, double *, int *, int *, int *, int *);

static void fail(const char *cause) {
    fprintf(stderr, "pdgesv: %s\n", cause);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Asks the very library whose dgemm ScaLAPACK calls. */
static void check_blas(void) {
    Dl_info dgemm;
    if (!dladdr(dlsym(RTLD_DEFAULT, "dgemm_"), &dgemm)) fail("there is no dgemm");
    void *library = dlopen(dgemm.dli_fname, RTLD_LAZY);
    const char *(*name)(void) = dlsym(library, "openblas_get_corename");
    int (*is_threaded)(void) = dlsym(library, "openblas_get_parallel");
    if (!name || is_threaded()) fail("its BLAS is not the serial OpenBLAS: see update-alternatives");
#ifdef __x86_64__
    /* On a processor that it does not know, OpenBLAS falls back to kernels for old ones. */
    if (__builtin_cpu_supports("avx512f") && !strstr("SkylakeX Cooperlake SapphireRapids", name()))
        fail("OpenBLAS does not use AVX-512: set OPENBLAS_CORETYPE=SkylakeX");
    if (__builtin_cpu_supports("avx2") && !strstr("Haswell Zen SkylakeX Cooperlake SapphireRapids", name()))
        fail("OpenBLAS does not use AVX2: set OPENBLAS_CORETYPE=Haswell");
#endif
}

static double cell(uint64_t row, uint64_t column) {
    uint64_t bits = (row << 32 | column) + 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return ((bits ^ bits >> 31) >> 11) * 0x1p-53 - 0.5;
}

static int global(int local, int block, int line, int lines) {
    return (local / block * lines + line) * block + local % block;
}

static double solve(int grid, int n, int block, double *digest) {
    int grid_rows, grid_columns, row, column, zero = 0, one = 1, info, of_a[9], of_b[9];
    Cblacs_gridinfo(grid, &grid_rows, &grid_columns, &row, &column);
    int rows = numroc_(&n, &block, &row, &zero, &grid_rows), stride = rows ? rows : 1;
    int columns = numroc_(&n, &block, &column, &zero, &grid_columns);
    descinit_(of_a, &n, &n, &block, &block, &zero, &zero, &grid, &stride, &info);
    descinit_(of_b, &n, &one, &block, &block, &zero, &zero, &grid, &stride, &info);
    double *a = malloc(sizeof *a * stride * (columns + 1)), *b = malloc(sizeof *b * stride);
    int *pivots = malloc(sizeof *pivots * (rows + block));
    if (!a || !b || !pivots) fail("out of memory");
    for (size_t j = 0; j < (size_t)columns; j++)
        for (int i = 0; i < rows; i++)
            a[j * stride + i] = cell(global(i, block, row, grid_rows), global(j, block, column, grid_columns));
    for (int i = 0; i < rows; i++) b[i] = 1;

    MPI_Barrier(MPI_COMM_WORLD);
    double seconds = -MPI_Wtime();
    pdgesv_(&n, &one, a, &one, &one, of_a, pivots, b, &one, &one, of_b, &info);
    seconds += MPI_Wtime();
    if (info) fail("the matrix is singular");

    *digest = 0;
    for (int i = 0; column == 0 && i < rows; i++) *digest += fabs(b[i]);
    MPI_Allreduce(MPI_IN_PLACE, digest, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    free(a), free(b), free(pivots);
    return seconds;
}

int main(int count, char **words) {
    MPI_Init(&count, &words);
    if (count != 5) fail("usage: pdgesv ORDER BLOCK GRID_ROWS GRID_COLUMNS");
    int n = atoi(words[1]), block = atoi(words[2]), grid, rank;
    check_blas();
    Cblacs_get(0, 0, &grid);
    Cblacs_gridinit(&grid, "Row", atoi(words[3]), atoi(words[4]));

    /* A small system first, which connects the ranks and maps the buffers of BLAS. */
    double digest;
    solve(grid, n / 4 + 1, block, &digest);
    double seconds = solve(grid, n, block, &digest);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) printf("%.9f %.17g\n", seconds, digest);
    MPI_Finalize();
}
