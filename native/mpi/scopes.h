// The objects that are loaded now, by their place in the order of loading, and what each would find a name in.
#pragma once
#include <vector>

#include "process/loaded_object.h"

namespace rhpc::mpi {

// Good only while no object can be unloaded.
class Scopes {
 public:
  Scopes();

  size_t size() const { return objects_.size(); }
  const LoadedObject& operator[](size_t place) const { return objects_[place]; }

  // `size()` if it is in none.
  size_t PlaceOf(const void* address) const;

  // `root` and all that it needs, in the loader's order of search.
  const std::vector<size_t>& ScopeOf(size_t root);
  void* Find(size_t root, const char* name);

  // The first in the places from `first` up to `end`.
  void* FindBetween(size_t first, size_t end, const char* name) const;

  // The object that the dlopen which loaded `place` asked for. It is known not to come before `earliest`.
  size_t RootOf(size_t place, size_t earliest) const;

  // How many were loaded with the program.
  size_t CountAtStart() const;

 private:
  size_t PlaceNamed(const char* needed, size_t from = 0) const;

  std::vector<LoadedObject> objects_;
  std::vector<std::vector<size_t>> scopes_;
};

// Inside dl_iterate_phdr no object is unloaded, and no other thread is at such work. But dlsym may deadlock there.
template <typename Work>
void WithScopes(Work work) {
  AnyObject([&](const LoadedObject&) {
    Scopes scopes;
    work(scopes);
    return true;
  });
}

}  // namespace rhpc::mpi
