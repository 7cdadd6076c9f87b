#include "mpi/scopes.h"

#include <algorithm>

namespace rhpc::mpi {

Scopes::Scopes() {
  AnyObject([this](const LoadedObject& object) {
    objects_.push_back(object);
    return false;
  });
}

size_t Scopes::PlaceOf(const void* address) const {
  const auto holds = [address](const LoadedObject& object) { return object.Contains(address); };
  return std::find_if(objects_.begin(), objects_.end(), holds) - objects_.begin();
}

const std::vector<size_t>& Scopes::ScopeOf(size_t root) {
  scopes_.resize(size());
  std::vector<size_t>& scope = scopes_[root];
  if (!scope.empty()) return scope;
  scope.push_back(root);
  for (size_t i = 0; i < scope.size(); i++) {
    objects_[scope[i]].ForEachNeeded([&](const char* needed) {
      const size_t place = PlaceNamed(needed);
      if (place < size() && std::find(scope.begin(), scope.end(), place) == scope.end()) scope.push_back(place);
    });
  }
  return scope;
}

void* Scopes::Find(size_t root, const char* name) {
  for (const size_t place : ScopeOf(root)) {
    if (void* address = objects_[place].Definition(name)) return address;
  }
  return nullptr;
}

void* Scopes::FindBetween(size_t first, size_t end, const char* name) const {
  for (size_t place = first; place < end; place++) {
    if (void* address = objects_[place].Definition(name)) return address;
  }
  return nullptr;
}

// What a dlopen loads follows its root, and each is needed by one before it. No older object can need any of them.
size_t Scopes::RootOf(size_t place, size_t earliest) const {
  size_t root = place;
  while (place-- > earliest) {
    objects_[place].ForEachNeeded([&](const char* needed) {
      if (PlaceNamed(needed, root) < size()) root = place;
    });
  }
  return root;
}

size_t Scopes::CountAtStart() const {
  size_t count = std::find_if(objects_.begin(), objects_.end(), [](const auto& one) { return one.is_ours(); }) -
                 objects_.begin() + 1;
  for (size_t place = 0; place < count; place++) {
    objects_[place].ForEachNeeded([&](const char* needed) {
      if (const size_t found = PlaceNamed(needed); found < size()) count = std::max(count, found + 1);
    });
  }
  return count;
}

size_t Scopes::PlaceNamed(const char* needed, size_t from) const {
  const auto named = [needed](const LoadedObject& object) { return object.IsNamed(needed); };
  return std::find_if(objects_.begin() + from, objects_.end(), named) - objects_.begin();
}

}  // namespace rhpc::mpi
