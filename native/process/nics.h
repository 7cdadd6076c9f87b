// The node's network devices and their counters.
#pragma once
#include <optional>
#include <string>
#include <vector>

#include "records.h"

namespace rhpc {

class Nics {
 public:
  Nics();

  // The info's `networks`.
  const std::string& json() const { return json_; }

  // What each has counted since the first reading.
  std::vector<SampleRow> Read();

 private:
  struct File {
    std::string path;
    std::optional<uint64_t> last;
  };
  struct Counter {
    int agent;
    Gauge::Value gauge;
    uint64_t unit;
    std::vector<File> files;
    uint64_t total = 0;
  };

  std::string json_;
  std::vector<Counter> counters_;
};

}  // namespace rhpc
