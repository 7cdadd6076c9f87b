// Takes all the address space that is left, and then makes a call on so many requests that recording it needs more.
#include <sys/resource.h>

#include "tally.h"

enum { kCount = 1000000 };
static MPI_Request requests[kCount];

int main(void) {
  start();
  for (int i = 0; i < kCount; i++) requests[i] = MPI_REQUEST_NULL;
  struct rlimit usual;
  getrlimit(RLIMIT_AS, &usual);
  EXPECT(setrlimit(RLIMIT_AS, &(struct rlimit){0, usual.rlim_max}) == 0);
  EXPECT(MPI_Waitall(kCount, requests, MPI_STATUSES_IGNORE) == MPI_SUCCESS);
  setrlimit(RLIMIT_AS, &usual);
  puts("done");
  return MPI_Finalize();
}
