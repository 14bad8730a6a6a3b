/* Preloaded in front of Open MPI, this makes a call fail although no process has died.
 * A send of 7,000 to 7,999 bytes fails. After a send of 9,000 to 9,999 bytes, every probe fails. */

#define _GNU_SOURCE
#include <dlfcn.h>

enum { MPI_ERR_INTERN = 17 };

static int probes_fail;

int MPI_Isend(const void *bytes, int count, void *type, int to, int tag, void *comm, void *request) {
    __typeof__(MPI_Isend) *real = dlsym(RTLD_NEXT, "MPI_Isend");
    probes_fail |= count / 1000 == 9;
    return count / 1000 == 7 ? MPI_ERR_INTERN : real(bytes, count, type, to, tag, comm, request);
}

int MPI_Improbe(int from, int tag, void *comm, int *found, void *message, void *status) {
    __typeof__(MPI_Improbe) *real = dlsym(RTLD_NEXT, "MPI_Improbe");
    return probes_fail ? MPI_ERR_INTERN : real(from, tag, comm, found, message, status);
}
