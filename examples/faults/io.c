// Jobs that reading, writing or syncing make slow, and healthy ones beside them.
//
//   mpicc -g io.c -o io
//   rocprof-hpc mpirun -n 2 ./io small-writes          (no argument lists the cases)
//   rocprof-hpc mpirun -n 2 ./io small-writes mended   (the same steps without the I/O)
//
// Files are made in the working folder, and removed. Every rank prints how long its steps took.
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum { kSteps = 50, kWorkMs = 20, kRecordBytes = 320, kLargeBytes = 16 << 20 };

static int rank, size, step, file, ends[2];
static MPI_File shared;
static char data[kLargeBytes], path[32];

static void check(int has_worked, const char* what) {
  if (has_worked) return;
  perror(what);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static void repeat_for_a_while(void (*work)(void)) {
  for (const double end = MPI_Wtime() + kWorkMs / 1e3; MPI_Wtime() < end;) work();
}

static void compute(void) {
  volatile double sum = 0;
  for (int term = 0; term < 20000; term++) sum += term;
}

static void write_records(void) {
  lseek(file, 0, SEEK_SET);
  for (int record = 0; record < 15000; record++) check(write(file, data, kRecordBytes) > 0, path);
}

static void write_and_sync(void) {
  for (int record = 0; record < 40; record++) check(write(file, data, 4096) > 0 && fsync(file) == 0, path);
}

static void read_records(void) {
  if (step == 0) check(write(file, data, kLargeBytes) > 0, path);
  for (int record = 0; record < 15000; record++)
    check(pread(file, data, kRecordBytes, record * kRecordBytes) > 0, path);
}

static void write_for_all(void) {
  const int each = (1 << 20) / size;
  MPI_Gather(rank == 0 ? MPI_IN_PLACE : data, each, MPI_CHAR, data, each, MPI_CHAR, 0, MPI_COMM_WORLD);
  if (rank != 0) return;
  lseek(file, 0, SEEK_SET);
  for (int field = 0; field < 6; field++) check(write(file, data, kLargeBytes) > 0, path);
}

static void write_by_mpi(void) {
  for (int record = 0; record < 6000; record++) {
    const MPI_Offset offset = (MPI_Offset)(record * size + rank) * kRecordBytes;
    MPI_File_write_at(shared, offset, data, kRecordBytes, MPI_CHAR, MPI_STATUS_IGNORE);
  }
}

static void write_together(void) {
  for (int record = 0; record < 5000; record++) {
    const MPI_Offset offset = (MPI_Offset)(record * size + rank) * kRecordBytes;
    MPI_File_write_at_all(shared, offset, data, kRecordBytes, MPI_CHAR, MPI_STATUS_IGNORE);
  }
}

static void write_log(void) { check(dprintf(file, "step %d\n", step) > 0, path); }

static void write_checkpoint(void) {
  if (step == kSteps / 2) check(write(file, data, 1 << 20) > 0, path);
}

// The next three spend their time in the kernel too, but on no file.

static void pass_on(void) {
  check(write(ends[1], data, kRecordBytes) > 0 && read(ends[0], data, kRecordBytes) > 0, "passing on");
}

static void map_pages(void) {
  munmap(mmap(NULL, 1 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0), 1 << 20);
}

static void use_pipe(void) {
  if (step == 0) check(pipe(ends) == 0, "pipe");
  write_log();
  repeat_for_a_while(pass_on);
}

static void use_socket(void) {
  if (step == 0) check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
  write_log();
  repeat_for_a_while(pass_on);
}

static void touch_pages(void) {
  write_log();
  repeat_for_a_while(map_pages);
}

static const struct {
  const char* name;
  void (*step)(void);
} cases[] = {
    {"small-writes", write_records},      {"syncs", write_and_sync},
    {"small-reads", read_records},        {"one-writer", write_for_all},
    {"mpi-small-writes", write_by_mpi},   {"mpi-small-collectives", write_together},
    {"healthy-log", write_log},           {"healthy-checkpoint", write_checkpoint},
    {"healthy-pipe", use_pipe},           {"healthy-socket", use_socket},
    {"healthy-page-faults", touch_pages},
};
enum { kCases = sizeof cases / sizeof *cases };

int main(int argc, char** argv) {
  int chosen = 0;
  while (argc >= 2 && chosen < kCases && strcmp(argv[1], cases[chosen].name) != 0) chosen++;
  if (argc < 2 || chosen == kCases) {
    for (int each = 0; each < kCases; each++) puts(cases[each].name);
    return 2;
  }
  const int is_mended = argc > 2, uses_mpi_io = strncmp(argv[1], "mpi-", 4) == 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  snprintf(path, sizeof path, "field-%d.dat", rank);
  if (uses_mpi_io) {
    const int mode = MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_DELETE_ON_CLOSE;
    check(MPI_File_open(MPI_COMM_WORLD, "field.dat", mode, MPI_INFO_NULL, &shared) == MPI_SUCCESS, "field.dat");
  } else {
    check((file = open(path, O_RDWR | O_CREAT | O_EXCL, 0600)) >= 0 && unlink(path) == 0, path);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (step = 0; step < kSteps; step++) {
    repeat_for_a_while(compute);
    if (!is_mended) cases[chosen].step();
    MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_CHAR, MPI_MAX, MPI_COMM_WORLD);
  }
  printf("rank %d took %.4f s\n", rank, MPI_Wtime() - start);
  if (uses_mpi_io) MPI_File_close(&shared);
  MPI_Finalize();
  return 0;
}
