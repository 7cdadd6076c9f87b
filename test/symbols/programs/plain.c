// A static function behind an exported one, an inlined function, and an OpenMP region.
volatile double sink;

void exported(void) { sink = 1; }

static inline __attribute__((always_inline)) void inlined(int count) {
  sink += count;  // in inlined
}

static __attribute__((noinline)) void hidden(int count) {
  inlined(count);  // in hidden
  sink *= 3;
}

__attribute__((noinline)) void parallel(int count) {
#pragma omp parallel
  sink -= count;  // in region
}

int main(int count, char** words) {
  hidden(count);
  parallel(count);
  return !words;
}
