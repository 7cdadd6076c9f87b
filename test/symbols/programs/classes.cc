// Names that the linker knows only mangled.
volatile double sink;

namespace field {

template <typename Value>
struct Grid {
  __attribute__((noinline)) Value operator()(int cell) const { return sink * cell; }
};

namespace {
__attribute__((noinline)) void relax(double factor) { sink *= factor; }
}  // namespace

__attribute__((noinline)) void sweep(int cells) {
#pragma omp parallel
  sink += cells;
}

}  // namespace field

int main(int count, char**) {
  field::relax(field::Grid<float>()(count));
  field::sweep(count);
}
