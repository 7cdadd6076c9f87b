// Steps that are hard on a library inside the process. What they print must not depend on whether it is there.
#include "steps.h"
// steps.h goes first: it chooses the C library's features.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static void print_ending(int status) {
  printf("child: %s %d\n", WIFEXITED(status) ? "status" : "signal",
         WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
}

// The child takes the steps up to `leave`, and the parent those after it.
static void fork_and_wait(void) {
  fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    take_steps();
    fflush(stdout);
    _exit(5);
  }
  while (strcmp(word(), "leave")) continue;
  int status;
  waitpid(child, &status, 0);
  print_ending(status);
}

static void vfork_and_exec(const char* program) {
  const pid_t child = vfork();
  if (child == 0) {
    execlp(program, program, (char*)NULL);
    _exit(127);
  }
  int status;
  waitpid(child, &status, 0);
  print_ending(status);
}

static void* tick_for_ever(void* unused) {
  for (;; usleep(100)) ticks(200);
  return unused;
}

static void fork_often(void) {
  for (int i = 0; i < 20; i++) {
    const pid_t child = fork();
    if (child == 0) {
      ticks(i % 2);
      _exit(0);
    }
    int status;
    waitpid(child, &status, 0);
    if (status) print_ending(status);
  }
}

static void reuse_descriptors(void) {
  for (int descriptor = 3; descriptor < 1024; descriptor++) close(descriptor);
  for (int i = 0; i < 16; i++) open("own.txt", O_WRONLY | O_CREAT | O_APPEND, 0666);
}

static void print_descriptors(void) {
  for (int descriptor = 0; descriptor < 1024; descriptor++) {
    if (fcntl(descriptor, F_GETFD) >= 0) printf("descriptor %d\n", descriptor);
  }
}

static void print_dispositions(void) {
  for (int signal = 1; signal < 32; signal++) {
    struct sigaction action;
    sigaction(signal, NULL, &action);
    printf("%d: %s\n", signal,
           action.sa_handler == SIG_DFL   ? "default"
           : action.sa_handler == SIG_IGN ? "ignored"
                                          : "set");
  }
}

static void note_signal(int signal) {
  (void)signal;
  if (write(STDOUT_FILENO, "handled\n", 8) < 0) _exit(98);
}

static void note_and_die(int number) {
  note_signal(number);
  signal(number, SIG_DFL);
  raise(number);
}

static void note_once(int number) {
  const struct sigaction once = {.sa_handler = note_signal, .sa_flags = SA_RESETHAND};
  sigaction(number, &once, NULL);
}

static long recurse(long depth) {
  volatile char local[512];
  local[0] = depth;
  return depth < 0 ? 0 : recurse(depth + 1) + local[0];
}

// As a garbage collector does: its handler, on the thread's own stack, opens the page that was touched.
static void open_page(int number, siginfo_t* details, void* context) {
  stack_t stack;
  sigaltstack(NULL, &stack);
  printf("signal %d, code %d, on a signal stack: %d\n", number, details->si_code, stack.ss_flags == SS_ONSTACK);
  mprotect(details->si_addr, 1, PROT_WRITE);
}

static void touch_closed_pages(void) {
  const struct sigaction action = {.sa_sigaction = open_page, .sa_flags = SA_SIGINFO};
  struct sigaction seen;
  sigaction(SIGSEGV, &action, NULL);
  sigaction(SIGSEGV, NULL, &seen);
  printf("mine: %d, flags %#x\n", seen.sa_sigaction == open_page, seen.sa_flags);
  for (int i = 0; i < 3; i++) *(volatile char*)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

static void wait_for_own_signal(void) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGTERM);
  sigprocmask(SIG_BLOCK, &set, NULL);
  kill(getpid(), SIGTERM);
  usleep(50000);
  printf("took %d\n", sigwaitinfo(&set, NULL));
}

static void* take_steps_in_thread(void* unused) {
  take_steps();
  return unused;
}

static void start_thread(void* (*body)(void*)) {
  pthread_t thread;
  pthread_create(&thread, NULL, body, NULL);
  pthread_detach(thread);
}

static long ticks_at_the_end;
static void tick_at_exit(void) { ticks(ticks_at_the_end); }
__attribute__((destructor)) static void tick_in_destructor(void) { ticks(ticks_at_the_end); }

static int take_process_step(const char* step) {
  if (!strcmp(step, "fork")) {
    fork_and_wait();
  } else if (!strcmp(step, "vfork")) {
    vfork_and_exec(word());
  } else if (!strcmp(step, "fork-often")) {
    fork_often();
  } else if (!strcmp(step, "system")) {
    print_ending(system(word()));
  } else if (!strcmp(step, "exec")) {
    const char* program = word();
    char* variables[] = {"WORD=passed", NULL};
    execle(program, program, "-c", "echo $WORD", (char*)NULL, variables);
    printf("exec: %s\n", strerror(errno));
  } else if (!strcmp(step, "exit")) {
    exit(number());
  } else if (!strcmp(step, "_exit")) {
    _exit(number());
  } else if (!strcmp(step, "quick_exit")) {
    quick_exit(number());
  } else if (!strcmp(step, "in-thread")) {
    in_threads(1, take_steps_in_thread);
  } else if (!strcmp(step, "outlive-main")) {
    start_thread(take_steps_in_thread);
    pthread_exit(NULL);
  } else if (!strcmp(step, "busy-thread")) {
    start_thread(tick_for_ever);
  } else if (!strcmp(step, "at-the-end")) {
    ticks_at_the_end = number();
    atexit(tick_at_exit);
  } else {
    return 0;
  }
  return 1;
}

static int take_signal_step(const char* step) {
  if (!strcmp(step, "raise")) {
    raise(number());
  } else if (!strcmp(step, "fault")) {
    *(volatile int*)number() = 1;
  } else if (!strcmp(step, "overflow")) {
    recurse(0);
  } else if (!strcmp(step, "closed-pages")) {
    touch_closed_pages();
  } else if (!strcmp(step, "abort")) {
    abort();
  } else if (!strcmp(step, "handle")) {
    printf("was default: %d\n", signal(number(), note_signal) == SIG_DFL);
  } else if (!strcmp(step, "handle-and-die")) {
    signal(number(), note_and_die);
  } else if (!strcmp(step, "handle-once")) {
    note_once(number());
  } else if (!strcmp(step, "ignore")) {
    signal(number(), SIG_IGN);
  } else if (!strcmp(step, "sigwait")) {
    wait_for_own_signal();
  } else if (!strcmp(step, "dispositions")) {
    print_dispositions();
  } else {
    return 0;
  }
  return 1;
}

static int take_mpi_step(const char* step) {
#ifdef WITH_MPI
  int value = 1;
  if (!strcmp(step, "init")) return MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &value) == MPI_SUCCESS;
  if (!strcmp(step, "finalize")) return MPI_Finalize() == MPI_SUCCESS;
  if (!strcmp(step, "sum")) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return printf("sum %d\n", value);
  }
#endif
  return 0;
}

static int take_step(const char* step) {
  if (!strcmp(step, "cd")) {
    printf("cd: %d\n", chdir(word()));
  } else if (!strcmp(step, "reuse-descriptors")) {
    reuse_descriptors();
  } else if (!strcmp(step, "descriptors")) {
    print_descriptors();
  } else if (!strcmp(step, "errno")) {
    errno = EDOM;
    ticks(number());
    printf("errno: %d\n", errno);
  } else if (!strcmp(step, "buffered")) {
    puts(word());
  } else {
    return take_process_step(step) || take_signal_step(step) || take_mpi_step(step);
  }
  return 1;
}
