// Jobs that lack cores or eat memory, and healthy ones beside them. They need two cores, and bind themselves.
//
//   mpicc -g -O1 -pthread resources.c -o resources
//   ./resources                                                lists the cases, each with its number of ranks
//   rocprof-hpc mpirun -n 2 --bind-to none ./resources CASE    with `mended` after it, the same work without the fault
#define _GNU_SOURCE
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { kSteps = 100, kStepMs = 20, kNapMs = 50, kMegabyte = 1000000 };

static int rank, mended;
static cpu_set_t allowed;

static double seconds_on(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec + 1e-9 * now.tv_nsec;
}

// By the thread's own CPU time, so that it takes longer without a core.
static void compute(double milliseconds) {
  const double until = seconds_on(CLOCK_THREAD_CPUTIME_ID) + milliseconds / 1000;
  while (seconds_on(CLOCK_THREAD_CPUTIME_ID) < until) {
    for (volatile int turn = 0; turn < 20000; turn++) continue;
  }
}

static void meet(void) {
  double own = 1, total;
  MPI_Allreduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

// The calling thread, to the first or second of the CPUs that the rank was given.
static void bind_to(int which) {
  cpu_set_t one;
  CPU_ZERO(&one);
  for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++) {
    if (CPU_ISSET(cpu, &allowed) && seen++ == which) CPU_SET(cpu, &one);
  }
  sched_setaffinity(0, sizeof one, &one);
}

static void run_steps(int count) {
  for (int step = 0; step < count; step++) {
    compute(kStepMs);
    meet();
  }
}

static pthread_barrier_t team;

static void* second_thread(void* cpu) {
  bind_to(*(int*)cpu);
  for (;;) {
    compute(kStepMs);
    pthread_barrier_wait(&team);
  }
  return NULL;
}

static void two_threads(void) {
  static int cpu;
  pthread_t thread;
  cpu = mended;
  pthread_barrier_init(&team, NULL, 2);
  pthread_create(&thread, NULL, second_thread, &cpu);
  for (int step = 0; step < kSteps; step++) {
    compute(kStepMs);
    pthread_barrier_wait(&team);
    meet();
  }
}

static void* poll_for_ever(void* nap_us) {
  for (;;) {
    if (nap_us) usleep(*(int*)nap_us);
  }
  return NULL;
}

// As a progress thread that spins on its rank's core.
static void polling_thread(void) {
  static int nap_us = 5000;
  pthread_t thread;
  pthread_create(&thread, NULL, poll_for_ever, mended ? &nap_us : NULL);
  run_steps(kSteps);
}

static void shared_core(void) {
  if (!mended) bind_to(0);
  run_steps(kSteps);
}

static void steps_beside_a_process(int is_struck, int count) {
  const pid_t other = is_struck && !mended ? fork() : -1;
  if (other == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    poll_for_ever(NULL);
  }
  run_steps(count);
  if (other > 0) kill(other, SIGKILL);
}

static void neighbour(void) { steps_beside_a_process(rank == 1, kSteps); }

static void neighbours(void) { steps_beside_a_process(1, kSteps); }

static void neighbours_for_a_while(void) {
  run_steps(kSteps / 2);
  steps_beside_a_process(1, kSteps / 2);
  run_steps(kSteps);
}

// Holds as many bytes as `megabytes_at` says, and sleeps in place of work. A `lasting` rate is printed, in MB a step.
static void follow(double (*megabytes_at)(int step), double lasting) {
  const size_t most = (size_t)1000 * kMegabyte, page = sysconf(_SC_PAGESIZE);
  char* memory = mmap(NULL, most, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  const double start = MPI_Wtime();
  size_t held = 0;
  for (int step = 0; step < 2 * kSteps; step++) {
    const size_t wanted = (size_t)(megabytes_at(step) * kMegabyte) / page * page;
    if (wanted > held) memset(memory + held, 1, wanted - held);
    if (wanted < held) madvise(memory + wanted, held - wanted, MADV_DONTNEED);
    held = wanted;
    usleep(1000 * kNapMs);
    meet();
  }
  if (lasting > 0)
    printf("rank %d grew by %.0f bytes a second\n", rank, lasting * kMegabyte * 2 * kSteps / (MPI_Wtime() - start));
}

static double flat(int step) { return step > 0 ? 50 : 0; }
static double steady(int step) { return 50 + 2 * step; }
static double slow(int step) { return 50 + 0.5 * step; }
static double stairs(int step) { return 50 + step / 30 * 30; }
static double ramp(int step) { return step < 70 ? 4 * step : 280; }
static double teeth(int step) { return 50 + 4 * (step % 27); }
static double rising_teeth(int step) { return teeth(step) + 2 * step; }
static double filling(int step) { return 300.0 * step / (step + 15); }

static void leak(void) { follow(rank == 1 ? steady : flat, rank == 1 ? 2 : 0); }
static void slow_leaks(void) { follow(slow, 0.5); }
static void leak_at_checkpoints(void) { follow(rank == 0 ? stairs : flat, rank == 0); }
static void leak_under_scratch(void) { follow(rank == 1 ? rising_teeth : teeth, rank == 1 ? 2 : 0); }
static void long_start_up(void) { follow(ramp, 0); }
static void scratch(void) { follow(teeth, 0); }
static void cache(void) { follow(filling, 0); }
static void constant(void) { follow(flat, 0); }

static const struct {
  const char* name;
  int ranks;
  void (*run)(void);
} cases[] = {
    {"cpu-two-threads", 1, two_threads},
    {"cpu-polling-thread", 2, polling_thread},
    {"cpu-shared-core", 2, shared_core},
    {"cpu-neighbour", 2, neighbour},
    {"cpu-neighbours", 2, neighbours},
    {"cpu-neighbours-for-a-while", 2, neighbours_for_a_while},
    {"memory-leak", 2, leak},
    {"memory-slow-leaks", 2, slow_leaks},
    {"memory-leak-at-checkpoints", 2, leak_at_checkpoints},
    {"memory-leak-under-scratch", 2, leak_under_scratch},
    {"healthy-long-start-up", 2, long_start_up},
    {"healthy-scratch", 2, scratch},
    {"healthy-cache", 2, cache},
    {"healthy-constant", 2, constant},
};

int main(int argc, char** argv) {
  const int count = sizeof cases / sizeof *cases;
  int chosen = 0, provided;
  while (argc > 1 && chosen < count && strcmp(cases[chosen].name, argv[1]) != 0) chosen++;
  if (argc < 2 || chosen == count) {
    for (int at = 0; at < count; at++) printf("%s %d\n", cases[at].name, cases[at].ranks);
    return argc > 1;
  }
  mended = argc > 2 && strcmp(argv[2], "mended") == 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  sched_getaffinity(0, sizeof allowed, &allowed);
  bind_to(rank % 2);
  meet();
  const double start = MPI_Wtime();
  cases[chosen].run();
  printf("rank %d took %.3f s\n", rank, MPI_Wtime() - start);
  MPI_Finalize();
  return 0;
}
